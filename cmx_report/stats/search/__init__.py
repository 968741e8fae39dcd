"""Searches of the summaries for the best threshold, pair of thresholds or change point."""
