"""Sets how readily a model gives each label, on rows that it did not learn from."""

from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.linear import Floats
from scorer.targets import GENRES
from scorer.training.corpus import SOURCES
from tickertone_core.schemas import LABELS

GENRE_GROUPS = (("none",), ("news",), ("handle", "name"), ("cashtag",))
"""Genres that are calibrated together."""

_NEGATIVE, _NEUTRAL, _NOISE = map(LABELS.index, ("negative", "neutral", "noise"))
_SHIFTS = np.linspace(-1, 1, 11)
_RESTRAINT = 0.03
"""What a shift must gain in F1, for its size squared, to be more than luck."""

_FEWEST_ROWS = 100
_FEWEST_OF_A_LABEL = 10  # With fewer, one lucky row moves a macro F1 by several points.
# These sets' targets are gadgets, or their labels follow another guide.
_LEFT_OUT = ("sxsw", "pidgin-dsn", "complaints", "pairs")


def is_fit_to_judge() -> pl.Expr:
    """Whether a row's label means what ours do."""
    two_class = [name for name, source in SOURCES.items() if source.two_class]
    return ~pl.col("source").is_in([*two_class, *_LEFT_OUT])


def choose_biases(
    held_out: pl.DataFrame, logits: Floats, genres: NDArray[np.int32]
) -> dict[str, list[float]]:
    """For each genre, what to add to the logits for the best mean F1 over the sets."""
    rows = (
        held_out.with_row_index()
        .with_columns(genre=genres)
        .filter(is_fit_to_judge())
        .with_columns(
            truth=pl.col("label").cast(pl.Enum(LABELS)).to_physical(),
        )
    )
    biases: dict[str, list[float]] = {}
    for group in GENRE_GROUPS:
        members = rows.filter(pl.col("genre").is_in(list(map(GENRES.index, group))))
        sets = [
            (logits[part["index"].to_numpy()], part["truth"].to_numpy())
            for part in map(_evened, members.partition_by("source"))
            if len(part) >= _FEWEST_ROWS
        ]
        biases |= dict.fromkeys(group, _best_shift(sets))
    return biases


def _evened(part: pl.DataFrame) -> pl.DataFrame:
    """Repeat the rarer classes of a set whose shares only reflect how it was collected."""
    source = SOURCES.get(part["source"][0])
    if source is None or source.rebalance < 1 or len(part) < _FEWEST_ROWS:
        return part
    size = pl.len().over("truth")
    return part.with_columns(pl.col("index").repeat_by(3 * size.max() // size)).explode("index")


def _best_shift(sets: list[tuple[Floats, NDArray[np.uint8]]]) -> list[float]:
    def merit(shift: NDArray[np.float64]) -> float:
        gains = [_merit((logits + shift).argmax(axis=1), truth) for logits, truth in sets]
        return float(sum(gains) / max(len(gains), 1) - _RESTRAINT * shift @ shift)

    shifts = (np.array([a, b, 0, c]) for a, b, c in product(_SHIFTS, repeat=3))
    return [round(float(value), 2) for value in max(shifts, key=merit)]


def _merit(guess: NDArray[np.intp], truth: NDArray[np.uint8]) -> float:
    """Macro F1 over the labels that the set uses, less the share of complaints lost as noise."""
    lost = np.sum((guess == _NOISE) & (truth == _NEGATIVE)) / max(np.sum(truth == _NEGATIVE), 1)
    if _NOISE not in truth:
        guess = np.where(guess == _NOISE, _NEUTRAL, guess)
    f1 = [
        2
        * np.sum((guess == label) & (truth == label))
        / (np.sum(guess == label) + np.sum(truth == label))
        for label in np.flatnonzero(np.bincount(truth) >= _FEWEST_OF_A_LABEL)
    ]
    return float(np.mean(f1) - lost / 2)
