"""This package has the summaries of rows that both engines compute, and that every statistic is made from."""
