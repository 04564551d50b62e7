"""How bullish a text's words are, learned from far more posts than anyone has scored finely."""

from functools import cache

import polars as pl

from scorer.cleaning import Cleaning
from scorer.dictionary import FOLDER
from scorer.regression.terms import Floats, TfIdf, grams, words_of

TABLE = FOLDER / "tone.parquet"


def tone(texts: pl.Series) -> Floats:
    tfidf, weights = _shipped()
    tones: Floats = tfidf.matrix(tone_terms(texts), len(texts)) @ weights
    return tones


def tone_terms(texts: pl.Series) -> pl.DataFrame:
    return grams(words_of(texts, Cleaning()), 2)


@cache
def _shipped() -> tuple[TfIdf, Floats]:
    table = pl.read_parquet(TABLE, glob=False)
    return TfIdf(table), table["weight"].to_numpy()
