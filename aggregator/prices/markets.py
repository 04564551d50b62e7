"""Which exchange an entity trades on, and so when a bar's close is known."""

import re
from dataclasses import dataclass
from datetime import time

import polars as pl

from aggregator.prices.bars import DAILY
from tickertone_core.schemas import Time
from tickertone_core.times import DAY, HOUR, MINUTE, to_utc
from tickertone_core.watchlist import Entity, Price

NEW_YORK = "America/New_York"

# Each zone's closing time, and the endings of its Yahoo and EODHD symbols.
_EXCHANGES = {
    NEW_YORK: (time(16), "US"),
    "America/Toronto": (time(16), "TO V"),
    "Europe/London": (time(16, 30), "L LSE"),
    "Europe/Berlin": (time(17, 30), "DE XETRA"),
    "Europe/Paris": (time(17, 30), "PA"),
    "Europe/Amsterdam": (time(17, 30), "AS"),
    "Europe/Madrid": (time(17, 30), "MC"),
    "Europe/Rome": (time(17, 30), "MI"),
    "Europe/Zurich": (time(17, 30), "SW"),
    "Africa/Lagos": (time(16), "XNSA"),
    "Africa/Nairobi": (time(15), "XNAI"),
    "Africa/Johannesburg": (time(17), "JO JSE"),
    "Asia/Kolkata": (time(15, 30), "NS BO NSE"),
    "Asia/Hong_Kong": (time(16, 15), "HK"),
    "Asia/Tokyo": (time(15, 30), "T"),
    "Australia/Sydney": (time(16, 15), "AX AU"),
}
_ZONE_OF_ENDING = {e: zone for zone, (_, endings) in _EXCHANGES.items() for e in endings.split()}
_LATE_ENOUGH = time(18)
# Istanbul and Singapore keep the same clocks as these, and close later.
_SHARED_CLOCKS = ("Africa/Nairobi", "Asia/Hong_Kong")


@dataclass(frozen=True)
class Market:
    timezone: str
    """Of a price's time that names none."""
    closes_at: time
    closing_zone: str
    is_assumed: bool = False

    def close_on(self, midnight: pl.Expr) -> pl.Expr:
        """The close of the date whose midnight, in UTC milliseconds, is given."""
        since_midnight = self.closes_at.hour * HOUR + self.closes_at.minute * MINUTE
        return to_utc(midnight + (since_midnight or DAY), self.closing_zone)

    def date_of(self, moment: pl.Expr) -> pl.Expr:
        """The exchange's date at a moment, as its midnight in UTC milliseconds."""
        local = moment.cast(Time).dt.convert_time_zone(self.closing_zone)
        return local.dt.date().cast(pl.Int64) * DAY

    def with_ends(self, bars: pl.DataFrame) -> pl.DataFrame:
        """Add each bar's `date`, and its `end`: the moment when its close is known."""
        at, is_short, shuts = pl.col("at"), pl.col("minutes") < DAILY, pl.col("shuts")
        full_length = (at + pl.col("minutes") * MINUTE).cast(Time)
        # An hourly bar that starts at 15:30 in New York lasts half an hour.
        is_cut = (at.cast(Time) < shuts) & (shuts < full_length) & (not self.is_assumed)
        return (
            bars.with_columns(date=pl.when(is_short).then(self.date_of(at)).otherwise(at))
            .with_columns(shuts=self.close_on(pl.col("date")))
            .with_columns(end=pl.when(is_short & ~is_cut).then(full_length).otherwise(shuts))
            .drop("shuts")
        )


def market_of(entity: Entity, declared_zone: str | None = None) -> Market:
    """`declared_zone` is the exchange's, according to the source of the bars."""
    price = entity.price or Price()
    zone = price.timezone or declared_zone or _zone_of_symbol(price) or entity.timezone
    if price.closes_at is not None:
        return Market(zone, price.closes_at, zone)
    if zone == declared_zone == "UTC":  # Currencies and coins, which never shut.
        return Market(zone, time(0), zone)
    if zone in _EXCHANGES:
        return Market(zone, _EXCHANGES[zone][0], zone)
    # With nothing to go on, assume late: that delays a price, where early would leak it.
    if zone == "UTC" or zone.startswith(("America/", "US/", "Etc/")):
        return Market(zone, _EXCHANGES[NEW_YORK][0], NEW_YORK, is_assumed=True)
    return Market(zone, _LATE_ENOUGH, zone, is_assumed=True)


def _zone_of_symbol(price: Price) -> str | None:
    symbol = (price.symbol or "").upper()
    if price.source == "yahoo" and re.fullmatch(r"[A-Z]{1,5}(-[A-Z])?", symbol):
        return NEW_YORK
    return _ZONE_OF_ENDING.get(symbol.rpartition(".")[2]) if "." in symbol else None


def zone_with_offsets(moments: pl.Series, offsets: pl.Series, entity: Entity) -> str | None:
    """The exchange whose clock stood at these offsets from UTC at these moments, if any did."""
    if moments.is_empty() or offsets.has_nulls() or (offsets == 0).all():
        return None
    for zone in (market_of(entity).timezone, *(z for z in _EXCHANGES if z not in _SHARED_CLOCKS)):
        clock = moments.cast(Time).dt.convert_time_zone(zone).dt.replace_time_zone(None)
        if (clock.dt.epoch("ms") - moments == offsets).all():
            return zone
    return None
