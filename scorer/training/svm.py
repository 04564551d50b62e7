"""Trains the `svm` scorer, or naive Bayes in its place, on positive and negative texts."""

from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from scorer.labelled import read_labelled, require_two_classes
from scorer.linear import WEIGHTS_FILE, LinearModel
from scorer.model_folder import write_manifest
from scorer.svm import BITS, IDF, MARGIN, gram_counts

Learner = Literal["svm", "bayes"]

_LONGEST_GRAM = {"svm": 2, "bayes": 3}
_CHUNK_ROWS = 200_000
_ROWS_A_SIGHTING = 400_000
"""A feature must be seen once, and once more for each this many rows, to earn a weight."""


def train(path: Path, out: Path, learner: Learner, sample: int | None, seed: int) -> int:
    """Write the model to `out`, and return the number of rows that it learnt from."""
    rows = read_labelled(path).select("text", "label")
    rows = rows.filter(pl.col("label").is_in(["positive", "negative"]))
    require_two_classes(rows, path)
    if sample is not None:
        place = pl.int_range(pl.len()).shuffle(seed).over("label")
        rows = rows.filter(place < sample // 2)
    longest = _LONGEST_GRAM[learner]
    counts = vstack([gram_counts(part["text"], longest) for part in rows.iter_slices(_CHUNK_ROWS)])
    require_two_classes(rows.filter(np.diff(counts.indptr) > 0), path)
    is_positive = (rows["label"] == "positive").to_numpy()

    sightings = np.bincount(counts.indices, minlength=1 << BITS)
    kept = np.flatnonzero(sightings > len(rows) // _ROWS_A_SIGHTING)
    counts = csr_array(counts)[:, kept]
    weights = np.zeros((1 << BITS, 2), np.float32)
    if learner == "svm":
        tfidf = TfidfTransformer()
        svm = LinearSVC(C=0.1, dual=True, tol=0.01, random_state=seed)
        svm.fit(tfidf.fit_transform(counts), is_positive)
        weights[kept, MARGIN], weights[kept, IDF] = svm.coef_[0] * tfidf.idf_, tfidf.idf_
        bias = svm.intercept_[0]
    else:
        # With half the log odds as the margin, the score is 2 * P(positive) - 1.
        bayes = MultinomialNB().fit(counts, is_positive)
        weights[kept, MARGIN] = np.diff(bayes.feature_log_prob_, axis=0)[0] / 2
        bias = np.diff(bayes.class_log_prior_)[0] / 2

    out.mkdir(parents=True, exist_ok=True)
    LinearModel(weights, np.array([bias, 0], np.float32)).save(out)
    write_manifest(
        out, "svm", [WEIGHTS_FILE], learner=learner, longest_gram=longest, rows=len(rows)
    )
    return len(rows)
