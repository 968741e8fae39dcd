"""Estimates each metric from the summaries, as a `Statistic`."""
