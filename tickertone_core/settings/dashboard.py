"""Settings: the dashboard and alerts."""

from pydantic import BaseModel, Field, SecretStr, field_validator

from tickertone_core.settings.pipeline import CommaList


class DashboardSettings(BaseModel):
    """The dashboard and alerts."""

    host: str = Field(
        "127.0.0.1",
        min_length=1,
        description="The address at which users reach the dashboard. Any but a loopback one "
        "needs `password`.",
    )
    port: int = Field(8000, ge=0, le=65535, description="The dashboard's port; 0 picks a free one.")
    password: SecretStr | None = Field(
        None, description="The password of the dashboard and API, with any user name."
    )
    allowed_hosts: CommaList = Field(
        [],
        description="More names that the dashboard answers to, such as a proxy's. Needs "
        "`password`.",
    )
    container_bind: bool = Field(
        False,
        description="Inside a container, listen on all its interfaces so that a port published "
        "on `host` arrives. Refused elsewhere. Compose sets it.",
    )
    dashboard_url: str | None = Field(
        None, pattern=r"^https?://[^\s<>|]+$", description="The address that alerts link to."
    )
    page_text: bool = Field(
        True, description="Show the text and authors of posts on the page. False leaves links."
    )
    report_text: bool = Field(False, description="Put posts' text in reports, besides links.")
    webhook_text: bool = Field(False, description="Put posts' text in alerts, besides links.")
    webhook_url: SecretStr | None = Field(
        None, description="Where alerts are posted, such as a Slack incoming webhook."
    )
    alert_min_posts: int = Field(
        8, ge=1, description="The fewest posts that can make a surge, however quiet the entity."
    )
    alert_seconds: float = Field(30, ge=1, description="Seconds between checks for alerts.")

    @field_validator("webhook_url")
    @classmethod
    def _is_web_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("must start with https:// or http://")
        return url
