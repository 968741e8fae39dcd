"""This package estimates each metric from the summaries, as a `Statistic`."""
