"""Draws the charts as SVG. It writes few elements, since each one costs time in the PDF's layout."""
