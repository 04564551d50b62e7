"""The cleaning steps that the published methods share, and each paper's choice among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from string import ascii_lowercase
from typing import Literal

import polars as pl

from scorer.dictionary import look_up
from scorer.stop_words import ENGLISH, NIGERIAN
from tickertone_core.settings.lexicon import WordForm
from tickertone_core.text import EMAIL_MASK, NUMBER_MASK

_MASKS = "|".join(pl.escape_regex(mask) for mask in (NUMBER_MASK, EMAIL_MASK))
_NOT_WORDS = rf"https?://\S*|www\.\S+|pic\.twitter\.com/\S+|@[a-z0-9_]+|{_MASKS}"
_CASHTAG = r"\$[a-z][a-z0-9_]*(?:\.[a-z]{1,2}(?-u:\b))?"
_LETTER = r"\p{L}\p{M}"
_TRIPLE = "|".join(letter * 3 for letter in ascii_lowercase)
_RUN = "|".join(f"({letter * 2}){letter}+" for letter in ascii_lowercase)
_PAIR = "".join(f"${{{group}}}" for group in range(1, len(ascii_lowercase) + 1))
_LONGEST_STEMMED = 40


@dataclass(frozen=True)
class Cleaning:
    """Always: lower case, and no URLs, handles, cashtags, masks, `#` signs or punctuation."""

    digits: Literal["strip", "drop_leading"] = "strip"
    """`strip` makes `3am` into `am`; `drop_leading` drops it, and keeps `ps4`."""

    shorten_runs: bool = False
    """A letter repeated more than twice is cut to two."""

    keep_hyphens: bool = False
    """`cash-strapped` stays one word."""

    keep_marks: str = ""
    """Characters that are kept, each as a token of its own."""

    stop_words: frozenset[str] = frozenset()
    form: WordForm = "word"

    def words(self, texts: pl.Series) -> pl.Series:
        """A list of cleaned words for each text; empty where nothing is left."""
        lists = self.split(texts)
        if self.stop_words:
            lists = lists.list.filter(~pl.element().is_in(list(self.stop_words)))
        if self.form == "word":
            return lists
        distinct = lists.explode().drop_nulls().unique()
        return lists.list.eval(pl.element().replace(distinct, self.reduce(distinct)))

    def split(self, texts: pl.Series) -> pl.Series:
        """A list of tokens for each text, with stop words still in and endings still on."""
        text = (
            texts.fill_null("")
            .str.to_lowercase()
            .str.replace_all(f"{_NOT_WORDS}|{_CASHTAG}", " ")
            .str.replace_many(["'", "’"], [""])
        )
        if self.shorten_runs:
            # Replacing with groups is slow, so only the few texts that need it pay.
            rows = text.str.contains(_TRIPLE).arg_true()
            text = text.scatter(rows, text.gather(rows).str.replace_all(_RUN, _PAIR))
        if self.digits == "strip":
            return text.str.extract_all(self._token(_LETTER))
        tokens = text.str.extract_all(self._token(_LETTER + "0-9"))
        return tokens.list.filter((pl.element() < "0") | (pl.element() >= ":"))

    def reduce(self, words: pl.Series) -> pl.Series:
        """Each word in this set-up's form. The work is done once for each distinct word."""
        if self.form == "word":
            return words
        if self.form == "lemma":
            return look_up(words, "lemma").fill_null(words).alias(words.name)
        distinct = words.drop_nulls().unique()
        return words.replace(distinct, pl.Series(map(_stem, distinct), dtype=pl.String))

    def _token(self, characters: str) -> str:
        word = f"[{characters}]+"
        if self.keep_hyphens:
            word = f"{word}(?:-{word})*"
        return "|".join([word, *map(pl.escape_regex, self.keep_marks)])


ONWUEGBUCHE = Cleaning(stop_words=ENGLISH | NIGERIAN | {"rt"}, form="stem")
"""The set-up of the `svm` method."""


@cache
def _porter() -> Callable[[str], str]:
    from nltk.stem import PorterStemmer  # Importing nltk takes about a second.

    stem: Callable[[str], str] = PorterStemmer().stem
    return stem


@lru_cache(maxsize=2**17)
def _stem(word: str) -> str:
    return _porter()(word) if len(word) <= _LONGEST_STEMMED else word
