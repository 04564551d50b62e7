"""Posts that are already scored, for tests of what reads the store."""

from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np
import polars as pl

from aggregator.prices.bars import BARS, DAILY, History
from aggregator.prices.merging import add_history
from tickertone_core.schemas import SCORES

_ids = count(1_000_000)


def scored(entity, times, column="negative", text="this is bad", **fields):
    """One mention of `entity` at each of the times."""
    ids = [str(next(_ids)) for _ in times]
    values = {
        "entity": entity.id,
        "timezone": entity.timezone,
        "text": text,
        "column": column,
        "scorer": "svm",
        "model": "svm-1",
        "score": {"negative": -0.6, "positive": 0.6}.get(column, 0.0),
    }
    rows = [
        values | {"id": each, "created_at": time, "author": f"user{int(each) % 50}"} | fields
        for each, time in zip(ids, times, strict=True)
    ]
    return pl.DataFrame(rows, schema=SCORES)


def evenly(start, end, posts):
    return [start + (end - start) * (n + 0.5) / posts for n in range(posts)]


def steady(entity, end, days, an_hour=2, column="negative", **fields):
    """A flat rate up to `end`."""
    return scored(entity, evenly(end - timedelta(days), end, days * 24 * an_hour), column, **fields)


def add_closes(store, entity, last, closes):
    """A daily close for each weekday up to `last`."""
    days = np.busday_offset(last, np.arange(1 - len(closes), 1), roll="backward")
    bars = pl.DataFrame(
        {"minutes": DAILY, "at": days.astype("datetime64[ms]").astype(int), "close": closes}
    )
    add_history(store, entity, History(pl.concat([BARS.to_frame(), bars], how="diagonal_relaxed")))


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)
