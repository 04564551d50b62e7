"""The bucket arithmetic. Hours and trading days are sums of quarter hours, made when read."""

from collections.abc import Callable

import polars as pl

from aggregator.tables import Table
from tickertone_core.schemas import COLUMNS, LEXICON_MEASURES, SCORE_DECIMALS

SCALE = 10**SCORE_DECIMALS
QUARTER_SECONDS = 900
MEASURES = ("score", *LEXICON_MEASURES)
SUMS = (*COLUMNS, *MEASURES)
WITH_SENTIMENT = ("positive", "negative", "neutral")

_COUNTS = {**dict.fromkeys(SUMS, pl.Int64()), "model": pl.String()}


def tallies(scores: pl.DataFrame) -> pl.DataFrame:
    """Add what each mention gives its bucket: a one in its column, and its scores as integers."""
    has_sentiment = pl.col("column").is_in(WITH_SENTIMENT)
    return scores.with_columns(
        *((pl.col("column") == name).cast(pl.Int64).alias(name) for name in COLUMNS),
        (pl.col(MEASURES).fill_null(0) * has_sentiment * SCALE).round().cast(pl.Int64),
        start=pl.col("created_at").dt.epoch("s") // QUARTER_SECONDS * QUARTER_SECONDS,
    )


def with_local_day(mentions: pl.DataFrame) -> pl.DataFrame:
    day = pl.lit(None, pl.Date)
    for zone in mentions["timezone"].unique():
        local = pl.col("created_at").dt.convert_time_zone(zone).dt.date()
        day = pl.when(pl.col("timezone") == zone).then(local).otherwise(day)
    return mentions.with_columns(day=day)


def _sum_by(*keys: str) -> Callable[[pl.DataFrame], pl.DataFrame]:
    return lambda rows: rows.group_by(keys).agg(pl.col(SUMS).sum()).sort(keys)


_by_day = _sum_by("cell", "model")
_by_quarter = _sum_by("cell", "start", "model")

DAYS = Table("days", pl.Schema(_COUNTS), _by_day, _by_day)
QUARTERS = Table(
    "quarters", pl.Schema({"start": pl.Int64(), **_COUNTS}), _by_quarter, _by_quarter, bulky=True
)
