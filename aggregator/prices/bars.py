"""Bars, and how they lie in the store: a document of columns for each entity and year."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import polars as pl

from tickertone_core.errors import UserError
from tickertone_core.state import State

DAILY, WEEKLY, MONTHLY = 1440, 7 * 1440, 31 * 1440
_LONG_INTERVALS = {"1d": DAILY, "1wk": WEEKLY, "1mo": MONTHLY}
PRICES = ("open", "high", "low", "close")

BARS = pl.Schema(
    {
        "minutes": pl.Int64(),
        # Milliseconds since 1970: the start of a bar within a day, or else midnight UTC on the
        # date of its close. Ends are worked out on reading, so correcting a closing time is enough.
        "at": pl.Int64(),
        **dict.fromkeys((*PRICES, "volume"), pl.Float64()),
    }
)
KEY = ("minutes", "at")

_CHUNKS, _INDEX = "price_bars", "price_index"
FETCHES = "price_fetches"


@dataclass(frozen=True)
class History:
    """Bars, with what their source declares about them."""

    bars: pl.DataFrame
    timezone: str | None = None
    """The exchange's."""
    dividend_adjusted: bool = False
    splits: Mapping[date, float] = field(default_factory=dict)
    """The first day at the new price, and how many shares each one became."""
    split_adjusted: bool = False
    """Whether the source says that the bars already allow for `splits`."""


def minutes_in(interval: str) -> int:
    """`30m`, `1h`, `1d`, `1wk` or `1mo`."""
    if short := re.fullmatch(r"([1-9]\d{0,2})m|([1-8])h", interval):
        return int(short[1]) if short[1] else 60 * int(short[2])
    if interval not in _LONG_INTERVALS:
        raise UserError(f"Bars of '{interval}' cannot be read. Use 30m, 1h, 1d, 1wk, 1mo or such.")
    return _LONG_INTERVALS[interval]


def interval_of(minutes: int) -> str:
    short = f"{minutes}m" if minutes % 60 else f"{minutes // 60}h"
    return next((name for name, length in _LONG_INTERVALS.items() if length == minutes), short)


def stored_ids(state: State) -> set[str]:
    return set(state.documents(_INDEX).all())


def load(
    state: State, entity_id: str, columns: Sequence[str] = tuple(BARS), *, latest_year: bool = False
) -> History:
    index = state.documents(_INDEX).get(entity_id) or {"years": []}
    years = index["years"][-1:] if latest_year else index["years"]
    chunks = state.documents(_CHUNKS).many(f"{entity_id}/{year}" for year in years) if years else {}
    bars = pl.DataFrame(
        {name: [value for chunk in chunks.values() for value in chunk[name]] for name in columns},
        schema={name: BARS[name] for name in columns},
    )
    return History(bars, index.get("timezone"), index.get("dividend_adjusted", False))


def save(state: State, entity_id: str, history: History, before: History) -> None:
    """Write the years that differ, all at once, so that a split is never half applied."""
    new, old = _by_year(history.bars), _by_year(before.bars)
    changes: dict[str, Any] = {f"{entity_id}/{year}": None for year in old.keys() - new.keys()}
    for year, bars in new.items():
        if year not in old or not bars.equals(old[year]):
            changes[f"{entity_id}/{year}"] = bars.to_dict(as_series=False)
    if changes:
        state.documents(_CHUNKS).put(changes)
    index = {
        "years": sorted(new),
        "timezone": history.timezone,
        "dividend_adjusted": history.dividend_adjusted,
    }
    state.documents(_INDEX).put({entity_id: index if new else None})


def _by_year(bars: pl.DataFrame) -> dict[int, pl.DataFrame]:
    year = pl.from_epoch("at", "ms").dt.year()
    return {int(key[0]): part for key, part in bars.sort("at", "minutes").group_by(year)}
