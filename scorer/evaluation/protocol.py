"""Runs each candidate on a labelled file: as it stands, after training, or fold by fold."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold

from scorer.base import Scorer
from scorer.evaluation.candidates import Candidate, Fixed
from scorer.evaluation.metrics import Outcomes, bootstrap_intervals, by_fold, measure
from scorer.labelled import require_two_classes
from scorer.regression.spans import SPAN_JOINT
from tickertone_core.errors import UserError

log = logging.getLogger(__name__)

_BATCH_ROWS = 10_000


@dataclass(frozen=True)
class Protocol:
    classes: int = 3
    """2 keeps the positive and negative rows; 3 counts noise as neutral; 4 keeps noise apart."""
    without_noise: bool = False
    training: pl.DataFrame | None = None
    folds: int | None = None
    grouped: bool = True
    resamples: int = 1000
    seed: int = 0

    def describe(self) -> str:
        rows = {2: "positive and negative rows", 3: "noise counts as neutral", 4: "four classes"}
        folds = f"; {self.folds} folds {'grouped by message' if self.grouped else 'at random'}"
        noise = "; noise rows left out" if self.without_noise else ""
        return rows[self.classes] + noise + (folds if self.folds else "")


def run(
    rows: pl.DataFrame, path: Path, candidates: list[Candidate], protocol: Protocol
) -> list[dict[str, Any]]:
    if protocol.without_noise:
        rows = rows.filter(pl.col("label") != "noise")
    if protocol.classes == 2:
        rows = rows.filter(pl.col("label").is_in(["positive", "negative"]))
    require_two_classes(_folded(rows, protocol), path)
    if 0 < (unscored := rows["score"].null_count()) < len(rows):
        log.warning("%s: %d rows have no `score`, so only labels are compared.", path, unscored)
    folds = fold_rows(rows, protocol)
    results = []
    for number, candidate in enumerate(candidates, 1):
        if len(candidates) > 1:
            log.info("%d of %d: %s", number, len(candidates), candidate.name)
        answers, version = _answers(rows, candidate, protocol, folds)
        outcomes = Outcomes.of(*(_folded(frame, protocol) for frame in (rows, answers)))
        result = {"scorer": candidate.name, "version": version, "protocol": protocol.describe()}
        figures = measure(outcomes)
        if protocol.resamples:
            figures["intervals"] = bootstrap_intervals(outcomes, protocol.resamples, protocol.seed)
        if folds:
            figures["folds"] = by_fold(outcomes, folds)
        results.append(result | figures)
    return results


def fold_rows(rows: pl.DataFrame, protocol: Protocol) -> list[NDArray[np.intp]]:
    """Each fold's test rows. Grouped, a message that repeats for each target stays in one."""
    if not protocol.folds:
        return []
    groups = rows["text"].rank("dense").to_numpy() if protocol.grouped else None
    available = rows["text"].n_unique() if protocol.grouped else len(rows)
    if available < protocol.folds:
        raise UserError(f"{available} messages cannot make {protocol.folds} folds. Ask for fewer.")
    splitter = GroupKFold if protocol.grouped else KFold
    splits = splitter(protocol.folds, shuffle=True, random_state=protocol.seed)
    return [test for _, test in splits.split(np.empty(len(rows)), groups=groups)]


def _answers(
    rows: pl.DataFrame, candidate: Candidate, protocol: Protocol, folds: list[NDArray[np.intp]]
) -> tuple[pl.DataFrame, str | None]:
    posts = _posts(rows, candidate.reads_spans)
    if isinstance(candidate, Fixed):
        scorer = candidate.load()
        return _score(scorer, posts), scorer.version
    if protocol.training is not None:
        return _score(candidate.fit(protocol.training), posts), None
    parts = [
        _score(candidate.fit(rows[np.delete(np.arange(len(rows)), test)]), posts[test])
        for test in folds
    ]
    return pl.concat(parts)[np.concatenate(folds).argsort()], None


def _posts(rows: pl.DataFrame, reads_spans: bool) -> pl.DataFrame:
    """All that a scorer is shown."""
    if not reads_spans:
        return rows.select("text", "target")
    spans = pl.col("spans").list.join(SPAN_JOINT).replace("", None)
    return rows.select(pl.coalesce(spans, "text").alias("text"), "target", "spans")


def _score(scorer: Scorer, posts: pl.DataFrame) -> pl.DataFrame:
    batches = posts.iter_slices(_BATCH_ROWS)
    return pl.concat(scorer.score(batch).select("label", "score") for batch in batches)


def _folded(frame: pl.DataFrame, protocol: Protocol) -> pl.DataFrame:
    if protocol.classes == 4:
        return frame
    return frame.with_columns(pl.col("label").cast(pl.String).replace("noise", "neutral"))
