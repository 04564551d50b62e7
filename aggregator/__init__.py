"""Buckets, the stores that hold them, prices, analysis and alerts."""
