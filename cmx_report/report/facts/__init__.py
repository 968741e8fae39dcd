"""This package has what the sections derive from a result."""
