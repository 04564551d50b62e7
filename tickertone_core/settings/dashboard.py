"""Settings: the dashboard and alerts."""

from pydantic import BaseModel


class DashboardSettings(BaseModel):
    """The dashboard and alerts."""
