"""What a format is: a way from a file's records to drafts of posts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import polars as pl

R = TypeVar("R")

Id = str | int
"""Never a float, which would have lost an X id's last digits."""

DRAFTS = pl.Schema(
    {
        # Which of the records that were handed over it came from.
        "record": pl.Int64(),
        "id": pl.String(),
        "time": pl.String(),
        "text": pl.String(),
        "author_id": pl.String(),
        "username": pl.String(),
        "is_repost": pl.Boolean(),
        # The id that an edited post had first.
        "first_id": pl.String(),
    }
)
"""Posts as a file spells them. Anything may be null; `finishing` makes posts of them."""


class Draft(NamedTuple):
    id: Id | None
    time: Id | None
    text: str | None
    author_id: Id | None = None
    username: str | None = None
    is_repost: bool = False
    first_id: Id | None = None


class Record(msgspec.Struct, gc=False):
    """The part of a JSON record that a format needs. The rest is skipped undecoded."""


@dataclass(frozen=True)
class JsonFormat(Generic[R]):
    """A JSON record is in this format if it decodes as `record`, so no two may overlap."""

    record: type[R]
    drafts: Callable[[Sequence[R]], pl.DataFrame]

    @cached_property
    def decoder(self) -> "msgspec.json.Decoder[R]":
        return msgspec.json.Decoder(self.record)


@dataclass(frozen=True)
class SheetFormat:
    """What one tool's CSV needs beyond the usual column names."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """More columns to read, for `tidy`."""
    tidy: Callable[[pl.DataFrame], pl.DataFrame] = lambda cells: cells
    headerless: Callable[[list[str]], Sequence[str] | None] = lambda row: None


def each(posts_in: Callable[[R], Iterable[Draft]]) -> Callable[[Sequence[R]], pl.DataFrame]:
    """`JsonFormat.drafts` from a function of one record."""

    def drafts(records: Sequence[R]) -> pl.DataFrame:
        rows = [(at, *draft) for at, record in enumerate(records) for draft in posts_in(record)]
        return drafts_from(zip(*rows, strict=True) if rows else [()] * len(DRAFTS))

    return drafts


def drafts_from(columns: Iterable[Sequence[Any] | pl.Series]) -> pl.DataFrame:
    """Columns in the order of `DRAFTS`. Ids that came as numbers become text."""
    return pl.DataFrame(
        pl.Series(name, values, dtype, strict=False)
        for (name, dtype), values in zip(DRAFTS.items(), columns, strict=True)
    )


def longest(*texts: str | None) -> str | None:
    return max((text for text in texts if text is not None), key=len, default=None)
