"""Recorded posts that came with no labels, for a teacher to label."""

from pathlib import Path

import polars as pl

from scorer.training.corpus import CASHTAG, COLUMNS, fingerprint
from tickertone_core.text import prepare

_BANK = (
    r"(?i)@\w*(?:bank|kcb|fbn|uba|fcmb|absa|stanchart|stanbic)\w*"
    r"|\b(?:(?:first|zenith|union|gt|access) ?bank|fcmb|uba)\b"
)
# Each file's set, and what finds a target in its posts.
_STREAMS = {
    "nigerian-banks.csv": ("bank-stream", _BANK),
    "kenyan-banks.csv": ("bank-stream", _BANK),
    "stocknet-all.jsonl.zst": ("stocknet", CASHTAG),
}
# A stream also holds a post's reposts, which are cut short or have words added.
_OPENING = 50
_UNQUOTED = pl.col("text").str.replace(r"^RT @\w+: ", "")


def read_streams(folder: Path, taken: pl.Series) -> pl.DataFrame:
    """The posts of the known streams, less those that open as one of the `taken` keys does."""
    parts = [
        _texts(folder / file).with_columns(
            target=pl.col("text").str.extract(target, 0),
            label=pl.lit(None, pl.String),
            key=fingerprint(pl.col("text")),
            source=pl.lit(name),
        )
        for file, (name, target) in _STREAMS.items()
        if (folder / file).exists()
    ]
    is_taken = fingerprint(_UNQUOTED).str.head(_OPENING).is_in(taken.str.head(_OPENING).implode())
    return pl.concat([COLUMNS.to_frame(), *parts]).remove(is_taken)


def _texts(path: Path) -> pl.DataFrame:
    if path.suffix == ".csv":
        rows = pl.read_csv(path, columns=["text"], infer_schema=False)
    else:
        rows = pl.read_ndjson(path, schema={"text": pl.String})
    return prepare(rows["text"].drop_nulls()).to_frame("text")
