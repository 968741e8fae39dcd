"""This package gathers the reviews of several histories, and keeps a static site of them up to date."""
