"""Keeping prices up to date. Processes take turns through the store, so none repeats a fetch."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl

from aggregator.prices import eodhd, yahoo
from aggregator.prices.bars import DAILY, FETCHES, KEY, History, load
from aggregator.prices.markets import market_of
from aggregator.prices.merging import add_history
from aggregator.prices.reading import session_ends
from tickertone_core.errors import UnavailableError, UserError
from tickertone_core.settings import Settings
from tickertone_core.state import State
from tickertone_core.watchlist import Entity

if TYPE_CHECKING:
    from apscheduler.schedulers.base import BaseScheduler

log = logging.getLogger(__name__)

_OVERLAP = timedelta(days=10)
"""Bars are fetched again this far back: to take revisions, and to notice a change of basis."""
_HOURLY_REACH = timedelta(days=728)
_LONGEST_PAUSE = timedelta(hours=6)
_EODHD_TRIES = (timedelta(hours=2), timedelta(hours=5), timedelta(hours=14))
"""After a close. Three tries for five banks fit the free plan's twenty calls."""


def is_fetched(entity: Entity) -> bool:
    return bool(entity.price and entity.price.symbol)


def schedule_prices(
    scheduler: "BaseScheduler",
    state: State,
    watchlist: Callable[[], list[Entity]],
    settings: Settings,
) -> None:
    if not settings.fetch_prices:
        return

    def job() -> None:
        try:
            for entity in watchlist():
                # A scheduler that is shutting down waits for this job.
                if scheduler.running and is_fetched(entity):
                    fetch_if_due(state, entity, settings, datetime.now(UTC))
        except UnavailableError as error:
            log.warning("Prices wait for the store: %s", error)

    scheduler.add_job(
        job,
        "interval",
        minutes=1,
        id="prices",
        next_run_time=datetime.now(UTC),
        misfire_grace_time=None,
    )


def fetch_if_due(state: State, entity: Entity, settings: Settings, now: datetime) -> None:
    """Never raises for a failed fetch: that is recorded, and the prices show as stale."""
    fetches, turn = state.documents(FETCHES), uuid4().hex
    source = [_source_of(entity), settings.eodhd_token is not None]
    last = fetches.get(entity.id) or {}
    if last.get("source") == source and not _is_due(state, entity, last, settings, now):
        return

    def claim(current: dict[str, Any] | None) -> dict[str, Any] | None:
        taken = (current or {}).get("turn") != last.get("turn")
        mine = {"turn": turn, "tried": now.timestamp(), "source": source}
        return current if taken else (current or {}) | mine

    if (fetches.update(entity.id, claim) or {}).get("turn") != turn:
        return
    try:
        fetch_now(state, entity, settings, now)
    except UnavailableError:
        raise
    except UserError as error:
        if str(error) != last.get("error"):
            log.warning("No new prices for %s. %s", entity.id, error)


def fetch_now(
    state: State, entity: Entity, settings: Settings, now: datetime, *, replace_stored: bool = False
) -> int:
    """Fetch and store an entity's latest bars, and return how many came."""

    def record(change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        state.documents(FETCHES).update(entity.id, lambda last: (last or {}) | change(last or {}))

    count = 0
    try:
        for history in _histories(state, entity, settings, now, from_scratch=replace_stored):
            merged = add_history(
                state, entity, history, replace_stored=replace_stored and not count, now=now
            )
            count += len(merged.bars)
            for note in merged.notes:
                log.warning("%s: %s", entity.id, note)
    except UnavailableError:
        raise
    except UserError as error:
        message = str(error)
        record(lambda last: {"error": message, "failures": last.get("failures", 0) + 1})
        raise
    record(lambda _: {"error": None, "failures": 0, "fetched": now.timestamp()})
    return count


def _source_of(entity: Entity) -> str:
    return f"{entity.price.source}:{entity.price.symbol}" if entity.price else ""


def _is_due(
    state: State, entity: Entity, last: dict[str, Any], settings: Settings, now: datetime
) -> bool:
    tried = datetime.fromtimestamp(last["tried"], UTC)
    if entity.price and entity.price.source == "yahoo":
        pause = timedelta(minutes=settings.price_minutes)
        backed_off = pause * 2 ** min(last.get("failures", 0), 10)
        return bool(now - tried >= max(pause, min(backed_off, _LONGEST_PAUSE)))
    ends = session_ends(state, entity, now.date() - timedelta(days=2), now.date())
    close = ends.filter(ends <= now - _EODHD_TRIES[0])[-1]
    if not any(tried < close + wait <= now for wait in _EODHD_TRIES):
        return False
    stored = load(state, entity.id, KEY, latest_year=True)
    return not (market_of(entity, stored.timezone).with_ends(stored.bars)["end"] >= close).any()


def _histories(
    state: State, entity: Entity, settings: Settings, now: datetime, *, from_scratch: bool
) -> Iterator[History]:
    if not (entity.price and entity.price.symbol):
        raise UserError(
            f"'{entity.id}' has no symbol to fetch. In its [[watch]] table add, for example, "
            'price = { source = "yahoo", symbol = "JPM" }.'
        )
    symbol, today = entity.price.symbol, now.date()
    stored = load(state, entity.id, KEY).bars.filter(not from_scratch)
    since = _since(stored, DAILY) or today - timedelta(days=365 * settings.price_years)
    if entity.price.source == "eodhd":
        yield eodhd.fetch(state, entity, symbol, since, settings, now)
        return
    # Reach back to imported bars of any length, to learn of the splits since.
    daily = yahoo.fetch(entity, symbol, "1d", min(since, _since(stored) or since))
    yield daily
    since = max(_since(stored, 60) or date.min, today - _HOURLY_REACH)
    yield replace(yahoo.fetch(entity, symbol, "1h", since), splits=daily.splits)


def _since(bars: pl.DataFrame, minutes: int | None = None) -> date | None:
    bars = bars.filter(minutes=minutes) if minutes else bars
    last = bars.select(pl.from_epoch(pl.max("at"), "ms").dt.date()).item()
    return last - _OVERLAP if last else None
