"""Counting rule 3: marking a mention and adding it to its buckets is one atomic step."""

import time
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from aggregator import buckets, reasons
from aggregator.backends import Backend, Change
from aggregator.documents import Documents
from aggregator.marks import MarkPages, marks_of
from aggregator.shards import (
    OLDEST_TEXT,
    POSITION,
    SCORER_FIELD,
    change_shards,
    enrol,
    members_of,
)
from tickertone_core.errors import RolledBackError
from tickertone_core.keys import post_keys, shards_of
from tickertone_core.settings import Settings

_DETAILS = (buckets.QUARTERS, reasons.TOPICS, reasons.AUTHORS, reasons.EXAMPLES)
TABLES = (buckets.DAYS, *_DETAILS)
FORGOTTEN = "forgotten"


class Advance(NamedTuple):
    """A shard's Kafka position before and after a batch."""

    topic_id: str
    start: int
    end: int


def position_in(head: Mapping[str, bytes], topic_id: str) -> int:
    stored_id, _, offset = head.get(POSITION, b"").decode().partition(" ")
    return int(offset) if offset and stored_id == topic_id else 0


def count(
    backend: Backend, settings: Settings, scores: pl.DataFrame, advances: Mapping[int, Advance]
) -> pl.DataFrame:
    """Count the mentions that are new, and return their `id` and `entity`."""
    rows = buckets.tallies(_first_copies(scores, "scorer"))
    rows = reasons.with_reasons(rows, settings.topics, int(time.time()))
    if not settings.text_days:
        rows = rows.with_columns(text=pl.lit(None, pl.String))

    def plan(changes: dict[int, Change]) -> dict[int, pl.DataFrame]:
        for shard in advances.keys() & changes.keys():
            _advance(changes[shard], advances[shard])
        pending = rows.filter(pl.col("shard").is_in(list(changes)))
        if pending.is_empty():
            return {}
        new = _mark(backend, changes, buckets.with_local_day(_enrolled(backend, changes, pending)))
        _add_to_tables(backend, changes, new)
        parts = new.select("shard", "id", "entity").partition_by("shard")
        return {part["shard"][0]: part.drop("shard") for part in parts}

    counted = change_shards(backend, {*rows["shard"].unique(), *advances}, plan)
    return pl.concat([rows.select("id", "entity").clear(), *counted.values()])


def uncounted(backend: Backend, mentions: pl.DataFrame, scorer: str) -> pl.DataFrame:
    """Spares scoring what is counted already. Only `count` has the last word."""
    rows = _first_copies(mentions).with_row_index("row")
    known: list[int] = []
    for part in rows.select("row", "shard", "entity", "key").partition_by("shard"):
        shard = part["shard"][0]
        numbers = {entity: member.number for entity, member in members_of(backend, shard).items()}
        number = pl.col("entity").replace_strict(numbers, default=None, return_dtype=pl.UInt16)
        part = part.with_columns(number=number).drop_nulls()
        fresh = MarkPages(backend, shard, scorer).unmarked(marks_of(part))
        known += part["row"].filter(~fresh).to_list()
    return (rows.filter(~pl.col("row").is_in(known)) if known else rows).select(mentions.columns)


def _first_copies(rows: pl.DataFrame, *also_by: str) -> pl.DataFrame:
    rows = rows.with_columns(post_keys(rows["id"]), shards_of(rows["entity"]))
    if rows["key"].n_unique() == rows.height:
        return rows
    return rows.filter(pl.struct("key", "entity", *also_by).is_first_distinct())


def _advance(change: Change, advance: Advance) -> None:
    if position_in(change.head, advance.topic_id) < advance.start:
        raise RolledBackError
    change.set_head(POSITION, f"{advance.topic_id} {advance.end}")


def _enrolled(backend: Backend, changes: dict[int, Change], rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with their entity's number, and the zone in which the store counts it."""
    wanted = rows.select("shard", "entity", "timezone").unique("entity", keep="last")
    members = []
    for (shard,), part in wanted.group_by("shard"):
        zones = dict(part.select("entity", "timezone").iter_rows())
        enrolled = enrol(backend, changes[shard], zones)
        members += [(entity, *enrolled[entity]) for entity in zones]
    known = pl.DataFrame(members, ["entity", "number", "timezone"], orient="row")
    return rows.drop("timezone").join(known, on="entity")


def _mark(backend: Backend, changes: dict[int, Change], rows: pl.DataFrame) -> pl.DataFrame:
    """Mark the rows that have no mark yet, and return only those."""
    keys = rows.select("shard", "scorer", "key", "number", "day").with_row_index("row")
    fresh = []
    for (shard, scorer), part in keys.group_by("shard", "scorer"):
        change = changes[shard]
        unmarked = MarkPages(backend, shard, scorer).unmarked(marks_of(part), change)
        fresh.append(part["row"].filter(unmarked))
        if unmarked.any():
            change.set_head(SCORER_FIELD + scorer, 1)
            if OLDEST_TEXT not in change.head:
                change.set_head(OLDEST_TEXT, rows["stored_at"][0])
    new = pl.concat(fresh)
    return rows if len(new) == rows.height else rows[new]


def _add_to_tables(backend: Backend, changes: dict[int, Change], new: pl.DataFrame) -> None:
    if new.is_empty():
        return
    new = reasons.forgetting(new, Documents(backend, FORGOTTEN).all())
    place = ["shard", "scorer", "entity", "day"]
    cells = new.select(place).unique().sort(place).with_row_index("cell")
    new = new.join(cells, on=place)
    cells = cells.select(
        "cell",
        "shard",
        prefix=pl.concat_str(
            pl.lit("tt:{"), "shard", pl.lit("}:"), "scorer", pl.lit(":"), "entity", pl.lit(":")
        ),
        field=pl.col("day").cast(pl.String),
        in_use=True,
    )
    # A day without counts has nothing in the other tables either, so they need not be read.
    counted_before = buckets.DAYS.add(backend, changes, cells, new)
    cells = cells.with_columns(in_use=pl.col("cell").is_in(counted_before))
    for table in _DETAILS:
        table.add(backend, changes, cells, new)
