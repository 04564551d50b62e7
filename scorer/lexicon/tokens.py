"""A batch's tokens in one flat run, with what depends on their neighbours."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.cleaning import Cleaning
from scorer.dictionary import PARTS_OF_SPEECH, look_up
from scorer.stop_words import NEGATORS, word_set
from tickertone_core.settings.lexicon import Negation

NEGATION_WINDOW = 5
_NOUN, _VERB = PARTS_OF_SPEECH.index("noun"), PARTS_OF_SPEECH.index("verb")
_BEFORE_A_VERB = word_set(
    """to i we they he she will would can could may might must shall should cant cannot wont dont
    doesnt didnt not please"""
)
_BEFORE_A_NOUN = word_set("a an the my your our their its his no any every")

Positions = NDArray[np.intp]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Tokens:
    words: pl.Series
    starts: Positions
    """Where each post's tokens start, and last of all where they end."""
    negators: Positions
    marks: Positions
    uncounted: Positions
    """The marks and the stop words."""

    @classmethod
    def of(cls, texts: pl.Series, cleaning: Cleaning) -> "Tokens":
        lists = cleaning.split(texts)
        lengths = lists.list.len().to_numpy()
        starts = np.concatenate([[0], np.cumsum(lengths, dtype=np.intp)])
        words = lists.filter(lengths > 0).explode()
        # One pass over all the tokens finds the few that the rest of the questions are about.
        marks, uncounted = [*cleaning.keep_marks], [*cleaning.keep_marks, *cleaning.stop_words]
        positions = np.flatnonzero(words.is_in([*NEGATORS, *uncounted]).to_numpy())
        few = words.gather(positions)
        kinds = (positions[few.is_in(kind).to_numpy()] for kind in ([*NEGATORS], marks, uncounted))
        return cls(words, starts, *kinds)

    def rows(self, positions: Positions) -> Positions:
        """The post that each of those tokens is in."""
        return np.repeat(np.arange(len(self.starts) - 1), self.count(positions))

    def count(self, positions: Positions) -> Positions:
        """How many of those tokens, which must be in order, each post has."""
        return np.diff(np.searchsorted(positions, self.starts))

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

    def negated(self, positions: Positions, scope: Negation) -> Flags:
        """Whether a negator earlier in its post reaches each of those tokens."""
        ends = self.starts[self.rows(self.negators) + 1]
        if scope == "window":
            ends = np.minimum(ends, self.negators + 1 + NEGATION_WINDOW)
        elif scope == "punctuation":
            next_marks = np.searchsorted(self.marks, self.negators)
            ends = np.minimum(ends, np.append(self.marks, len(self.words))[next_marks])
        else:
            ends = self.negators
        # Only the last negator matters, for no earlier one reaches further. Nor is it negated.
        last = np.searchsorted(self.negators, positions, side="right") - 1
        is_reached = positions < np.append(ends, 0)[last]
        return np.where(positions == np.append(self.negators, -1)[last], False, is_reached)
