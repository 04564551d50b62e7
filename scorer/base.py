"""What a scorer is."""

from typing import Protocol

import polars as pl


class Scorer(Protocol):
    name: str
    """Counts are kept under this name: lower-case letters, digits, `-` and `_`."""

    version: str
    """A short stamp, without spaces, that changes whenever the same text could score otherwise."""

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        """Give a `label` and a `score` from -1 to 1 for each row of `text` and `target`.

        The text has been through `tickertone_core.text.prepare`. A null target asks for the
        post's overall sentiment. A row's result never depends on the other rows, and several
        threads may call this at once.
        """
        ...
