"""The `svm` scorer, after Onwuegbuche et al.: positive or negative, for the whole post."""

import zlib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from scorer.cleaning import ONWUEGBUCHE
from scorer.linear import Floats, LinearModel, column_of, count_matrix, mix, verdicts
from scorer.model_folder import BUILT_IN, opened
from tickertone_core.schemas import LABELS
from tickertone_core.settings import Settings

BITS = 22
MARGIN, IDF = 0, 1
"""The columns of the weights. The first has the second multiplied in."""

_POSITIVE, _NEGATIVE, _NEUTRAL = map(LABELS.index, ("positive", "negative", "neutral"))


class SvmScorer:
    name = "svm"

    def __init__(self, folder: Path) -> None:
        with opened(folder) as manifest:
            self.version: str = manifest["version"]
            self._longest_gram: int = manifest["longest_gram"]
            self._is_bayes = manifest["learner"] == "bayes"
            self._model = LinearModel.load(folder)

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        counts = gram_counts(posts["text"], self._longest_gram)
        scales = np.ones(len(posts), np.float32)
        if not self._is_bayes:
            scales = unit_scales(counts, self._model.weights[:, IDF])
        margins = self._model.margins(counts, scales)[:, MARGIN]
        # The paper leaves a post unclassified when cleaning leaves nothing of it.
        empty = np.diff(counts.indptr) == 0
        labels = np.where(empty, _NEUTRAL, np.where(margins > 0, _POSITIVE, _NEGATIVE))
        return verdicts(labels, np.where(empty, 0, np.tanh(margins)))


def load(folder: Path | None, settings: Settings) -> SvmScorer:
    return SvmScorer(folder or BUILT_IN / "svm")


def gram_counts(texts: pl.Series, longest: int) -> csr_array:
    """How often each run of one to `longest` stems occurs in each text."""
    lists = ONWUEGBUCHE.words(texts.cast(pl.String))
    lengths = lists.list.len().to_numpy().astype(np.int64)
    stems = lists.explode().drop_nulls()
    distinct = stems.unique()
    codes = np.array([zlib.crc32(stem.encode()) for stem in distinct], np.uint64)
    gram = words = mix(codes)[stems.cast(pl.Enum(distinct)).to_physical().to_numpy()]
    starts = np.concatenate([[0], lengths.cumsum()])
    place = np.arange(len(words)) - np.repeat(starts[:-1], lengths)

    columns = np.empty((len(words), longest), np.int32)
    for size in range(longest):
        columns[:, size] = column_of(gram, BITS)
        gram = mix(np.roll(gram, 1)) + words
    counts = count_matrix(columns, starts, BITS)
    counts.data[(place[:, None] < np.arange(longest)).ravel()] = 0  # These began in another text.
    counts.eliminate_zeros()
    counts.sum_duplicates()
    return counts


def unit_scales(counts: csr_array, idf: Floats) -> Floats:
    """What brings each row's TF-IDF vector to length one."""
    squares = csr_array(
        ((counts.data * idf[counts.indices]) ** 2, counts.indices, counts.indptr), counts.shape
    )
    scales: Floats = 1 / np.sqrt(squares.sum(axis=1)).clip(1e-6)
    return scales
