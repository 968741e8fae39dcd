"""The usual reading of the population stability index."""

SMALL_SHIFT, LARGE_SHIFT = 0.1, 0.2
