"""Fits how `best` blends its stages, and how sure it must be to let a post leave early."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from scorer.best import Stage
from scorer.linear import Floats, chances
from scorer.targets import GENRES, by_genre
from scorer.training.calibrate import GENRE_GROUPS, choose_biases, is_fit_to_judge
from scorer.training.corpus import objective
from tickertone_core.schemas import LABELS

_OVERRULED = (0.002, 0.008, 0.015, 0.02)
"""Of the posts that skip each stage, the share that the full model may label otherwise."""

_FEWEST_ROWS = 30
_LEAST_SURE = 0.6
_NEVER = 2.0


def fit_cascade(
    rows: pl.DataFrame, linear: Floats, genres: NDArray[np.int32], stages: dict[str, Floats]
) -> tuple[list[Stage], dict[str, list[float]]]:
    """From held-out rows, the linear model's logits for them, and each stage file's logits."""
    fitted, trail = [], [linear]
    for file, own in stages.items():
        fitted.append(Stage(file, *_blend_weights(rows, trail[-1], own), sure={}))
        trail.append(fitted[-1].blend(trail[-1], own))
    biases = choose_biases(rows, trail[-1], genres)

    *early, final = (logits + by_genre(biases)[genres] for logits in trail)
    still_in = np.ones(len(rows), bool)
    for index, (logits, overruled) in enumerate(zip(early, _OVERRULED, strict=True)):
        sure: dict[str, list[float]] = {}
        for group in GENRE_GROUPS:
            members = still_in & np.isin(genres, list(map(GENRES.index, group)))
            sure |= dict.fromkeys(group, _limits(logits[members], final[members], overruled))
        fitted[index] = replace(fitted[index], sure=sure)
        still_in &= fitted[index].is_needed(logits, genres)
    return fitted, biases


def _blend_weights(rows: pl.DataFrame, so_far: Floats, own: Floats) -> tuple[float, float]:
    judges = rows.select(is_fit_to_judge()).to_series()
    right, offsets = objective(rows.filter(judges))
    so_far, own = so_far[judges], own[judges]

    def loss(weights: NDArray[np.float64]) -> float:
        logits = weights[0] * so_far + weights[1] * own + offsets
        return float(np.mean(logsumexp(logits, axis=1) - logsumexp(logits, axis=1, b=right)))

    carried, weight = minimize(loss, [0.3, 0.7], bounds=[(0, 1), (0.3, 1.5)]).x
    return round(float(carried), 3), round(float(weight), 3)


def _limits(early: Floats, final: Floats, overruled: float) -> list[float]:
    """For each label, the lowest chance above which the early label nearly always stands."""
    guess, chance = early.argmax(axis=1), chances(early).max(axis=0)
    limits = []
    for label in range(len(LABELS)):
        rows = np.flatnonzero((guess == label) & (chance >= _LEAST_SURE))
        rows = rows[np.argsort(-chance[rows])]
        taken = np.arange(1, len(rows) + 1)
        wrong = np.cumsum(final[rows].argmax(axis=1) != label)
        safe = rows[(wrong <= overruled * taken) & (taken >= _FEWEST_ROWS)]
        limits.append(round(float(chance[safe[-1]]), 3) if len(safe) else _NEVER)
    return limits
