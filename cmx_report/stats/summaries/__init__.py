"""The summaries of rows that both engines compute, and that every statistic is estimated from."""
