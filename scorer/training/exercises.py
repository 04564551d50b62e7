"""The posts that the `best` transformer practises on, with its teachers' answers."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.linear import Floats, chances
from scorer.training.augment import reverse_moves, splice
from scorer.training.corpus import objective
from scorer.training.lessons import mixture
from scorer.training.teacher import Teacher

# How many times over each set is among the first exercises, and among the final ones.
_SHARES = {
    "own": (3, 3),
    "banks": (2, 2),
    "written": (2, 1),
    "more-banks": (2, 2),
    "brands": (2, 1),
    "tickers": (1, 1),
    "complaints": (1, 1),
    "apple": (1, 1),
    "sxsw": (0.3, 0),
    "tweeteval": (1, 1),
    "sentiment140": (0.02, 0.005),
    "naijasenti": (2, 1),
    "pidgin-dsn": (0.9, 0.2),
    "finnews": (2, 2),
    "pyfin": (2, 2),
    "sentfin": (0.9, 0.5),
    "finentity": (0.5, 0.5),
    "stocktwits": (0.2, 0.08),
    "stockemotions": (0.5, 0.3),
    "oliveira": (1, 0.5),
    "stocknet": (0.3, 0.3),
}
# Their posts are of use, but their labels would argue with the teachers'.
_LOOSELY_LABELLED = ("sentiment140", "sxsw", "pidgin-dsn")
# Small sets that matter most, which splicing doubles.
_SPLICED = ("own", "banks", "more-banks", "brands", "naijasenti", "finnews", "pyfin")
_REVERSED = ("finnews", "pyfin")
# The large teacher is three times slower, so it only sees what the other is less sure of than this.
_SURE = 0.8
# These sets exist to put a model right, so their labels outvote the teachers.
_CORRECTIONS = ("own", "written")
_OUTVOTING_LOGIT = 2
_SHOWINGS, _SHOWINGS_IF_HARD = 1, 2


@dataclass(frozen=True)
class Exercises:
    rows: pl.DataFrame
    answers: Floats
    """Logits by row and class."""

    def take(self, places: NDArray[np.int64]) -> "Exercises":
        return Exercises(self.rows[places], self.answers[places])


def first_exercises(learn: pl.DataFrame, teacher: Teacher, seed: int) -> Exercises:
    rows = _draw(learn, 0, seed)
    return Exercises(rows, teacher.answer(rows))


def final_exercises(learn: pl.DataFrame, teacher: Teacher, large: Teacher, seed: int) -> Exercises:
    """A fresh draw, in which the hard posts get a second opinion and come more often."""
    rows = _draw(learn, 1, seed + 2)
    rows = pl.concat([rows, reverse_moves(rows.filter(pl.col("source").is_in(_REVERSED)))])
    answers = teacher.answer(rows)
    hard = chances(answers).max(axis=0) < _SURE
    answers[hard] = (answers[hard] + large.answer(rows.filter(hard))) / 2
    corrected = rows["source"].is_in(_CORRECTIONS).to_numpy()
    answers[objective(rows)[0] & corrected[:, None]] += _OUTVOTING_LOGIT
    showings = np.where(hard, _SHOWINGS_IF_HARD, _SHOWINGS)
    return Exercises(rows, answers).take(np.arange(len(rows)).repeat(showings))


def _draw(learn: pl.DataFrame, stage: int, seed: int) -> pl.DataFrame:
    rows = mixture(learn, {name: shares[stage] for name, shares in _SHARES.items()}, seed)
    source = pl.col("source")
    rows = rows.with_columns(label=pl.when(~source.is_in(_LOOSELY_LABELLED)).then("label"))
    return pl.concat([rows, splice(rows.filter(source.is_in(_SPLICED)), seed)])
