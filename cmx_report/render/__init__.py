"""A Result in, documents out. Nothing here computes a statistic or reads data."""
