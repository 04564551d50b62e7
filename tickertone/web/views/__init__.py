"""The data behind each view. The API sends it as JSON, and the report embeds it."""
