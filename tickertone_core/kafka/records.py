"""Batches as Kafka values: JSON Lines, with the schema's version in a header."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from tickertone_core.schemas import LEXICON_MEASURES, Time
from tickertone_core.times import read_times
from tickertone_core.watchlist import Entity

VERSION_HEADER = ("schema", b"1")
LARGEST_RECORD = 2 * 2**20
_RECORD_BYTES = 2**18

_RULES = {
    "id": pl.col("id").str.len_bytes().is_between(1, 1000),
    "created_at": pl.col("created_at").is_not_null(),
    "entity": pl.col("entity").is_not_null(),
    "timezone": pl.col("timezone").is_not_null(),
}
_MENTION_RULES = _RULES | {"text": pl.col("text").is_not_null()}
_SCORE_RULES = _RULES | {
    "column": pl.col("column").is_not_null(),
    "scorer": pl.col("scorer").str.contains(r"^[\w-]+$"),
    "model": pl.col("model").str.contains(r"^\S+$"),
    "score": pl.col("score").fill_null(0).is_between(-1, 1),
    **{name: pl.col(name).fill_null(0).is_between(-1e9, 1e9) for name in LEXICON_MEASURES},
}


class BadRecordError(Exception):
    """The message is the reason that goes with the dead letter."""


def encode(batch: pl.DataFrame, partitions: pl.Series, most: int) -> Iterator[tuple[int, bytes]]:
    """The records for a batch, each with its partition, keeping the rows' order within each."""
    order = np.argsort(partitions.to_numpy(), kind="stable")
    buffer = io.BytesIO()
    batch.select(c.name for c in batch if c.null_count() < len(c))[order].write_ndjson(buffer)
    data = buffer.getvalue()
    offsets = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1)
    numbers = partitions.to_numpy()[order]
    row = 0
    while row < len(numbers):
        fitting = offsets.searchsorted(offsets[row] + _RECORD_BYTES)
        end = min(row + most, numbers.searchsorted(numbers[row], "right"), fitting)
        yield int(numbers[row]), data[offsets[row] : offsets[end] - 1]
        row = int(end)


def decode(records: Sequence[Any], schema: pl.Schema) -> tuple[pl.DataFrame, list[tuple[Any, str]]]:
    """The rows of the good records, and each bad record with its reason."""
    try:
        return _parse(records, schema), []
    except BadRecordError as error:
        if len(records) == 1:
            return schema.to_frame(), [(records[0], str(error))]
    middle = len(records) // 2
    (left, left_bad), (right, right_bad) = (
        decode(half, schema) for half in (records[:middle], records[middle:])
    )
    return pl.concat([left, right]), left_bad + right_bad


def _parse(records: Sequence[Any], schema: pl.Schema) -> pl.DataFrame:
    if not records:
        return schema.to_frame()
    for record in records:
        _check_envelope(record)
    try:
        # The JSON reader's own parsing of times would take ten times as long as all the rest.
        as_written = {**schema, "created_at": pl.String()}
        rows = pl.read_ndjson(b"\n".join(record.value for record in records), schema=as_written)
    except pl.exceptions.PolarsError as error:
        raise BadRecordError(f"unreadable: {str(error).splitlines()[0][:200]}") from None
    rows = rows.with_columns(created_at=read_times(rows["created_at"])["ms"].cast(Time))
    rules = _SCORE_RULES if "scorer" in schema else _MENTION_RULES
    held = rows.select(**{name: rule.fill_null(False).all() for name, rule in rules.items()})
    for column in held:
        if not column.item():
            raise BadRecordError(f"a line's '{column.name}' is missing or not valid")
    for entity, zone in rows.select("entity", "timezone").unique().iter_rows():
        _check_entity(entity, zone)
    return rows


@lru_cache(100_000)
def _check_entity(entity_id: str, zone: str) -> None:
    with suppress(ValueError):
        entity = Entity(id=entity_id, name=entity_id, timezone=zone)
        if (entity.id, entity.timezone) == (entity_id, zone):
            return
    raise BadRecordError(f"{entity_id!r:.40} in {zone!r:.40} is not an entity and a time zone")


def _check_envelope(record: Any) -> None:
    if VERSION_HEADER not in record.headers:
        version = dict(record.headers).get(VERSION_HEADER[0])
        raise BadRecordError(f"unknown schema version {version!r:.40}")
    if not record.value or record.value.isspace():
        raise BadRecordError("empty")
    if len(record.value) > LARGEST_RECORD:
        raise BadRecordError(f"{len(record.value):,} bytes; the limit is {LARGEST_RECORD:,}")
