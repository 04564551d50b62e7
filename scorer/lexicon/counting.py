"""The scorer: counts a post's positive and negative words."""

from hashlib import sha256

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.dictionary import PARTS_OF_SPEECH, WordIndex
from scorer.lexicon.catalogue import read_enrichment, read_lexicon
from scorer.lexicon.merge import merge_lexicons
from scorer.lexicon.setup import Setup
from scorer.lexicon.tokens import Flags, Positions, Tokens
from scorer.lexicon.weights import Weights
from tickertone_core.schemas import LEXICON_MEASURES, Label

VERDICTS_FILE = "verdicts.parquet"
_CHUNK_ROWS = 20_000  # Bounds the memory that a large batch takes.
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
        words = self._verdicts["word"].gather_every(len(PARTS_OF_SPEECH))
        self._index = WordIndex(words)
        self._polarities = self._verdicts["polarity"].to_numpy().reshape(-1, len(PARTS_OF_SPEECH))
        self._is_disputed = (self._polarities != self._polarities[:, :1]).any(axis=1)

        choices = f"{setup.negation} {setup.form} {setup.stop_words} {setup.cleaned_as}"
        stamp = sha256(f"{choices} {words.str.join(' ').item()}".encode())
        stamp.update(self._polarities.tobytes() + self._weights.stamp)
        self.version = stamp.hexdigest()[:10]

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        starts = range(0, max(len(posts), 1), _CHUNK_ROWS)
        return pl.concat(self._score(posts.slice(start, _CHUNK_ROWS)) for start in starts)

    def explain(self, posts: pl.DataFrame) -> pl.Series:
        """For each post, the words that a lexicon holds, how each counted, and why."""
        hits = self._hits(posts, Tokens.of(posts["text"], self._cleaning), tag_all=True)
        verdicts = self._verdicts[hits["entry"] * len(PARTS_OF_SPEECH) + hits["pos"]]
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
        positions = np.delete(np.arange(len(tokens.words)), tokens.uncounted)
        hits = self._hits(posts, tokens)
        polarity = np.zeros(len(tokens.words), np.int8)
        polarity[hits["position"].to_numpy()] = hits["polarity"].to_numpy()
        return pl.DataFrame(
            {
                "row": tokens.rows(positions),
                "word": tokens.words.gather(positions),
                "polarity": polarity[positions],
                "negated": tokens.negated(positions, self.setup.negation),
            }
        )

    def _score(self, posts: pl.DataFrame) -> pl.DataFrame:
        tokens = Tokens.of(posts["text"], self._cleaning)
        hits = self._hits(posts, tokens).filter(pl.col("polarity") != 0)
        rows, is_positive = hits["row"].to_numpy(), hits["polarity"].to_numpy() > 0
        weight = self._weights.of(hits["word"])

        def total(values: NDArray[np.generic]) -> NDArray[np.float64]:
            return np.bincount(rows, values.astype(float), len(posts)).astype(float)

        p, n = total(is_positive), total(~is_positive)
        wp, wn = total(weight * is_positive), total(weight * ~is_positive)
        length = np.maximum(np.diff(tokens.starts) - tokens.count(tokens.uncounted), 1)
        measures = (p - n, p / length, (wp - wn).round(4) + 0.0, wp / length)
        return pl.DataFrame(
            {
                "label": _LABEL_BY_SIGN.gather(np.sign(p - n).astype(np.intp) + 1),
                # The extra 1 lets more evidence give a stronger score.
                "score": (p - n) / (p + n + 1),
                **dict(zip(LEXICON_MEASURES, measures, strict=True)),
            }
        )

    def _hits(self, posts: pl.DataFrame, tokens: Tokens, *, tag_all: bool = False) -> pl.DataFrame:
        """The tokens that the merged lexicon holds, with their polarity after negation."""
        found = self._find(tokens)
        found[tokens.uncounted] = -1
        positions = np.flatnonzero(found >= 0)
        rows = tokens.rows(positions)
        is_free = ~self._in_target(posts, rows, found[positions])
        positions, rows = positions[is_free], rows[is_free]
        entries, pos = found[positions], np.zeros(len(positions), np.intp)
        if (tagged := self._is_disputed[entries] | tag_all).any():
            pos[tagged] = tokens.parts_of_speech(positions[tagged], rows[tagged])
        polarity = self._polarities[entries, pos]
        is_negated = tokens.negated(positions, self.setup.negation)
        return pl.DataFrame(
            {
                "position": positions,
                "row": rows,
                "word": tokens.words.gather(positions),
                "entry": entries,
                "pos": pos,
                "negated": is_negated,
                "polarity": np.where(is_negated, -polarity, polarity),
            }
        )

    def _find(self, tokens: Tokens) -> Positions:
        return self._index.find(self._cleaning.reduce(tokens.words))

    def _in_target(self, posts: pl.DataFrame, rows: Positions, entries: Positions) -> Flags:
        """A bank called Trust or Fidelity earns no praise by being named."""
        if "target" not in posts or posts["target"].null_count() == len(posts):
            return np.zeros(len(rows), bool)
        targets = posts["target"].unique()
        names = Tokens.of(targets, self._cleaning)
        found = self._find(names)
        listed = np.flatnonzero(found >= 0)
        row_targets = WordIndex(targets).find(posts["target"])
        named = found[listed] * len(targets) + names.rows(listed)
        return np.isin(entries * len(targets) + row_targets[rows], named)


def verdicts_for(setup: Setup) -> pl.DataFrame:
    """Read and merge the set-up's lists, with their words in the form that tokens will have."""

    def reduced(entries: pl.DataFrame) -> pl.DataFrame:
        return entries.with_columns(word=setup.cleaning.reduce(entries["word"]))

    return merge_lexicons(
        {name: reduced(read_lexicon(name, setup.files, setup.threshold)) for name in setup.lists},
        setup.merge,
        {name: reduced(read_enrichment(name)) for name in setup.enrichment},
    )
