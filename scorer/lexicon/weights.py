"""Each word's mean TF-IDF over a reference corpus, for the two weighted scores."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.cleaning import Cleaning
from scorer.dictionary import FOLDER, WordIndex, look_up

WEIGHTS_FILE = "weights.parquet"
_COMMON_FROM = 10
_UNSEEN = ""
"""The word under which the weight of all unlisted words is kept. No token is empty."""


class Weights:
    def __init__(self, table: pl.DataFrame) -> None:
        self._table = table
        self._index = WordIndex(table["word"])
        self._values = table["weight"].to_numpy()
        self._unseen = table.filter(word=_UNSEEN)["weight"].item()
        self.stamp = self._values.tobytes()

    @classmethod
    def read(cls, folder: Path) -> "Weights":
        return cls(pl.read_parquet(folder / WEIGHTS_FILE, glob=False))

    @classmethod
    def shipped(cls) -> "Weights":
        return cls.read(FOLDER)

    @classmethod
    def fit(cls, texts: pl.Series, cleaning: Cleaning) -> "Weights":
        """Average over the texts that hold the word. An unseen word counts as seen once."""
        words = cleaning.split(texts).list.filter(~pl.element().is_in(list(cleaning.keep_marks)))
        share = 1 / pl.col("word").list.len()
        seen = (
            words.to_frame("word")
            .with_row_index()
            .filter(pl.col("word").list.len() > 0)
            .with_columns(share=share)
            .explode("word")
        )
        holders = pl.col("index").n_unique()
        idf = ((1 + len(texts)) / (1 + holders)).log()
        table = seen.group_by("word").agg(
            weight=pl.col("share").sum() / holders * idf, holders=holders
        )
        # A rare word that is in no dictionary may be someone's name, so it is not saved.
        is_known = look_up(table["word"], "pos").is_not_null()
        table = table.filter((pl.col("holders") >= _COMMON_FROM) | is_known).drop("holders")
        unseen = np.log((1 + len(texts)) / 2) * seen["index"].n_unique() / max(len(seen), 1)
        table = pl.concat([pl.DataFrame({"word": [_UNSEEN], "weight": [unseen]}), table])
        return cls(table.with_columns(pl.col("weight").round(4)).sort("word"))

    def of(self, words: pl.Series) -> NDArray[np.float64]:
        found = self._index.find(words)
        return np.where(found >= 0, self._values[found], self._unseen)

    def write(self, folder: Path) -> None:
        self._table.write_parquet(folder / WEIGHTS_FILE, compression_level=19)
