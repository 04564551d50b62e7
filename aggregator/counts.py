"""Reads counts: a row for every bucket, with its closing price and its coverage."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from aggregator import prices
from aggregator.buckets import DAYS, QUARTER_SECONDS, QUARTERS, SCALE, SUMS, WITH_SENTIMENT
from aggregator.calendar import EARLIEST, LATEST, clock_buckets, local_day
from aggregator.coverage import Readings
from aggregator.store import Store
from tickertone_core.errors import UserError
from tickertone_core.schemas import COLUMNS, LEXICON_MEASURES, SCORE_DECIMALS, Time
from tickertone_core.watchlist import Entity

BUCKETS_A_DAY = {"day": 1, "session": 1, "hour": 24, "quarter": 96}
MAX_ROWS = 20_000_000
PRICE_LIFETIME = timedelta(days=7)
_LONGEST_SESSION = timedelta(days=5)

Span = tuple[date, date]
_GRID = pl.Schema(
    {"entity": pl.String(), "timezone": pl.String(), "day": pl.Date(), "start": Time, "end": Time}
)


def read_counts(
    store: Store,
    ids: Sequence[str] | None = None,
    by: str = "day",
    first: date | None = None,
    last: date | None = None,
    scorer: str | None = None,
    *,
    closes: bool = True,
) -> pl.DataFrame:
    """Buckets from day `first` to `last`, both included; without them, all of an entity's."""
    if by not in BUCKETS_A_DAY:
        raise UserError(f"Counts go by day, hour or session, not by '{by}'.")
    check_range(first, last)
    scorer = store.choose_scorer(scorer)
    entities = _entities(store, ids)
    readings = store.coverage.of(entities)
    # Monday's session holds Friday evening's posts.
    since = first and max(first, EARLIEST) - (_LONGEST_SESSION if by == "session" else timedelta())
    days = DAYS.read(store.backend, scorer, list(entities), since, last)
    spans = _spans(entities, days, readings, first, last, by == "session")
    if sum((b - a).days + 1 for a, b in spans.values()) * BUCKETS_A_DAY[by] > MAX_ROWS:
        raise UserError(f"That is over {MAX_ROWS:,} buckets. Narrow it with ids, --from and --to.")
    if by == "session":
        grids = [_sessions(store, entities[e], span, last) for e, span in spans.items()]
    else:
        grids = list(_clock_grids(entities, spans, by))
    grid = pl.concat([_GRID.to_frame(), *grids]).sort("entity", "start")
    totals = _day_totals(grid, days) if by == "day" else _quarter_totals(store, scorer, grid)
    if by == "session":  # The one after an entity's last day stays only if it took any posts.
        last_days = {entity: span[1] for entity, span in spans.items()}
        last_day = pl.col("entity").replace_strict(last_days, return_dtype=pl.Date).cast(pl.Date)
        totals = totals.filter(pl.col("models").is_not_null() | (pl.col("day") <= last_day))
    rows = _with_coverage(_with_closes(store, entities if closes else {}, totals), readings)
    return _finish(rows, scorer)


def check_range(first: date | None, last: date | None) -> None:
    if first and last and first > last:
        raise UserError(f"The range starts on {first}, after its end on {last}. Swap the two.")


def day_range(
    store: Store, ids: Sequence[str] | None = None, scorer: str | None = None
) -> Span | None:
    """The first and last day with counts."""
    scorer = store.choose_scorer(scorer)
    days = store.backend.outer_fields([DAYS.key(scorer, e) for e in _entities(store, ids)])
    return (date.fromisoformat(min(days)), date.fromisoformat(max(days))) if days else None


def for_output(counts: pl.DataFrame) -> pl.DataFrame:
    """The rows as users get them: times in ISO 8601, with the entity's own offset."""
    parts = [
        part.with_columns(
            pl.col("start", "end").dt.convert_time_zone(zone).dt.to_string("%Y-%m-%dT%H:%M:%S%:z")
        )
        for (zone,), part in counts.with_row_index().group_by("timezone")
    ]
    if not parts:
        return counts.drop("timezone").cast({"start": pl.String, "end": pl.String})
    return pl.concat(parts).sort("index").drop("index", "timezone")


def _entities(store: Store, ids: Sequence[str] | None) -> dict[str, Entity]:
    return {entity.id: entity for entity in (map(store.entity, ids) if ids else store.watchlist())}


def _spans(
    entities: Mapping[str, Entity],
    days: pl.DataFrame,
    readings: Mapping[str, Readings],
    first: date | None,
    last: date | None,
    sessions: bool,
) -> dict[str, Span]:
    """Each entity's days: those asked for, or else all in which it was counted or watched."""
    counted = days.group_by("entity").agg(first=pl.min("day"), last=pl.max("day"))
    known = defaultdict(list, {entity: [a, b] for entity, a, b in counted.iter_rows()})
    spans = {}
    for entity_id, entity in entities.items():
        watched = readings[entity_id].span() if entity_id in readings else None
        edges = known[entity_id] + [local_day(t, entity.timezone) for t in watched or ()]
        if edges and first and sessions:
            edges.append(min(first, max(edges) + _LONGEST_SESSION))
        if edges or (first and last):
            latest = min(max([local_day(time.time(), entity.timezone), *edges]), LATEST)
            span = max(first or min(edges), EARLIEST), min(last or max(edges), latest)
            if span[0] <= span[1]:
                spans[entity_id] = span
    return spans


