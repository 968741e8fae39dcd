"""This package keeps, checks and signs finished results."""
