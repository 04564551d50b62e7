"""Trains the `best` scorer: a small transformer imitates two teachers on many posts."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import torch

from scorer.best import LINEAR_FOLDER, VOCABULARY_FILE
from scorer.fast import FastScorer
from scorer.model_folder import write_manifest
from scorer.registry import MANIFEST
from scorer.training import fast
from scorer.training.augment import join_pairs, vary_targets
from scorer.training.cascade import fit_cascade
from scorer.training.encoder import Encoder
from scorer.training.exercises import Exercises, final_exercises, first_exercises
from scorer.training.export import export
from scorer.training.finetune import Pace, drop_tokens, fit, predict, prune
from scorer.training.lessons import Lessons
from scorer.training.losses import against_teacher
from scorer.training.pretrained import fetch
from scorer.training.teacher import BASE, LARGE, Teacher
from scorer.training.vocabulary import extend
from scorer.wordpieces import encode, make_tokenizer

log = logging.getLogger(__name__)

BASE_MODEL = "intfloat/e5-small-v2"
_EXITS = (2, 4, 6, 10)
_PRUNED_WIDTH = 1024
_DROPPED_WORDS = 0.03
# How many times over the exercises are shown, and at what pace.
_BEFORE_PRUNING = 0.25, Pace(2.2e-4, 1.8e-4, 8)
_AFTER_PRUNING = 2.1, Pace(2e-4, 0, 8)
_FINALLY = 1.5, Pace(1.4e-4, 0, 8)


def train(lessons: Lessons, out: Path, seed: int) -> None:
    torch.manual_seed(seed)
    student, teacher, large = Student(lessons.learn), Teacher(BASE), Teacher(LARGE)
    teacher.study(lessons.learn, seed)
    exercises = first_exercises(lessons.learn, teacher, seed)
    student.study(exercises, *_BEFORE_PRUNING, seed)
    prune(student.model, encode(exercises.rows, student.tokenizer), _PRUNED_WIDTH)
    student.study(exercises, *_AFTER_PRUNING, seed + 1)
    large.study(lessons.learn, seed)
    student.study(final_exercises(lessons.learn, teacher, large, seed), *_FINALLY, seed + 2)
    fast.train(lessons, out / LINEAR_FOLDER, seed)
    student.write(lessons.check, out, seed)


class Student:
    def __init__(self, learn: pl.DataFrame) -> None:
        base, weights = fetch(BASE_MODEL)
        vocabulary = extend(base, learn)
        self._tokens = vocabulary.tokens
        self.tokenizer = make_tokenizer(self._tokens)
        self.model = Encoder(vocabulary, weights, _EXITS, attention_heads=12, epsilon=1e-12)

    def study(self, exercises: Exercises, times: float, pace: Pace, seed: int) -> None:
        order = np.random.default_rng(seed).permutation(len(exercises.rows))
        shown = exercises.take(np.resize(order, int(times * len(order))))
        log.info("The student's pass over %s rows.", f"{len(shown.rows):,}")
        pieces = drop_tokens(encode(shown.rows, self.tokenizer), _DROPPED_WORDS, seed)
        fit(self.model, pieces, against_teacher(shown.rows, shown.answers), pace, seed)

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
