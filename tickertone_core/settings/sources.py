"""Settings: live sources and what they may spend."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, SecretStr

from tickertone_core.settings.pipeline import CommaList

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
UnitPrice = Annotated[float, Field(ge=1e-6, allow_inf_nan=False)]


class SourceSettings(BaseModel):
    """Live sources and what they may spend."""

    sources: CommaList = Field(
        [], description="`x`, `bluesky` or both. When unset, X is read if there is a token."
    )
    bluesky_url: str = Field(
        "wss://jetstream2.us-east.bsky.network/subscribe",
        pattern=r"^wss?://\S+$",
        description="A Jetstream server's `subscribe` address.",
    )
    x_bearer_token: SecretStr | None = Field(None, description="The bearer token of your X app.")
    x_api_url: str = Field(
        "https://api.x.com", pattern=r"^https?://\S+$", description="Where X's API is."
    )
    x_mode: Literal["poll", "stream"] = Field(
        "poll", description="`poll` recent search, or hold the filtered `stream` open."
    )
    x_poll_seconds: float = Field(60, ge=1, le=1800, description="Seconds between searches.")
    x_first_minutes: float = Field(
        60, ge=0, description="How far back to read when an entity is first watched."
    )
    x_timeout: float = Field(
        30, gt=0, description="Seconds of silence after which a request or the stream has failed."
    )
    x_day_cap: Dollars = Field(5, description="The most dollars to spend in a UTC day.")
    x_month_cap: Dollars = Field(100, description="The most dollars to spend in a UTC month.")
    x_surge_share: float = Field(
        0.2, ge=0, le=0.5, description="The part of each cap that only a surge may use."
    )
    x_volume_share: float = Field(
        0.05,
        ge=0,
        le=0.4,
        description="The part of each cap that follows volume once posts cannot be afforded.",
    )
    x_post_price: UnitPrice = Field(0.005, description="Dollars that X charges for a post.")
    x_user_price: UnitPrice = Field(0.01, description="Dollars for a user.")
    x_counts_price: UnitPrice = Field(0.005, description="Dollars for a recent counts request.")
    x_archive_counts_price: UnitPrice = Field(
        0.01, description="Dollars for a full-archive counts request."
    )
    x_check_usage: bool = Field(
        True, description="Check the spend ledger against X's usage endpoint."
    )
    x_cashtags: bool = Field(
        True, description="False searches for tickers as plain words, for keys that refuse `$`."
    )
    x_field_names: Literal["tweet", "post"] = Field(
        "tweet", description="Ask for `tweet.fields`, or for X's newer `post.fields`."
    )
    x_query_length: int = Field(
        512, ge=256, description="The longest search query that your plan allows."
    )
