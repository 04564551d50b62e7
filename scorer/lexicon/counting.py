"""The scorer: counts a post's positive and negative words."""

from hashlib import sha256

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.dictionary import PARTS_OF_SPEECH, WordIndex
from scorer.lexicon.catalogue import read_enrichment, read_lexicon
from scorer.lexicon.merge import merge_lexicons
from scorer.lexicon.setup import Setup
from scorer.lexicon.tokens import Positions, Tokens, negated
from scorer.lexicon.weights import Weights
from scorer.stop_words import NEGATORS
from tickertone_core.schemas import LEXICON_MEASURES, Label

VERDICTS_FILE = "verdicts.parquet"
_CHUNK_ROWS = 10_000  # Bounds the memory that a large batch takes.
_LABEL_BY_SIGN = pl.Series("label", ["negative", "neutral", "positive"], Label)


class LexiconScorer:
    name = "lexicon"

    def __init__(
        self, setup: Setup, weights: Weights | None = None, verdicts: pl.DataFrame | None = None
    ) -> None:
        self.setup = setup
        self._cleaning = setup.cleaning
        self._weights = weights or Weights.shipped()
        self._verdicts = verdicts_for(setup) if verdicts is None else verdicts
        self._polarities = self._verdicts["polarity"].to_numpy()
        words = self._verdicts["word"].gather_every(len(PARTS_OF_SPEECH))
        self._index = WordIndex(words)
        self._uncounted = [*self._cleaning.keep_marks, *self._cleaning.stop_words]

        stamp = sha256(words.str.join(" ").item().encode() + self._polarities.tobytes())
        stamp.update(
            f"{setup.negation} {setup.form} {setup.stop_words} {setup.cleaned_as}".encode()
        )
        stamp.update(self._weights.stamp)
        self.version = f"lexicon-1-{stamp.hexdigest()[:8]}"

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        starts = range(0, max(len(posts), 1), _CHUNK_ROWS)
        return pl.concat(self._score(posts.slice(start, _CHUNK_ROWS)) for start in starts)

    def _score(self, posts: pl.DataFrame) -> pl.DataFrame:
        tokens = Tokens.of(posts["text"], self._cleaning)
        uncounted = _positions_of(tokens.words, self._uncounted)
        hits = self._hits(posts, tokens, uncounted)
        rows, polarity = hits["row"].to_numpy(), hits["polarity"].to_numpy()
        weight = self._weights.of(hits["word"])

        def total(values: NDArray[np.generic]) -> NDArray[np.float64]:
            return np.bincount(rows, values.astype(float), len(posts)).astype(float)

        p, n = total(polarity > 0), total(polarity < 0)
        wp, wn = total(weight * (polarity > 0)), total(weight * (polarity < 0))
        skipped = np.diff(np.searchsorted(uncounted, tokens.starts))
        length = np.maximum(np.diff(tokens.starts) - skipped, 1)
        measures = (p - n, p / length, wp - wn, wp / length)
        return pl.DataFrame(
            {
                "label": _LABEL_BY_SIGN.gather(np.sign(p - n).astype(np.intp) + 1),
                # The extra 1 lets more evidence give a stronger score.
                "score": (p - n) / (p + n + 1),
                **dict(zip(LEXICON_MEASURES, measures, strict=True)),
            }
        )

    def explain(self, posts: pl.DataFrame) -> pl.Series:
        """For each post, the words that a lexicon holds, how each counted, and why."""
        tokens = Tokens.of(posts["text"], self._cleaning)
        hits = self._hits(posts, tokens, _positions_of(tokens.words, self._uncounted))
        verdicts = self._verdicts[hits["verdict"]]
        reasons = pl.struct(
            "word",
            polarity=_LABEL_BY_SIGN.gather(hits["polarity"] + 1).cast(pl.String),
            lexicons=verdicts["lexicons"].str.split(", "),
            rule=verdicts["rule"].cast(pl.String),
            pos=verdicts["pos"].cast(pl.String),
            negated="negated",
            weight=pl.Series(self._weights.of(hits["word"])),
        )
        explained = hits.select("row", explanation=reasons).group_by("row").agg("explanation")
        every_row = pl.DataFrame({"row": np.arange(len(posts))})
        joined = every_row.join(explained, "row", "left", maintain_order="left")
        return joined["explanation"].fill_null([])

    def signs(self, posts: pl.DataFrame) -> pl.DataFrame:
        """For learning: each counted token's `row`, `word`, `polarity` and whether `negated`."""
        tokens = Tokens.of(posts["text"], self._cleaning)
        uncounted = _positions_of(tokens.words, self._uncounted)
        positions = np.setdiff1d(np.arange(len(tokens.words)), uncounted, assume_unique=True)
        hits = self._hits(posts, tokens, uncounted)
        polarity = np.zeros(len(tokens.words), np.int8)
        polarity[hits["position"].to_numpy()] = hits["polarity"].to_numpy()
        rows = tokens.rows(positions)
        return pl.DataFrame(
            {
                "row": rows,
                "word": tokens.words.gather(positions),
                "polarity": polarity[positions],
                "negated": self._negated(tokens, positions, rows),
            }
        )

    def _hits(self, posts: pl.DataFrame, tokens: Tokens, uncounted: Positions) -> pl.DataFrame:
        """The tokens that the merged lexicon holds, with their polarity after negation."""
        found = self._find(tokens)
        is_hit = found >= 0
        is_hit[uncounted] = False
        positions = np.flatnonzero(is_hit)
        rows = tokens.rows(positions)
        is_name = self._in_target(posts, rows, found[positions])
        positions, rows = positions[~is_name], rows[~is_name]
        verdicts = found[positions] * len(PARTS_OF_SPEECH) + tokens.parts_of_speech(positions, rows)
        is_negated = self._negated(tokens, positions, rows)
        polarity = self._polarities[verdicts]
        return pl.DataFrame(
            {
                "position": positions,
                "row": rows,
                "word": tokens.words.gather(positions),
                "verdict": verdicts,
                "negated": is_negated,
                "polarity": np.where(is_negated, -polarity, polarity),
            }
        )

    def _find(self, tokens: Tokens) -> Positions:
        return self._index.find(self._cleaning.reduce(tokens.words))

    def _in_target(
        self, posts: pl.DataFrame, rows: Positions, entries: Positions
    ) -> NDArray[np.bool_]:
        """A bank called Trust or Fidelity earns no praise by being named."""
        if "target" not in posts or posts["target"].null_count() == len(posts):
            return np.zeros(len(rows), bool)
        names = Tokens.of(posts["target"], self._cleaning)
        found = self._find(names)
        listed = np.flatnonzero(found >= 0)
        return np.isin(entries * len(posts) + rows, found[listed] * len(posts) + names.rows(listed))

    def _negated(self, tokens: Tokens, positions: Positions, rows: Positions) -> NDArray[np.bool_]:
        negators = _positions_of(tokens.words, list(NEGATORS))
        marks = _positions_of(tokens.words, list(self._cleaning.keep_marks))
        return negated(positions, tokens.starts[rows], negators, marks, self.setup.negation)


def verdicts_for(setup: Setup) -> pl.DataFrame:
    """Read and merge the set-up's lists, with their words in the form that tokens will have."""

    def reduced(entries: pl.DataFrame) -> pl.DataFrame:
        return entries.with_columns(word=setup.cleaning.reduce(entries["word"]))

    return merge_lexicons(
        {name: reduced(read_lexicon(name, setup.files, setup.threshold)) for name in setup.lists},
        setup.merge,
        {name: reduced(read_enrichment(name)) for name in setup.enrichment},
    )


def _positions_of(words: pl.Series, wanted: list[str]) -> Positions:
    if not wanted:
        return np.empty(0, np.intp)
    return words.is_in(wanted).arg_true().to_numpy().astype(np.intp)
