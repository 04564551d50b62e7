"""What counts, the dashboard and `prices list` read."""

from datetime import UTC, date, datetime, timedelta
from typing import Any

import polars as pl

from aggregator.prices.bars import BARS, DAILY, FETCHES, KEY, load, stored_ids
from aggregator.prices.markets import Market, market_of
from tickertone_core.state import State
from tickertone_core.times import DAY
from tickertone_core.watchlist import Entity

_LONGEST_CLOSURE = timedelta(days=7)
"""Weekdays without bars are holidays, unless the hole is longer than this."""
_WEEKDAYS_UNTIL_STALE = 2


def entities_with_prices(state: State) -> set[str]:
    return stored_ids(state)


def known_bars(state: State, entity: Entity) -> pl.DataFrame:
    """A bar for each `end`, oldest first."""
    history = load(state, entity.id, tuple(BARS))
    return one_for_each_end(market_of(entity, history.timezone), history.bars)


def known_closes(state: State, entity: Entity) -> pl.DataFrame:
    """`end`, when a close became known, and `close`. Sorted."""
    history = load(state, entity.id, (*KEY, "close"))
    return one_for_each_end(market_of(entity, history.timezone), history.bars)["end", "close"]


def one_for_each_end(market: Market, bars: pl.DataFrame) -> pl.DataFrame:
    """Where bars end together, the day's official close wins, then the shortest and latest."""
    minutes = pl.col("minutes")
    return (
        market.with_ends(bars)
        .sort("end", minutes != DAILY, minutes, -pl.col("at"))
        .filter(pl.col("end").is_first_distinct())
    )


def session_ends(state: State, entity: Entity, first: date, last: date) -> pl.Series:
    """The close of each trading day, from the last before `first` to the first after `last`."""
    history = load(state, entity.id, KEY)
    market = market_of(entity, history.timezone)
    dates = market.with_ends(history.bars.filter(pl.col("minutes") <= DAILY))["date"]
    traded = (dates.unique().sort() // DAY).cast(pl.Date)
    margin = 2 * _LONGEST_CLOSURE
    days = pl.date_range(first - margin, last + margin, eager=True).to_frame("day")
    day = pl.col("day")
    with_bars = pl.when(day.is_in(traded.implode())).then(day)
    is_holiday = with_bars.backward_fill() - with_bars.forward_fill() <= _LONGEST_CLOSURE
    is_open = with_bars.is_not_null() | ((day.dt.weekday() <= 5) & ~is_holiday.fill_null(False))
    ends = days.filter(is_open).select(end=market.close_on(day.cast(pl.Int64) * DAY))
    # The range is in the entity's days, which need not be the exchange's.
    day = pl.col("end").dt.convert_time_zone(entity.timezone).dt.date()
    return ends.filter(
        day.is_between(day.filter(day < first).max(), day.filter(day > last).min())
    ).to_series()


def price_status(
    state: State, entity: Entity, now: datetime | None = None
) -> dict[str, Any] | None:
    """The last bar and the last fetch, as JSON values. None if there has been neither."""
    history = load(state, entity.id, (*KEY, "close"), latest_year=True)
    fetch = state.documents(FETCHES).get(entity.id) or {}
    if history.bars.is_empty() and not fetch.get("error"):
        return None
    status = {"end": None, "close": None, "error": fetch.get("error"), "stale": True}
    if not history.bars.is_empty():
        bars = one_for_each_end(market_of(entity, history.timezone), history.bars)
        end, close = bars["end", "close"].row(-1)
        today = (now or datetime.now(UTC)).astimezone(UTC).date()
        weekdays = pl.select(pl.business_day_count(end.date(), today)).item()
        is_stale = bool(status["error"]) or weekdays > _WEEKDAYS_UNTIL_STALE
        status |= {"end": end.isoformat(), "close": close, "stale": is_stale}
    fetched = fetch.get("fetched") and datetime.fromtimestamp(fetch["fetched"], UTC).isoformat()
    return status | {"fetched_at": fetched}
