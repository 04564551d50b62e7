"""The `fast` scorer: a linear model of words and word pairs, read toward the target."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from scorer.linear import (
    Floats,
    Hashes,
    LinearModel,
    column_of,
    count_matrix,
    mix,
    verdicts_from_logits,
)
from scorer.model_folder import BUILT_IN, opened
from scorer.targets import GENRES, LONG_TEXT, TARGET, by_genre, focus, kinds_of, mask_target
from scorer.tokens import Tokens, tokenise, word
from tickertone_core.schemas import LABELS
from tickertone_core.settings import Settings

BITS = 20
_CHUNK_ROWS = 4096  # Keeps the arrays of one pass in the processor's cache.
_TARGET, _USER, _TICKER, _LINK = word(TARGET), word("@"), word("$a"), word("http")
_STEM_BYTES = np.uint64(256**4 - 1)
_LONGEST_NAME = 8
_NEAR = 3
_NONE, _NEWS = map(GENRES.index, ("none", "news"))
_NOTHING_SAID = np.array([20 * (label == "neutral") for label in LABELS], np.float32)
_SALTS = mix(np.arange(1, 32, dtype=np.uint64))
# A word such as "cuts" means more in news. Handles and names share one context.
_CONTEXTS = _SALTS[[{"handle": 1, "name": 1, "cashtag": 2, "news": 7}.get(g, 0) for g in GENRES]]


class FastScorer:
    name = "fast"

    def __init__(self, folder: Path) -> None:
        with opened(folder) as manifest:
            self.version: str = manifest["version"]
            self._model = LinearModel.load(folder)
            self._biases = by_genre(manifest["biases"])
            # The empty pattern finds chatter everywhere, as a model trained without one expects.
            self._chatter: str = manifest.get("chatter", "")

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        return verdicts_from_logits(self.read(posts)[0])

    def read(self, posts: pl.DataFrame) -> tuple[Floats, NDArray[np.int32]]:
        """Each row's logits, and its index into `GENRES`."""
        posts = focused(posts)
        logits = np.empty((len(posts), len(LABELS)), np.float32)
        genres = np.empty(len(posts), np.int32)
        for start in range(0, len(posts), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            matrix, scales, genres[rows] = features(posts[rows], self._chatter)
            margins = self._model.margins(matrix, scales) + self._biases[genres[rows]]
            margins[np.diff(matrix.indptr) == 0] = _NOTHING_SAID
            logits[rows] = margins
        return logits, genres


def load(folder: Path | None, settings: Settings) -> FastScorer:
    return FastScorer(folder or BUILT_IN / "fast")


def focused(posts: pl.DataFrame) -> pl.DataFrame:
    """Texts and targets without nulls, and each long text cut to the part about its target."""
    posts = posts.select(pl.col("text", "target").cast(pl.String).fill_null(""))
    texts = posts["text"]
    long = (texts.str.len_bytes() > LONG_TEXT).arg_true()
    if long.is_empty():
        return posts
    return posts.with_columns(texts.clone().scatter(long, focus(mask_target(posts[long]))))


def features(posts: pl.DataFrame, chatter: str) -> tuple[csr_array, Floats, NDArray[np.int32]]:
    """Feature counts, the scale that evens out each row's length, and each row's genre.

    `chatter` is a pattern that headlines do not match.
    """
    tokens = tokenise(posts["text"])
    counts = np.diff(tokens.starts)
    words = _masked(tokens, posts["target"])

    hashes = mix(words)
    previous = np.roll(hashes, 1)
    previous[tokens.starts[:-1][counts > 0]] = _SALTS[3]
    genres = _genres(posts, words, tokens.starts, chatter)
    in_context = hashes + np.repeat(_CONTEXTS[genres], counts)
    near = _near_target(words, tokens.starts)
    in_context[near] += _SALTS[4]
    groups = (
        hashes,
        mix(words & _STEM_BYTES) + _SALTS[5],
        previous * _SALTS[6] + mix(hashes),
        in_context,
        previous * _SALTS[8] + mix(in_context),
    )
    columns = np.empty((len(words), len(groups)), np.int32)
    for index, group in enumerate(groups):
        columns[:, index] = column_of(group, BITS)
    scales = (1 / np.sqrt(counts + 2)).astype(np.float32)
    return count_matrix(columns, tokens.starts, BITS), scales, genres


def _genres(
    posts: pl.DataFrame, words: Hashes, starts: NDArray[np.int64], chatter: str
) -> NDArray[np.int32]:
    genres = kinds_of(posts).copy()
    news = np.flatnonzero((words == _TICKER) | (words == _LINK))
    news = starts.searchsorted(news, side="right") - 1
    genres[news[genres[news] == _NONE]] = _NEWS
    rest = np.flatnonzero(genres == _NONE)
    genres[rest[~posts["text"].gather(rest).str.contains(chatter).to_numpy()]] = _NEWS
    return genres


def _masked(tokens: Tokens, targets: pl.Series) -> Hashes:
    """The words, with one stand-in for the target, one for handles and one for cashtags."""
    words = tokens.words.copy()
    first, second = words.view(np.uint8)[0::8], words.view(np.uint8)[1::8]
    words[np.flatnonzero(first == ord("@"))] = _USER
    words[np.flatnonzero((first == ord("$")) & (second >= ord("a")))] = _TICKER
    names = tokenise(targets)
    if len(names.words) == 0:
        return words

    sizes = np.diff(names.starts).clip(max=_LONGEST_NAME)
    openers = np.where(sizes > 0, names.words.take(names.starts[:-1], mode="clip"), 0)
    places = np.flatnonzero(tokens.words == np.repeat(openers, np.diff(tokens.starts)))
    rows = tokens.starts.searchsorted(places, side="right") - 1
    whole = places + sizes[rows] <= tokens.starts[rows + 1]
    for step in range(sizes.max()):
        here = (places + step).clip(max=len(words) - 1)
        there = (names.starts[rows] + step).clip(max=len(names.words) - 1)
        same = (tokens.words[here] == names.words[there]) & (
            tokens.lengths[here] == names.lengths[there]
        )
        whole &= same | (step >= sizes[rows])
    for step in range(sizes.max()):
        words[places[whole & (step < sizes[rows])] + step] = _TARGET
    return words


def _near_target(words: Hashes, starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The places of the few words that follow a mention of the target."""
    mentions = np.flatnonzero(words == _TARGET)
    ends = starts[starts.searchsorted(mentions, side="right")]
    places = mentions[:, None] + np.arange(1, _NEAR + 1)
    return places[places < ends[:, None]]
