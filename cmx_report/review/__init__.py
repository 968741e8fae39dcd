"""Summaries and a Config in, a Result out."""
