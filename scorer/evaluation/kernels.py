"""The `svm` method with each of its paper's kernels. These are for comparison and never saved."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import SVC

from scorer.labelled import require_two_classes
from scorer.linear import verdicts
from scorer.svm import gram_counts
from tickertone_core.errors import UserError
from tickertone_core.schemas import LABELS

KERNELS: dict[str, dict[str, str | int]] = {
    "linear": {"kernel": "linear"},
    "polynomial": {"kernel": "poly", "degree": 3, "gamma": 1, "coef0": 1},
    "rbf": {"kernel": "rbf", "gamma": 1},
}
_POSITIVE, _NEGATIVE, _NEUTRAL = map(LABELS.index, ("positive", "negative", "neutral"))


class KernelSvm:
    """LIBSVM, as in the paper, on the TF-IDF of single stems."""

    name = "svm"
    version = "unsaved"

    def __init__(self, rows: pl.DataFrame, kernel: str, sample: int, seed: int) -> None:
        rows = rows.filter(pl.col("label").is_in(["positive", "negative"]))
        require_two_classes(rows, "the positive and negative training rows")
        rows = rows.filter(pl.int_range(pl.len()).shuffle(seed).over("label") < sample // 2)
        counts = gram_counts(rows["text"], 1)
        self._columns = np.unique(counts.indices)
        if not len(self._columns):
            raise UserError("Cleaning leaves no word of these texts to learn from.")
        self._tfidf = TfidfTransformer().fit(counts[:, self._columns])
        self._svm = SVC(**KERNELS[kernel], cache_size=500)
        self._svm.fit(self._features(counts), rows["label"] == "positive")

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        counts = gram_counts(posts["text"], 1)
        has_words = np.diff(counts.indptr) > 0
        margins = self._svm.decision_function(self._features(counts))
        labels = np.select([~has_words, margins > 0], [_NEUTRAL, _POSITIVE], _NEGATIVE)
        return verdicts(labels, np.tanh(margins) * has_words)

    def _features(self, counts: csr_array) -> csr_array:
        return self._tfidf.transform(counts[:, self._columns])
