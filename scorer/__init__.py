"""Cleaning, the scorers, their training and their evaluation."""
