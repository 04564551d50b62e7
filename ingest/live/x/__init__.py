"""X, through tweepy: search, the filtered stream, and the money that both cost."""
