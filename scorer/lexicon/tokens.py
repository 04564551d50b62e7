"""A batch's tokens in one flat run, with what depends on their neighbours."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.cleaning import Cleaning
from scorer.dictionary import PARTS_OF_SPEECH, look_up
from scorer.stop_words import word_set
from tickertone_core.settings.lexicon import Negation

NEGATION_WINDOW = 5
_NOUN, _VERB = PARTS_OF_SPEECH.index("noun"), PARTS_OF_SPEECH.index("verb")
_BEFORE_A_VERB = word_set(
    """to i we they he she will would can could may might must shall should cant cannot wont dont
    doesnt didnt not please"""
)
_BEFORE_A_NOUN = word_set("a an the my your our their its his no any every")

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Tokens:
    words: pl.Series
    starts: Positions
    """Where each post's tokens start, and last of all where they end."""

    @classmethod
    def of(cls, texts: pl.Series, cleaning: Cleaning) -> "Tokens":
        lists = cleaning.split(texts)
        lengths = lists.list.len().to_numpy()
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.intp)])
        return cls(lists.filter(lengths > 0).explode(), starts)

    def rows(self, positions: Positions) -> Positions:
        """The post that each of those tokens is in."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))[positions]

    def parts_of_speech(self, positions: Positions, rows: Positions) -> Positions:
        """Indexes into `PARTS_OF_SPEECH`: the word's usual one, unless the word before objects."""
        words = self.words.gather(positions)
        usual = look_up(words, "pos").to_physical().fill_null(_NOUN).to_numpy().astype(np.intp)
        is_open = look_up(words, "noun_or_verb").fill_null(False).to_numpy()
        is_open = is_open & (positions > self.starts[rows]) & ((usual == _NOUN) | (usual == _VERB))
        before = self.words.gather(positions[is_open] - 1)
        cues = [before.is_in(list(cue)).to_numpy() for cue in (_BEFORE_A_VERB, _BEFORE_A_NOUN)]
        usual[is_open] = np.select(cues, [_VERB, _NOUN], usual[is_open])
        return usual


def negated(
    positions: Positions, starts: Positions, negators: Positions, marks: Positions, scope: Negation
) -> NDArray[np.bool_]:
    """Whether a negator reaches each position. `starts` holds the start of each one's post."""

    def last_before(found: Positions) -> Positions:
        return np.concatenate([[-1], found])[np.searchsorted(found, positions)]

    negator = last_before(negators)
    if scope == "window":
        reaches = positions - negator <= NEGATION_WINDOW
    else:
        reaches = negator > last_before(marks)
    return reaches & (negator >= starts) & ~np.isin(positions, negators) & (scope != "off")
