"""Reads the reasons behind a day's counts: its topics, example posts and authors."""

from collections.abc import Sequence
from datetime import date

import polars as pl

from aggregator import reasons
from aggregator.buckets import SCALE
from aggregator.store import Store
from tickertone_core.schemas import SCORE_DECIMALS, Time


def read_topics(
    store: Store,
    ids: Sequence[str] | None = None,
    first: date | None = None,
    last: date | None = None,
    scorer: str | None = None,
) -> pl.DataFrame:
    """Complaints by `entity`, `day` and `topic`. One complaint may have several topics."""
    ids = ids or store.entity_ids()
    rows = reasons.TOPICS.read(store.backend, store.choose_scorer(scorer), ids, first, last)
    return rows.sort("entity", "day", "topic")


def read_examples(
    store: Store,
    entity: str,
    first: date | None = None,
    last: date | None = None,
    scorer: str | None = None,
) -> pl.DataFrame:
    """Each day's strongest posts, and its even sample of complaints (`sampled`)."""
    rows = reasons.EXAMPLES.read(store.backend, store.choose_scorer(scorer), [entity], first, last)
    return (
        reasons.without_text(rows, pl.col("stored_at") < store.text_cutoff())
        .with_columns(cell="day")
        .select(
            "day",
            "id",
            pl.col("created_at").cast(Time),
            "column",
            (pl.col("score") / SCALE).round(SCORE_DECIMALS),
            "author",
            "text",
            pl.col("topics").str.split("|").fill_null([]),
            sampled=reasons.in_sample(),
        )
        .sort("created_at", "id")
    )


def distinct_authors(store: Store, entity: str, day: date, scorer: str | None = None) -> int | None:
    """Exact below `AUTHOR_SAMPLE`, and an estimate above. None if no post named its author."""
    rows = reasons.AUTHORS.read(store.backend, store.choose_scorer(scorer), [entity], day, day)
    if rows.height < reasons.AUTHOR_SAMPLE:
        return rows.height or None
    return (rows.height - 1) * 2**32 // (int(rows["rank"][-1]) + 1)
