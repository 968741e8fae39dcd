"""This package has statistics with their confidence bounds and tests."""
