"""Settings: live sources and what they may spend."""

from pydantic import BaseModel


class SourceSettings(BaseModel):
    """Live sources and what they may spend."""
