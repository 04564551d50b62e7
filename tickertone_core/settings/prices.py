"""Settings: price fetching."""

from pydantic import BaseModel, Field, SecretStr


class PriceSettings(BaseModel):
    """Price fetching."""

    fetch_prices: bool = Field(
        True, description="Whether the services fetch prices for entities with a `price.symbol`."
    )
    price_minutes: int = Field(30, ge=1, description="Minutes between fetches from Yahoo.")
    price_years: int = Field(5, ge=1, le=50, description="Years of daily bars in a first fetch.")
    eodhd_token: SecretStr | None = Field(None, description="Your EODHD API token.")
    eodhd_calls_a_day: int = Field(
        20, ge=0, description="Most calls to EODHD in a UTC day, by all processes on one store."
    )
    eodhd_url: str = Field(
        "https://eodhd.com", pattern=r"^https?://\S+$", description="Where EODHD's API is."
    )
