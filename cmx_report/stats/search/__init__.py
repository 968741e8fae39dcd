"""This package searches the summaries for the best threshold, band or split."""
