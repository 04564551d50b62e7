"""Bars from Yahoo: fetched through yfinance, or from a saved answer of its chart API."""

from dataclasses import replace
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from aggregator.prices.bars import BARS, KEY, PRICES, History, minutes_in
from aggregator.prices.labels import place_bars
from aggregator.prices.markets import market_of
from tickertone_core.errors import UserError
from tickertone_core.times import EARLIEST, LATEST
from tickertone_core.watchlist import Entity

_VALUES = (*PRICES, "volume")
_TIMEOUT_SECONDS = 20


def fetch(entity: Entity, symbol: str, interval: str, since: date) -> History:
    import yfinance  # Brings in pandas.
    from yfinance.exceptions import YFRateLimitError

    # Otherwise a failure is an empty frame, just like a closed market.
    yfinance.config.debug.hide_exceptions = False
    try:
        # Closes adjusted for dividends would change all the way back with each new dividend.
        frame = yfinance.Ticker(symbol).history(
            start=since.isoformat(), interval=interval, auto_adjust=False, timeout=_TIMEOUT_SECONDS
        )
    except YFRateLimitError:
        raise UserError("Yahoo is limiting the rate of requests.") from None
    except Exception as error:  # yfinance lets through whatever its parsing of the answer raises.
        raise UserError(f"Yahoo gave no prices for {symbol}: {str(error)[:200]}") from None
    if frame.empty:
        return History(BARS.to_frame())
    splits = frame.get("Stock Splits", {})
    history = _history(
        [int(moment.timestamp()) for moment in frame.index],
        {name: frame[name.title()].tolist() for name in _VALUES},
        minutes_in(interval),
        str(frame.index.tz),
        entity,
    )
    return replace(history, splits={at.date(): ratio for at, ratio in splits.items() if ratio > 0})


def history_from_chart(content: dict[str, Any], name: str, entity: Entity) -> History:
    try:
        chart = content["chart"]["result"][0]
        zone = ZoneInfo(chart["meta"]["exchangeTimezoneName"])
        if not chart.get("timestamp"):
            raise UserError(f"{name} holds no prices: Yahoo had none for that time.")
        minutes = minutes_in(chart["meta"]["dataGranularity"])
        quote = chart["indicators"]["quote"][0]
        splits = {
            datetime.fromtimestamp(s["date"], zone).date(): s["numerator"] / s["denominator"]
            for s in chart.get("events", {}).get("splits", {}).values()
            if s["numerator"] > 0 < s["denominator"]
        }
        return replace(
            _history(chart["timestamp"], quote, minutes, zone.key, entity), splits=splits
        )
    except (LookupError, TypeError, ValueError, AttributeError, pl.exceptions.PolarsError):
        raise UserError(f"{name} is not a whole answer of Yahoo's chart API.") from None


def _history(
    seconds: list[int], quote: dict[str, list[Any]], minutes: int, zone: str, entity: Entity
) -> History:
    bars = pl.DataFrame(
        [pl.Series("ms", seconds, pl.Int64) * 1000]
        + [pl.Series(name, quote[name], pl.Float64, strict=False) for name in _VALUES]
    )
    bars = (
        bars.fill_nan(None)
        .filter(pl.col("close") > 0, pl.col("ms").is_between(EARLIEST, LATEST))
        # Yahoo sends 32-bit floats, which turn 16.1 into 16.100000381.
        .with_columns(pl.col(PRICES).round_sig_figs(7), zoned=True)
    )
    local = pl.from_epoch("ms", "ms").dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    offset = (local.dt.base_utc_offset() + local.dt.dst_offset()).dt.total_milliseconds()
    placed = place_bars(bars.with_columns(offset=offset), market_of(entity, zone), minutes)
    bars = bars.hstack(placed).unique(KEY, keep="last").select(BARS.names())
    return History(bars, zone, split_adjusted=True)
