"""From texts to lemmas, n-grams and rows of TF-IDF."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from scorer.cleaning import Cleaning
from scorer.dictionary import WordIndex, look_up
from scorer.stop_words import ENGLISH

Floats = NDArray[np.float64]

_PAPER_CLEANING = Cleaning(stop_words=ENGLISH - {"up", "down"})


def words_of(texts: pl.Series, cleaning: Cleaning = _PAPER_CLEANING) -> pl.DataFrame:
    """`row`, `word` and `lemma` for each word, in order."""
    lists = cleaning.words(texts).to_frame("word").with_row_index("row")
    words = lists.explode("word").drop_nulls()
    return words.with_columns(lemma=look_up(words["word"], "lemma").fill_null(words["word"]))


def grams(words: pl.DataFrame, longest: int) -> pl.DataFrame:
    """`row` and `term` for each run of one to `longest` lemmas."""
    runs = (
        words.select(
            "row",
            term=pl.when(pl.col("row") == pl.col("row").shift(1 - size)).then(
                pl.concat_str((pl.col("lemma").shift(-i) for i in range(size)), separator=" ")
            ),
        )
        for size in range(1, longest + 1)
    )
    return pl.concat(runs).drop_nulls()


def signs_as_words(texts: pl.Series) -> pl.Series:
    """Cleaning drops numbers, and `+3%` or `-$.35` is often all that a post says."""
    signed = r"(^|[\s(]){}\$?\.?\d"
    rises = texts.str.replace_all(signed.format(r"\+"), "$1 up ")
    return rises.str.replace_all(signed.format("-"), "$1 down ")


def idf(messages: pl.Expr, total: int) -> pl.Expr:
    return ((1 + total) / (1 + messages)).log() + 1


class TfIdf:
    def __init__(self, table: pl.DataFrame) -> None:
        """From `term` and `idf`, a row for each column of the matrix."""
        self._index = WordIndex(table["term"])
        self._idf = table["idf"].cast(pl.Float64).to_numpy()

    def matrix(self, terms: pl.DataFrame, height: int) -> sparse.csr_array:
        """Each row has length one, or zero if none of its terms is known."""
        found = self._index.find(terms["term"])
        rows, columns = terms["row"].to_numpy()[found >= 0], found[found >= 0]
        matrix = sparse.csr_array((self._idf[columns], (rows, columns)), (height, len(self._idf)))
        lengths = np.sqrt(matrix.power(2).sum(axis=1))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return matrix
