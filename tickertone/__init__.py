"""Sentiment counts for banks and tickers."""
