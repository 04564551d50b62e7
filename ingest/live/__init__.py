"""Live sources: they read a network, and hand posts downstream."""

from ingest.live.registry import chosen_sources
from ingest.live.runner import run_sources

__all__ = ["chosen_sources", "run_sources"]
