"""Rebuilds the shipped table of tones: `python -m scorer.regression.compile FILE...`."""

import sys
from pathlib import Path

import polars as pl
from sklearn.linear_model import Ridge

from scorer.labelled import read_labelled, signed_and_balanced
from scorer.regression.terms import TfIdf, idf, signs_as_words
from scorer.regression.tone import TABLE, tone_terms

_FEWEST_POSTS = 8
_HEAVIEST_FILE = 30_000
"""No file weighs more than this many rows, so that the largest does not drown the rest."""


def fit(files: list[pl.DataFrame]) -> pl.DataFrame:
    """`term`, `idf` and `weight`: a ridge regression of the label on lemmas and their pairs."""
    rows = pl.concat(
        signed_and_balanced(file).with_columns(
            pl.col("weight") * min(1, _HEAVIEST_FILE / len(file))
        )
        for file in files
    )
    terms = tone_terms(signs_as_words(rows["text"]))
    table = (
        terms.group_by("term")
        .agg(posts=pl.n_unique("row"))
        .filter(pl.col("posts") >= _FEWEST_POSTS)
        .select("term", idf=idf(pl.col("posts"), len(rows)).round(1))
        .sort("term")
    )
    model = Ridge(2).fit(TfIdf(table).matrix(terms, len(rows)), rows["sign"], rows["weight"])
    return table.with_columns(weight=model.coef_.round(2))


if __name__ == "__main__":
    labelled = [read_labelled(Path(name)) for name in sys.argv[1:]]
    fit(labelled).write_parquet(TABLE, compression_level=19)
