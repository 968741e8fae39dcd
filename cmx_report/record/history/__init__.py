"""This package keeps the history of runs, finds the previous run and the trend, and lists and compares runs."""
