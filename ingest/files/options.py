"""What goes into reading files of posts, and what comes out."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tickertone_core.errors import UserError
from tickertone_core.input_file import BLOCK_BYTES
from tickertone_core.tables import Unreadable
from tickertone_core.times import DATE_ORDERS
from tickertone_core.watchlist import check_timezone


@dataclass(frozen=True)
class ReadOptions:
    timezone: str | None = None
    """The zone of times that name none and whose id does not tell. None is UTC."""
    date_order: str | None = None
    id_column: str | None = None
    time_column: str | None = None
    text_column: str | None = None
    author_column: str | None = None
    batch_bytes: int = BLOCK_BYTES

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise UserError(f"--date-order is day-first or month-first, not '{self.date_order}'.")
        if self.timezone is not None:
            try:
                object.__setattr__(self, "timezone", check_timezone(self.timezone))
            except ValueError as error:
                raise UserError(f"--timezone: {error}.") from None


@dataclass(frozen=True)
class Batch:
    path: Path
    posts: pl.DataFrame
    """`schemas.POSTS`. May be empty."""
    unreadable: Unreadable
    skipped: int
    """Valid records that are not posts, such as likes and deletion notices."""
    bytes_read: int
    """Of the file as it lies on disk, since the previous batch."""


@dataclass(frozen=True)
class Drafted:
    """Part of a file, before its times and ids are settled. `record` is the line number."""

    drafts: pl.DataFrame
    unreadable: Unreadable
    skipped: int = 0
