"""This package turns a `Result` into documents. Nothing here computes a statistic or reads data."""
