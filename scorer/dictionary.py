"""Each English word's usual part of speech, lemma, synset and frames, with nothing to download.

`python -m scorer.lexicon.compile` builds the table from WordNet, FrameNet and TextBlob's tagger.
"""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

FOLDER = Path(__file__).parent / "weights" / "lexicon"
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb", "other")
PartOfSpeech = pl.Enum(PARTS_OF_SPEECH)


class WordIndex:
    """Finds words in a fixed list, by their 64-bit hashes.

    A join or an Enum would do, but both pay for the whole list again on every batch.
    """

    def __init__(self, words: pl.Series) -> None:
        hashes = words.hash().to_numpy()
        order = hashes.argsort()
        self._positions = np.append(order, -1)
        self._hashes = np.append(hashes[order], np.uint64(2**64 - 1))
        bits = len(words).bit_length() + 2
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount((hashes >> self._shift).view(np.int64), minlength=2**bits)
        self._bucket_starts = sizes.cumsum() - sizes

    def find(self, words: pl.Series) -> NDArray[np.intp]:
        """Each word's position in the list, or -1."""
        hashes = words.hash().to_numpy()
        slots = self._bucket_starts[(hashes >> self._shift).view(np.int64)]
        behind = np.flatnonzero(self._hashes[slots] < hashes)
        while len(behind):
            slots[behind] += 1
            behind = behind[self._hashes[slots[behind]] < hashes[behind]]
        return np.where(self._hashes[slots] == hashes, self._positions[slots], -1)


def look_up(words: pl.Series, column: str) -> pl.Series:
    """`pos`, `noun_or_verb`, `lemma`, `synset` or `frames` for each word; null where unknown."""
    return _column(column).gather(_index().find(words))


@cache
def _index() -> WordIndex:
    return WordIndex(_column("word").head(-1))


@cache
def _column(name: str) -> pl.Series:
    """With a null at the end, where position -1 finds it."""
    values = pl.read_parquet(FOLDER / "dictionary.parquet", columns=[name], glob=False).to_series()
    return values.extend_constant(None, 1).rechunk()