def _clock_grids(
    entities: Mapping[str, Entity], spans: Mapping[str, Span], by: str
) -> Iterator[pl.DataFrame]:
    by_zone = defaultdict(list)
    for entity, span in spans.items():
        by_zone[entities[entity].timezone].append((entity, *span))
    for zone, rows in by_zone.items():
        names, firsts, lasts = map(list, zip(*rows, strict=True))
        buckets = clock_buckets(zone, by, min(firsts), max(lasts))
        places = pl.int_ranges(
            buckets["day"].search_sorted(pl.Series(firsts), "left"),
            buckets["day"].search_sorted(pl.Series(lasts), "right"),
        )
        wanted = pl.select(entity=pl.Series(names), timezone=pl.lit(zone), place=places)
        wanted = wanted.explode("place").drop_nulls()
        yield wanted.drop("place").hstack(buckets[wanted["place"]])


def _sessions(store: Store, entity: Entity, span: Span, last: date | None) -> pl.DataFrame:
    """A row from each close to the next. Unless told to stop, it takes in the last posts too."""
    ends = prices.session_ends(store, entity, *span).cast(Time)
    day = pl.col("end").dt.convert_time_zone(entity.timezone).dt.date()
    return (
        pl.DataFrame({"start": ends.shift(), "end": ends})
        .drop_nulls()
        .with_columns(entity=pl.lit(entity.id), timezone=pl.lit(entity.timezone), day=day)
        .filter(pl.col("day").is_between(span[0], last or LATEST))
        .select(_GRID.names())
    )


def _day_totals(grid: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    if days["model"].n_unique() > 1:
        return _summed(grid, days, ["entity", "day"])
    only_line = days.rename({"model": "models"})  # A day has one for each model.
    return grid.join(only_line, on=["entity", "day"], how="left", maintain_order="left")


def _quarter_totals(store: Store, scorer: str, grid: pl.DataFrame) -> pl.DataFrame:
    margin = timedelta(1)
    reach = grid.select(first=pl.min("start").dt.date() - margin, last=pl.max("day")).row(0)
    rows = QUARTERS.read(store.backend, scorer, grid["entity"].unique().to_list(), *reach)
    rows = (
        rows.drop("day", "start")
        # By its last second, so that a quarter cut by a close falls in the next session.
        .with_columns(at=((rows["start"] + QUARTER_SECONDS - 1) * 1000).cast(Time))
        .sort("at")
        .join_asof(
            grid.select("entity", "start", "end"),
            left_on="at",
            right_on="start",
            by="entity",
            check_sortedness=False,
        )
        .filter(pl.col("at") < pl.col("end"))
    )
    return _summed(grid, rows, ["entity", "start"])


def _summed(grid: pl.DataFrame, rows: pl.DataFrame, bucket: list[str]) -> pl.DataFrame:
    # Listing each bucket's models is slow, and needed only around a change of model.
    mixed = rows["model"].n_unique() > 1
    models = pl.col("model").unique().sort().str.join(" ") if mixed else pl.first("model")
    sums = rows.group_by(bucket).agg(pl.col(SUMS).sum(), models=models)
    return grid.join(sums, on=bucket, how="left", maintain_order="left")


def _with_closes(store: Store, entities: Mapping[str, Entity], rows: pl.DataFrame) -> pl.DataFrame:
    """Counting rule 8: the last price known by the bucket's end, until it is a week old."""
    closes = [
        prices.known_closes(store, entities[entity]).select("end", "close", entity=pl.lit(entity))
        for entity in entities.keys() & prices.entities_with_prices(store)
    ]
    if not closes:
        return rows.with_columns(close=pl.lit(None, pl.Float64))
    return rows.join_asof(
        pl.concat(closes),
        on="end",
        by="entity",
        tolerance=PRICE_LIFETIME - timedelta(milliseconds=1),
        check_sortedness=False,
    )


def _with_coverage(rows: pl.DataFrame, readings: Mapping[str, Readings]) -> pl.DataFrame:
    shares = np.full(rows.height, np.nan)
    starts, ends = (rows[edge].dt.epoch("s").to_numpy() for edge in ("start", "end"))
    at = 0
    for length, entity in rows["entity"].rle().struct.unnest().iter_rows():
        run, at = slice(at, at + length), at + length
        if entity in readings:
            shares[run] = readings[entity].shares(starts[run], ends[run])
    return rows.with_columns(coverage=pl.Series(shares, nan_to_null=True))


def _finish(rows: pl.DataFrame, scorer: str) -> pl.DataFrame:
    def mean(total: str) -> pl.Expr:
        scored = pl.sum_horizontal(WITH_SENTIMENT)
        return pl.when(scored > 0).then((pl.col(total) / SCALE / scored).round(SCORE_DECIMALS))

    counted = pl.col("models").is_not_null()
    unread = pl.col("coverage").eq_missing(0) & ~counted
    has_measures = scorer == "lexicon" or any((rows[m] != 0).any() for m in LEXICON_MEASURES)
    return rows.filter(counted | (pl.col("start") <= datetime.now(UTC))).select(
        "entity",
        "timezone",
        "start",
        "end",
        pl.when(~unread).then(pl.col(COLUMNS).fill_null(0)),
        mean("score").alias("mean_score"),
        "close",
        "coverage",
        *(mean(measure).alias(measure) for measure in LEXICON_MEASURES if has_measures),
        models=pl.col("models").str.split(" ").fill_null([]),
    )
