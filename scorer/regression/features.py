"""N-grams, synsets and frames as TF-IDF, selected by word-score correlation."""

from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import sha256

import numpy as np
import polars as pl
from scipy import sparse

from scorer.dictionary import look_up
from scorer.lexicon.counting import LexiconScorer
from scorer.lexicon.setup import PRESETS
from scorer.regression import tone
from scorer.regression.terms import Floats, TfIdf, grams, idf, signs_as_words, words_of

TERM_GROUPS = {"ngrams": 1.0, "synsets": 0.5, "frames": 0.3}
"""The paper's features, each with the length that its part of a row is given."""
PRIORS = "priors"
"""Ours: what the lexicon scorer and the table of tones make of the text."""

PAPER_SETS = (
    ("ngrams",),
    ("synsets",),
    ("frames",),
    ("synsets", "frames"),
    ("ngrams", "synsets"),
    ("ngrams", "frames"),
    ("ngrams", "synsets", "frames"),
)


@cache
def default_lexicon() -> LexiconScorer:
    return LexiconScorer(PRESETS["default"])


def priors_version() -> str:
    return sha256(default_lexicon().version.encode() + tone.TABLE.read_bytes()).hexdigest()[:4]


def correlations(terms: pl.DataFrame, scores: Floats) -> pl.DataFrame:
    """The mean over messages of (1 if the term is present, else -1) * (score - mean score).

    The deviations sum to zero, so the messages without the term add as much as those with it.
    """
    present = terms.unique(["row", "term"]).sort("term", "row")
    deviations = (scores - scores.mean())[present["row"].to_numpy()]
    return (
        present.with_columns(deviation=deviations)
        .group_by("term", maintain_order=True)
        .agg(correlation=2 * pl.sum("deviation") / len(scores), messages=pl.len())
    )


@dataclass(frozen=True)
class Described:
    """What a batch of texts holds, before any vocabulary is applied."""

    terms: dict[str, pl.DataFrame]
    """By group: `row` and `term`."""
    priors: Floats
    """A row for each text."""

    @classmethod
    def of(cls, texts: pl.Series, groups: tuple[str, ...]) -> "Described":
        priors = np.zeros((len(texts), 0))
        if PRIORS in groups:
            texts = signs_as_words(texts)
            verdicts = default_lexicon().score(texts.to_frame("text"))["score"].to_numpy()
            tones = tone.tone(texts)
            # People score direction more than degree, which a linear model needs spelt out.
            priors = np.column_stack([verdicts / 2, tones, np.tanh(3 * tones)])
        words = words_of(texts)
        return cls({group: _terms(words, group) for group in groups if group != PRIORS}, priors)


def _terms(words: pl.DataFrame, group: str) -> pl.DataFrame:
    if group == "synsets":
        return words.select("row", term=look_up(words["word"], "synset")).drop_nulls()
    if group == "frames":
        frames = words.select("row", term=look_up(words["word"], "frames"))
        return frames.explode("term").drop_nulls()
    return grams(words, 3)


@dataclass(frozen=True)
class Vocabulary:
    table: pl.DataFrame
    """`group`, `term`, `idf` and `correlation`: a row for each column of the matrix."""

    @classmethod
    def fit(cls, described: Described, scores: Floats, keep: int) -> "Vocabulary":
        """Keep the terms of each group that correlate most with the score, either way."""
        tables = [
            correlations(terms, scores)
            .sort(pl.col("correlation").abs().round(12), "term", descending=True)
            .head(keep)
            .with_columns(idf=idf(pl.col("messages"), len(scores)), group=pl.lit(group))
            for group, terms in described.terms.items()
        ]
        return cls(pl.concat(tables).drop("messages"))

    def matrix(self, described: Described) -> sparse.csr_array:
        blocks = [
            TERM_GROUPS[group] * tfidf.matrix(described.terms[group], len(described.priors))
            for group, tfidf in self._groups.items()
        ]
        return sparse.hstack([*blocks, sparse.csr_array(described.priors)], "csr")

    @cached_property
    def _groups(self) -> dict[str, TfIdf]:
        return {part["group"][0]: TfIdf(part) for part in self.table.partition_by("group")}
