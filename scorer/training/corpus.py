"""The labelled sets that `fast` and `best` learn from, as one table."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.labelled import read_labelled
from tickertone_core.schemas import LABELS

COLUMNS = pl.Schema(dict.fromkeys(("text", "target", "label", "key", "source"), pl.String))
"""Rows with one `key` are copies of one post."""

CASHTAG = r"\$[A-Za-z]{1,6}\b"
_HELD_OUT_SHARE = 0.1
_HELD_OUT_ROWS = 1000
_UNLABELLED_CLASS = 0.15


@dataclass(frozen=True)
class Source:
    """How one set's labels are to be read."""

    target: str | None = None
    """Finds a target in the text, for a set that names none."""

    two_class: bool = False
    """Its labellers could not say neutral, so a neutral guess is hardly held against a model."""

    rebalance: float = 0.3
    """How much of the set's own class shares to keep out of the model, from 0 to 1."""


# No set whose terms forbid commercial use may be listed here.
SOURCES = {
    "banks": Source(rebalance=0.2),
    "complaints": Source(target=r"@\w+", rebalance=0),
    "apple": Source(target=r"(?i)[@#]?\b(?:apple|aapl)\b"),
    "sxsw": Source(target=r"(?i)\b(?:ipad|iphone|google|apple|android)\b"),
    "tweeteval": Source(rebalance=1),
    "sentiment140": Source(two_class=True),
    "naijasenti": Source(),
    "pidgin-dsn": Source(rebalance=1),
    "finnews": Source(),
    "pyfin": Source(),
    "sentfin": Source(),
    "finentity": Source(),
    "stocktwits": Source(target=CASHTAG, two_class=True, rebalance=0),
    "stockemotions": Source(two_class=True, rebalance=1),
    "oliveira": Source(target=CASHTAG, two_class=True, rebalance=1),
}
_STAND_INS = {"{link}": "", " URL ": " ", "@mention": "@user", "\ufffd": ""}


def fingerprint(text: pl.Expr) -> pl.Expr:
    """Equal for copies that differ only in an opening handle, links, case or punctuation."""
    return text.str.to_lowercase().str.replace_all(r"https?://\S+|@\w+|^rt |[^a-z]+", "")


def read_public(folder: Path, test_keys: pl.Series) -> pl.DataFrame:
    """Every known training set in the folder, less any text that a test set also holds."""
    sets = [
        _with_targets(_read(path), source).with_columns(source=pl.lit(name))
        for name, source in SOURCES.items()
        for path in sorted(folder.glob(f"{name}.train.jsonl*"))[:1]
    ]
    rows = pl.concat([COLUMNS.to_frame(), *sets]).filter(~pl.col("key").is_in(test_keys.implode()))
    return rows.unique(["source", "text", "target"], keep="first", maintain_order=True)


def read_test_keys(folder: Path) -> pl.Series:
    tests = [_read(path)["key"] for path in sorted(folder.glob("*.test.jsonl*"))]
    return pl.concat([pl.Series("key", [], pl.String), *tests])


def _read(path: Path) -> pl.DataFrame:
    rows = read_labelled(path, (*LABELS, "not_complaint"))
    rows = rows.select(pl.col("text").str.replace_many(_STAND_INS), "target", "label")
    return rows.with_columns(key=fingerprint(pl.col("text")))


def _with_targets(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    if source.target is None:
        return rows
    return rows.with_columns(target=pl.col("text").str.extract(source.target, 0))


def hold_out(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split into rows to learn from and rows to check on. Copies of a post stay together."""
    draw = pl.Series([zlib.crc32(key.encode()) for key in rows["key"]], dtype=pl.Int64) / 2**32
    share = (_HELD_OUT_ROWS / pl.len().over("source")).clip(upper_bound=_HELD_OUT_SHARE)
    held = pl.lit(draw) < share
    return rows.filter(~held), rows.filter(held)


def sample(rows: pl.DataFrame, passes: dict[str, float], seed: int) -> pl.DataFrame:
    """Each set as many times over as `passes` says. A set that is only sampled is balanced."""
    parts = [rows.clear()]
    for (name,), part in rows.group_by("source", maintain_order=True):
        whole, fraction = divmod(passes.get(name, 0), 1)
        parts += [part] * int(whole)
        shuffled = part.sample(fraction=1, shuffle=True, seed=seed)
        if name in SOURCES and SOURCES[name].two_class and not whole:
            place = pl.int_range(pl.len()).over("label")
            parts.append(shuffled.filter(place < int(fraction * len(part) / 2)))
        else:
            parts.append(shuffled.head(int(fraction * len(part))))
    return pl.concat(parts)


def objective(rows: pl.DataFrame) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """For each row and class: is it a right answer, and what to add to its logit in training.

    A model that has a set's class shares added while it learns does not learn them itself.
    With no label, every answer is right.
    """
    right = np.zeros((len(rows), len(LABELS)), bool)
    offsets = np.zeros(right.shape, np.float32)
    for column, label in enumerate(LABELS):
        answers: Sequence[str] = [label] if label == "negative" else [label, "not_complaint"]
        right[:, column] = rows["label"].is_in(answers).fill_null(True)
    for name, source in SOURCES.items():
        members = (rows["source"] == name).to_numpy()
        counts = right[members].sum(axis=0)
        if counts.any():
            # A class that the set lacks keeps an offset of zero.
            shares = np.where(counts, counts / counts[counts > 0].mean(), 1)
            offsets[members] = source.rebalance * np.log(shares)
            if source.two_class:
                offsets[np.ix_(members, counts == 0)] = np.log(_UNLABELLED_CLASS)
    return right, offsets
