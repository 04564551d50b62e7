"""The trained scorer: how it is fitted, what it reads of a post, and its files."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from scorer.model_folder import opened, write_manifest
from scorer.regression import learners
from scorer.regression.features import PRIORS, TERM_GROUPS, Described, Vocabulary, priors_version
from scorer.regression.spans import SPAN_JOINT, SpanFinder
from tickertone_core.errors import UserError
from tickertone_core.schemas import Label

Reads = Literal["text", "spans", "found"]
NEUTRAL_WITHIN = 0.05
_FILES = _TERMS, _CUES, _ARRAYS = "terms.parquet", "span_cues.parquet", "learner.npz"
_FOUND_SHARE = 0.5
_KEPT = {"svr": 20_000, "forest": 1_000}
"""A forest gains nothing from rare terms, and grows slowly among them."""


@dataclass(frozen=True)
class Recipe:
    features: tuple[str, ...] = (*TERM_GROUPS, PRIORS)
    learner: learners.Learner = "svr"
    reads: Reads = "found"
    """`text` and `spans` are the paper's two runs. `found` learns from both, and finds spans."""
    keep: int | None = None
    """The most terms of each group that selection keeps. None suits the learner."""

    def __post_init__(self) -> None:
        terms = set(self.features) - {PRIORS}
        if not terms or not terms <= TERM_GROUPS.keys():
            raise UserError(
                f"No feature set '{'+'.join(self.features)}'. Join any of ngrams, synsets and "
                "frames with +, and add priors if you like."
            )


class RegressionScorer:
    name = "regression"
    version = "unsaved"

    def __init__(
        self, recipe: Recipe, vocabulary: Vocabulary, finder: SpanFinder, arrays: learners.Arrays
    ) -> None:
        self.recipe = recipe
        self._vocabulary = vocabulary
        self._finder = finder
        self._arrays = arrays

    @classmethod
    def fit(cls, rows: pl.DataFrame, recipe: Recipe) -> "RegressionScorer":
        finder = SpanFinder.fit(rows if recipe.reads == "found" else rows.clear())
        whole = rows.drop("spans")
        examples = {
            "text": [whole],
            "spans": [rows],
            "found": [whole, rows.filter(pl.col("spans").list.len() > 0)],
        }[recipe.reads]
        posts = pl.concat(examples, how="diagonal")
        scores = posts["score"].to_numpy()
        described = Described.of(_to_read(posts), recipe.features)
        vocabulary = Vocabulary.fit(described, scores, recipe.keep or _KEPT[recipe.learner])
        if vocabulary.table.is_empty():
            raise UserError("Cleaning leaves no word of these texts to learn from.")
        scorer = cls(recipe, vocabulary, finder, {})
        scorer._arrays = learners.fit(recipe.learner, scorer._features(posts), scores)
        return scorer

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A row that has `spans` is read from those alone. One with nothing known scores 0."""
        features = self._features(posts)
        scores = learners.predict(self._arrays, features).clip(-1, 1).round(4)
        scores = np.where(np.diff(features.indptr) > 0, scores, 0) + 0.0
        labels = np.select(
            [scores >= NEUTRAL_WITHIN, scores <= -NEUTRAL_WITHIN],
            ["positive", "negative"],
            "neutral",
        )
        return pl.DataFrame({"label": pl.Series(labels).cast(Label), "score": scores})

    def explain(self, posts: pl.DataFrame) -> pl.Series:
        """The spans found in each post."""
        spans = self._finder.find(_with_target(posts)).str.split(SPAN_JOINT).alias("explanation")
        span = pl.element().str.strip_chars()
        return spans.list.filter(span != "").list.eval(pl.struct(span=span))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._vocabulary.table.write_parquet(folder / _TERMS)
        self._finder.table.write_parquet(folder / _CUES)
        np.savez_compressed(folder / _ARRAYS, allow_pickle=False, **self._arrays)
        write_manifest(folder, "regression", list(_FILES), recipe=asdict(self.recipe))

    @classmethod
    def load(cls, folder: Path) -> "RegressionScorer":
        with opened(folder) as manifest, np.load(folder / _ARRAYS, allow_pickle=False) as arrays:
            scorer = cls(
                Recipe(**manifest["recipe"]),
                Vocabulary(pl.read_parquet(folder / _TERMS, glob=False)),
                SpanFinder(pl.read_parquet(folder / _CUES, glob=False)),
                dict(arrays),
            )
            scorer.version = f"{manifest['version']}-{priors_version()}"
            return scorer

    def _features(self, posts: pl.DataFrame) -> sparse.csr_array:
        texts = _to_read(posts)
        features = self._matrix(texts)
        if self.recipe.reads == "found":
            found = self._finder.find(_with_target(posts))
            found = texts.zip_with(_has_spans(posts), found)
            features = (1 - _FOUND_SHARE) * features + _FOUND_SHARE * self._matrix(found)
        features.sort_indices()  # The order of a sum must not depend on the batch.
        return features

    def _matrix(self, texts: pl.Series) -> sparse.csr_array:
        return self._vocabulary.matrix(Described.of(texts, self.recipe.features))


def _with_target(posts: pl.DataFrame) -> pl.DataFrame:
    return posts if "target" in posts else posts.with_columns(target=pl.lit(None, pl.String))


def _has_spans(posts: pl.DataFrame) -> pl.Series:
    if "spans" not in posts:
        return pl.repeat(False, len(posts), eager=True)
    return (posts["spans"].list.len() > 0).fill_null(False)


def _to_read(posts: pl.DataFrame) -> pl.Series:
    if "spans" not in posts:
        return posts["text"]
    return posts["spans"].list.join(SPAN_JOINT).zip_with(_has_spans(posts), posts["text"])
