"""Training: each module writes a model folder for the scorer of the same name."""
