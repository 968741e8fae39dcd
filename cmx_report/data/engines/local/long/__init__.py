"""Pivots a long table, which has a row for each model and case, to a wide one, which has a row for each case."""
