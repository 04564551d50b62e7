"""Settings: price fetching."""

from pydantic import BaseModel


class PriceSettings(BaseModel):
    """Price fetching."""
