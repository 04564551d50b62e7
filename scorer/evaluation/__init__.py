"""Measures scorers on labelled files."""
