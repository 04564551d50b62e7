"""How rows are kept: a hash for each scorer, entity and table, and in it a field for each day.

A field's value is tab-separated lines. In memory, rows carry a `cell`: the number of their entity
and day among those being worked on.
"""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import compress, pairwise

import numpy as np
import polars as pl

from aggregator.backends import Backend, Change, key_in
from tickertone_core.keys import shard_of

_DAYS_READ_ONE_BY_ONE = 70


@dataclass(frozen=True)
class Table:
    name: str
    schema: pl.Schema
    rows_from: Callable[[pl.DataFrame], pl.DataFrame]
    """The rows that some newly counted mentions add."""
    merge: Callable[[pl.DataFrame], pl.DataFrame]
    """Old and new rows as one, sorted by cell. The order of arrival must not matter."""
    bulky: bool = False

    def key(self, scorer: str, entity: str) -> str:
        return key_in(shard_of(entity), scorer, entity, self.name)

    def decode(self, values: Sequence[bytes]) -> pl.DataFrame:
        data = b"".join(values)
        if not data:
            return pl.DataFrame(schema={"cell": pl.UInt32, **self.schema})
        rows = pl.read_csv(
            data, has_header=False, separator="\t", quote_char=None, schema=self.schema
        )
        one_each = len(rows) == len(values) and all(values)
        lines = 1 if one_each else [value.count(b"\n") for value in values]
        cells = np.repeat(np.arange(len(values), dtype=np.uint32), lines)
        return rows.insert_column(0, pl.Series("cell", cells))

    def encode(self, rows: pl.DataFrame, cells: int) -> list[bytes]:
        buffer = io.BytesIO()
        rows.select(self.schema.names()).write_csv(
            buffer, include_header=False, separator="\t", quote_style="never"
        )
        data = buffer.getvalue()
        line_starts = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1)
        offsets = line_starts[rows["cell"].to_numpy().searchsorted(np.arange(cells + 1))].tolist()
        return [data[start:end] for start, end in pairwise(offsets)]

    def add(
        self,
        backend: Backend,
        changes: Mapping[int, Change],
        cells: pl.DataFrame,
        mentions: pl.DataFrame,
    ) -> list[int]:
        """Merge new mentions into their `cells` (of `shard`, `prefix`, `field` and `in_use`).

        Returns the cells that held something already.
        """
        added = self.rows_from(mentions).select("cell", *self.schema).cast(dict(self.schema))  # type: ignore[arg-type]
        if added.is_empty():
            return []
        touched = cells[added["cell"].unique().sort()]
        added = added.with_columns((pl.col("cell").rank("dense") - 1).cast(pl.UInt32))
        touched = touched.with_columns(key=pl.col("prefix") + self.name)
        keys, fields = touched["key"].to_list(), touched["field"].to_list()
        asked = touched.filter("in_use")
        found = iter(backend.read(asked["key"].to_list(), asked["field"].to_list()))
        before = [next(found) if in_use else b"" for in_use in touched["in_use"].to_list()]
        after = self.encode(self.merge(pl.concat([self.decode(before), added])), len(keys))
        for shard, key, field, old, new in zip(
            touched["shard"].to_list(), keys, fields, before, after, strict=True
        ):
            if new != old:
                changes[shard].set(key, field, new)
        return list(compress(touched["cell"].to_list(), before))

    def read(
        self,
        backend: Backend,
        scorer: str,
        entities: Sequence[str],
        first: date | None,
        last: date | None,
    ) -> pl.DataFrame:
        """The rows of those entities and days, with `entity` and `day` in place of `cell`."""
        entities = sorted(entities, key=shard_of)
        keys = [self.key(scorer, entity) for entity in entities]
        if first and last and (self.bulky or (last - first).days < _DAYS_READ_ONE_BY_ONE):
            days = [str(first + timedelta(n)) for n in range((last - first).days + 1)]
            fields, sizes = days * len(keys), [len(days)] * len(keys)
            values = backend.read([key for key in keys for _ in days], fields)
        else:
            hashes = backend.read_all(keys)
            fields, sizes = [field for h in hashes for field in h], [len(h) for h in hashes]
            values = [value for h in hashes for value in h.values()]
        owners = np.repeat(np.arange(len(keys)), sizes)
        cells = pl.DataFrame(
            {
                "entity": pl.Series(entities, dtype=pl.String).gather(owners),
                "day": pl.Series(fields, dtype=pl.String).str.to_date("%Y-%m-%d"),
            }
        )
        rows = self.decode(values)
        return (
            cells[rows["cell"]]
            .hstack(rows.drop("cell"))
            .filter(pl.col("day").is_between(first or date.min, last or date.max))
        )
