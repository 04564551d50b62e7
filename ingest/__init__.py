"""Sources of posts, and matching them against the watchlist."""
