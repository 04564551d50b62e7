"""Kafka: topics, the records on them, and the loop that every worker runs."""
