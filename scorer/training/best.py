"""Trains the `best` scorer: a teacher labels many posts, and a small transformer imitates it."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import torch

from scorer.best import LINEAR_FOLDER, VOCABULARY_FILE
from scorer.fast import FastScorer
from scorer.linear import Floats
from scorer.model_folder import write_manifest
from scorer.registry import MANIFEST
from scorer.training import fast
from scorer.training.augment import join_pairs, splice, vary_targets
from scorer.training.cascade import fit_cascade
from scorer.training.corpus import objective
from scorer.training.encoder import Encoder
from scorer.training.export import export
from scorer.training.finetune import Loss, Pace, drop_tokens, fit, predict, prune
from scorer.training.lessons import Lessons, mixture
from scorer.training.losses import against_teacher
from scorer.training.pretrained import fetch
from scorer.training.teacher import Teacher
from scorer.training.vocabulary import extend
from scorer.wordpieces import Pieces, encode, make_tokenizer

log = logging.getLogger(__name__)

BASE_MODEL = "intfloat/e5-small-v2"
_EXITS = (2, 4, 6, 10)
_PRUNED_WIDTH = 1024
_DROPPED_WORDS = 0.03

# How many times over each set is among the rows that the teacher labels.
_SHARES = {
    "own": 3,
    "banks": 2,
    "written": 2,
    "more-banks": 2,
    "brands": 2,
    "tickers": 1,
    "complaints": 1,
    "apple": 1,
    "sxsw": 0.3,
    "tweeteval": 1,
    "sentiment140": 0.02,
    "naijasenti": 2,
    "pidgin-dsn": 0.9,
    "finnews": 2,
    "pyfin": 2,
    "sentfin": 0.9,
    "finentity": 0.5,
    "stocktwits": 0.2,
    "stockemotions": 0.5,
    "oliveira": 1,
    "stocknet": 0.3,
}
# Their posts are of use, but their labels would argue with the teacher's.
_LOOSELY_LABELLED = ("sentiment140", "sxsw", "pidgin-dsn")
# Small sets that matter most, which splicing doubles.
_SPLICED = ("own", "banks", "more-banks", "brands", "naijasenti", "finnews", "pyfin")
# How many times over those rows are shown, and at what pace: before pruning, and after it.
_ROUNDS = ((0.25, Pace(2.2e-4, 1.8e-4, 8)), (2.1, Pace(2e-4, 0, 8)))
# These sets exist to put a model right, so in a last short pass their labels outvote the teacher.
_CORRECTIONS = {"own": 2.0, "written": 2.0}
_OUTVOTING_LOGIT = 3
_REHEARSED_SHARE = 0.15
_LAST_PACE = Pace(4e-5, 0, 8)


def train(lessons: Lessons, out: Path, seed: int) -> None:
    torch.manual_seed(seed)
    student = Student(lessons.learn)
    rows = exercises(lessons.learn, seed)
    teacher = Teacher()
    teacher.study(lessons.learn, seed)
    answers = teacher.answer(rows)
    student.study(rows, answers, seed)
    student.correct(lessons.learn, teacher, rows, answers, seed)
    fast.train(lessons, out / LINEAR_FOLDER, seed)
    student.write(lessons.check, out, seed)


def exercises(learn: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The rows for the teacher to label."""
    rows = mixture(learn, _SHARES, seed)
    source = pl.col("source")
    rows = rows.with_columns(label=pl.when(~source.is_in(_LOOSELY_LABELLED)).then("label"))
    return pl.concat([rows, splice(rows.filter(source.is_in(_SPLICED)), seed)])


class Student:
    def __init__(self, learn: pl.DataFrame) -> None:
        base, weights = fetch(BASE_MODEL)
        vocabulary = extend(base, learn)
        self._tokens = vocabulary.tokens
        self.tokenizer = make_tokenizer(self._tokens)
        self.model = Encoder(vocabulary, weights, _EXITS, epsilon=1e-12)

    def study(self, rows: pl.DataFrame, answers: Floats, seed: int) -> None:
        for index, (times, pace) in enumerate(_ROUNDS):
            order = np.random.default_rng(seed + index).permutation(len(rows))
            places = np.resize(order, int(times * len(rows)))
            shown = rows[places]
            pieces = encode(shown, self.tokenizer)
            if index > 0:
                prune(self.model, pieces, _PRUNED_WIDTH)
            self._imitate(pieces, against_teacher(shown, answers[places]), pace, seed + index)

    def correct(
        self, learn: pl.DataFrame, teacher: Teacher, rows: pl.DataFrame, answers: Floats, seed: int
    ) -> None:
        """Some of the earlier `rows` are shown again, so that they are not forgotten."""
        corrections = mixture(learn, _CORRECTIONS, seed + 1)
        outvoted = teacher.answer(corrections)
        outvoted[objective(corrections)[0]] += _OUTVOTING_LOGIT
        again = np.random.default_rng(seed).random(len(rows)) < _REHEARSED_SHARE
        shown = pl.concat([corrections, rows.filter(again)])
        before = [weights.detach().clone() for weights in self.model.parameters()]
        loss = against_teacher(shown, np.concatenate([outvoted, answers[again]]))
        self._imitate(encode(shown, self.tokenizer), loss, _LAST_PACE, seed)
        # Half of the change keeps the corrections, without the overconfidence that comes with them.
        for weights, earlier in zip(self.model.parameters(), before, strict=True):
            weights.data.lerp_(earlier, 0.5)

    def _imitate(self, pieces: Pieces, loss: Loss, pace: Pace, seed: int) -> None:
        log.info("The student's pass over %s rows.", f"{len(pieces.starts):,}")
        fit(self.model, drop_tokens(pieces, _DROPPED_WORDS, seed), loss, pace, seed)

    def write(self, check: pl.DataFrame, out: Path, seed: int) -> None:
        """Export the transformer beside the linear model in `out`, and fit the cascade of both."""
        check = pl.concat([vary_targets(check, seed), join_pairs(check, len(check) // 20, seed)])
        pieces = encode(check, self.tokenizer)
        files = export(self.model, pieces, out)
        (out / VOCABULARY_FILE).write_text("\n".join(self._tokens) + "\n", encoding="utf-8")
        logits = dict(zip(files, predict(self.model, pieces), strict=True))
        stages, biases = fit_cascade(check, *FastScorer(out / LINEAR_FOLDER).read(check), logits)
        stamped = [*files, VOCABULARY_FILE, f"{LINEAR_FOLDER}/{MANIFEST}"]
        write_manifest(
            out, "best", stamped, base=BASE_MODEL, stages=[asdict(s) for s in stages], biases=biases
        )
