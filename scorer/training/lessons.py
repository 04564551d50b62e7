"""Mixes public, written and users' rows into what a model is shown."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import polars as pl

from scorer.labelled import read_labelled, require_two_classes
from scorer.training.augment import drop_dates, join_pairs, vary_targets
from scorer.training.corpus import (
    COLUMNS,
    SOURCES,
    fingerprint,
    hold_out,
    read_public,
    read_test_keys,
    sample,
)
from scorer.training.model_labels import model_labelled
from scorer.training.streams import read_streams
from scorer.training.written_rows import read_written
from tickertone_core.errors import UserError

log = logging.getLogger(__name__)

_PAIR_SHARE = 0.025
_PAIRED_SETS = ("banks", "written", "apple", "stockemotions", "oliveira", "sentfin")


@dataclass(frozen=True)
class Lessons:
    learn: pl.DataFrame
    """Rows from recorded streams have no label."""

    check: pl.DataFrame
    """Held out, for setting class biases."""


def gather(data: Path | None, own_files: Sequence[Path]) -> Lessons:
    """The public sets in the `data` folder, and the user's own files as the set `own`."""
    if data is None and not own_files:
        raise UserError("Nothing to train on. Give a data folder, files with --add FILE, or both.")
    parts = []
    if own_files:
        own = pl.concat([read_labelled(path) for path in own_files])
        require_two_classes(own, ", ".join(map(str, own_files)))
        own = own.with_columns(key=fingerprint(pl.col("text")), source=pl.lit("own"))
        parts.append(own.select(COLUMNS.names()))
    if data is not None:
        parts.append(_public(data))
    rows = pl.concat(parts)
    learn, check = hold_out(rows.drop_nulls("label"))
    log.info("%s rows to learn from, and %s held out.", f"{len(learn):,}", f"{len(check):,}")
    unlabelled = rows.filter(
        pl.col("label").is_null(), ~pl.col("key").is_in(check["key"].implode())
    )
    return Lessons(pl.concat([learn, unlabelled]), pl.concat([check, hold_out(read_written(0))[1]]))


def _public(data: Path) -> pl.DataFrame:
    folder = data / "labelled" if (data / "labelled").is_dir() else data
    test_keys = read_test_keys(folder)
    rows = read_public(folder, test_keys)
    if rows.is_empty():
        raise UserError(
            f"{data} is not a folder with a known training set, such as banks.train.jsonl.gz. "
            "Give files of your own with --add FILE."
        )
    if absent := sorted(set(SOURCES) - set(rows["source"].unique())):
        log.warning("Training without these sets, which %s lacks: %s.", data, ", ".join(absent))
    taken = pl.concat([test_keys, rows.filter(source="banks")["key"]])
    streams = read_streams(data / "streams", taken)
    labelled = model_labelled(pl.concat([rows, streams]))
    return pl.concat([rows, labelled, streams.unique("key", keep="first", maintain_order=True)])


def mixture(
    rows: pl.DataFrame, passes: dict[str, float], seed: int, pairs: bool = True
) -> pl.DataFrame:
    """`passes` says how many times over each set is shown. Written rows differ each time."""
    written = [
        hold_out(read_written(seed * 100 + copy))[0].sample(
            fraction=min(passes["written"] - copy, 1), seed=seed
        )
        for copy in range(ceil(passes["written"]))
    ]
    chosen = pl.concat([sample(rows, passes, seed), *written])
    paired = chosen.filter(pl.col("source").is_in(_PAIRED_SETS))
    joined = join_pairs(paired, int(len(chosen) * _PAIR_SHARE * pairs), seed)
    return pl.concat([vary_targets(drop_dates(chosen, seed), seed), joined])
