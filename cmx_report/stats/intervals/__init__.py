"""Confidence intervals and hypothesis tests, most of them as implementations of `Statistic`."""
