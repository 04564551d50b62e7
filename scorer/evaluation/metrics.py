"""Every measure that the four papers report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import metrics

CLASSES = ("negative", "neutral", "positive", "noise")
ERROR_KINDS = {"right": 0.0, "one step off": 0.5, "opposite": 1.0}
"""Each kind's cost."""

Floats = NDArray[np.float64]

_PLACE = np.array([0, 0.5, 1, 0.5])
"""Each class on the ordinal scale. Noise, like neutral, lies between the poles."""
_COSTS = np.where(np.eye(len(CLASSES)), 0, np.abs(_PLACE[:, None] - _PLACE).clip(0.5))
_CELLS = len(CLASSES) ** 2


@dataclass(frozen=True)
class Outcomes:
    """For each row: indexes into `CLASSES`, scores, and which message it came from."""

    gold: NDArray[np.intp]
    predicted: NDArray[np.intp]
    gold_scores: Floats | None
    scores: Floats
    """NaN where the scorer gave none."""
    messages: NDArray[np.intp]

    @classmethod
    def of(cls, rows: pl.DataFrame, answers: pl.DataFrame) -> "Outcomes":
        gold, predicted = (
            frame["label"].cast(pl.String).cast(pl.Enum(CLASSES)).to_physical().to_numpy()
            for frame in (rows, answers)
        )
        return cls(
            gold.astype(np.intp),
            predicted.astype(np.intp),
            None if rows["score"].has_nulls() else rows["score"].to_numpy(),
            answers["score"].cast(pl.Float64).to_numpy(),
            rows["text"].rank("dense").to_numpy().astype(np.intp) - 1,
        )


def measure(outcomes: Outcomes) -> dict[str, Any]:
    """A measure that these rows leave undefined is None."""
    gold, predicted = outcomes.gold, outcomes.predicted
    confusion = metrics.confusion_matrix(gold, predicted, labels=range(len(CLASSES)))
    seen = np.union1d(gold, predicted)
    by_class = metrics.precision_recall_fscore_support(
        gold, predicted, labels=seen, zero_division=0
    )
    varies = len(seen) > 1
    figures = {name: _plain(value) for name, value in _headlines(_sums(outcomes).sum(0)).items()}
    return {
        "rows": len(gold),
        **figures,
        "micro_f1": metrics.f1_score(gold, predicted, average="micro"),
        "kappa": metrics.cohen_kappa_score(gold, predicted) if varies else None,
        "mcc": metrics.matthews_corrcoef(gold, predicted) if varies else None,
        **_errors(outcomes),
        "classes": {
            CLASSES[label]: {"precision": p, "recall": r, "f1": f, "rows": int(rows)}
            for label, p, r, f, rows in zip(
                seen, *(part.tolist() for part in by_class), strict=True
            )
        },
        "confusion": {CLASSES[g]: {CLASSES[p]: int(confusion[g, p]) for p in seen} for g in seen},
        "error_kinds": {
            kind: {"share": share, "cost": share * cost}
            for kind, cost in ERROR_KINDS.items()
            for share in [float(confusion[cost == _COSTS].sum() / len(gold))]
        },
    }


def bootstrap_intervals(outcomes: Outcomes, resamples: int, seed: int) -> dict[str, list[float]]:
    """95% percentile intervals. Messages are resampled whole, since their rows go together."""
    by_message = pl.DataFrame(_sums(outcomes), orient="row").group_by(
        pl.Series("message", outcomes.messages)
    )
    # Messages with the same sums are drawn as one kind, so a million rows cost no more than ten.
    sums = by_message.sum().drop("message")
    kinds = sums.group_by(pl.all()).len().sort(pl.all()).to_numpy()
    random, shares = np.random.default_rng(seed), kinds[:, -1] / len(sums)
    draws = [random.multinomial(len(sums), shares) @ kinds[:, :-1] for _ in range(resamples)]
    return {
        name: np.nanpercentile(values, [2.5, 97.5]).tolist()
        for name, values in _headlines(np.array(draws)).items()
        if np.isfinite(values).any()
    }


def by_fold(outcomes: Outcomes, folds: list[NDArray[np.intp]]) -> dict[str, dict[str, Any]]:
    sums = _sums(outcomes)
    return {
        name: {
            "mean": np.nanmean(values),
            "sd": np.nanstd(values),
            "values": [*map(_plain, values)],
        }
        for name, values in _headlines(np.array([sums[fold].sum(0) for fold in folds])).items()
        if np.isfinite(values).any()
    }


def _sums(outcomes: Outcomes) -> Floats:
    """What each row adds to the confusion matrix's cells, and to the parts of the cosine."""
    sums = np.zeros((len(outcomes.gold), _CELLS + 4))
    sums[np.arange(len(sums)), outcomes.gold * len(CLASSES) + outcomes.predicted] = 1
    if outcomes.gold_scores is not None:
        answered = ~np.isnan(outcomes.scores)
        gold, given = outcomes.gold_scores * answered, np.nan_to_num(outcomes.scores)
        sums[:, _CELLS:] = np.column_stack([gold * given, gold**2, given**2, answered])
    return sums


def _headlines(sums: Floats) -> dict[str, Floats]:
    """From the total of `_sums`, or from many such totals at once."""
    confusion = sums[..., :_CELLS].reshape(*sums.shape[:-1], len(CLASSES), len(CLASSES))
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    actual, called = confusion.sum(axis=-1), confusion.sum(axis=-2)
    rows = actual.sum(axis=-1)
    product, gold_square, given_square, answered = np.moveaxis(sums[..., _CELLS:], -1, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = np.where(actual > 0, 2 * right / (actual + called), np.nan)
        return {
            "accuracy": right.sum(axis=-1) / rows,
            "macro_f1": np.nanmean(f1, axis=-1),
            "cost": (confusion * _COSTS).sum(axis=(-2, -1)) / rows,
            "cosine": product / np.sqrt(gold_square * given_square) * answered / rows,
        }


def _errors(outcomes: Outcomes) -> dict[str, float | None]:
    """On scores where the file has them; else on labels as 0, 0.5 and 1, as WEKA has two."""
    gold, given = _PLACE[outcomes.gold], _PLACE[outcomes.predicted]
    if outcomes.gold_scores is not None:
        gold, given = outcomes.gold_scores, np.nan_to_num(outcomes.scores)
    mae, rmse = (
        metrics.mean_absolute_error(gold, given),
        metrics.root_mean_squared_error(gold, given),
    )
    varies = np.ptp(gold) > 0
    return {
        "mae": mae,
        "rmse": rmse,
        "rae": float(mae / np.abs(gold - gold.mean()).mean()) if varies else None,
        "rrse": float(rmse / gold.std()) if varies else None,
    }


def _plain(value: Floats) -> float | None:
    return float(value) if np.isfinite(value) else None
