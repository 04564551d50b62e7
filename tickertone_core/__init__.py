"""What passes between the stages: schemas, settings and Kafka plumbing."""
