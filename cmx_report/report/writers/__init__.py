"""This package has a writer for each output format, and the helpers that they use."""
