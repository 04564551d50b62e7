"""Fits the lexicon scorer to a user's posts: its weights, and words to add, flip or silence."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.linear_model import Ridge

from scorer.dictionary import look_up
from scorer.labelled import signed_and_balanced
from scorer.lexicon.counting import VERDICTS_FILE, LexiconScorer, verdicts_for
from scorer.lexicon.setup import Setup
from scorer.lexicon.weights import WEIGHTS_FILE, Weights
from scorer.model_folder import write_manifest
from scorer.stop_words import ENGLISH, NEGATORS, SENTIMENT_BEARING

LEARNED_FILE = "learned.csv"
_FEWEST_POSTS = 5
_PRIOR = 0.25
"""How far a listed word is taken to move a post's label, until the posts say otherwise."""
_ADDED_FROM = 0.2
_KEPT_FROM = 0.15
"""How far a word must move the label to gain a polarity, and to keep the one it has."""
_SHRINKAGE = 25.0


def train(labelled: list[pl.DataFrame], reference: pl.Series, setup: Setup, out: Path) -> int:
    """Write a scorer that needs no file outside `out`, and return how many words it learned."""
    weights = Weights.fit(reference, setup.cleaning)
    out.mkdir(parents=True, exist_ok=True)
    learned = learn_words(labelled, setup) if labelled else pl.DataFrame()
    if len(learned):
        learned.write_csv(out / LEARNED_FILE)
        setup = replace(setup, enrichment=(*setup.enrichment, str(out / LEARNED_FILE)))
    verdicts_for(setup).write_parquet(out / VERDICTS_FILE)
    weights.write(out)
    choices = {name: value for name, value in asdict(setup).items() if name != "files"}
    write_manifest(out, "lexicon", [VERDICTS_FILE, WEIGHTS_FILE], setup=choices)
    return len(learned)


def learn_words(labelled: list[pl.DataFrame], setup: Setup) -> pl.DataFrame:
    """`word` and `polarity` for each word that the posts show `setup` to have wrong.

    A ridge regression of the label (-1, 0, 1) on the words starts from the set-up's polarities,
    so a rare word keeps its own. Within a file, every class weighs the same.
    """
    rows = pl.concat(
        signed_and_balanced(file).with_columns(file=number) for number, file in enumerate(labelled)
    )
    signs = (
        LexiconScorer(replace(setup, form="word"))
        .signs(rows)
        .with_columns(direction=1 - 2 * pl.col("negated").cast(pl.Int64))
    )
    listed = np.bincount(signs["row"], signs["polarity"], len(rows))
    words = (
        signs.group_by("word")
        .agg(posts=pl.n_unique("row"), now=(pl.col("polarity") * pl.col("direction")).mean())
        .filter(pl.col("posts") >= _FEWEST_POSTS)
        .sort("word")
        .with_row_index("column")
    )
    uses = signs.join(words, "word", maintain_order="left")
    counts = sparse.csr_array(
        (uses["direction"].cast(pl.Float64), (uses["row"], uses["column"])), (len(rows), len(words))
    )
    files = sparse.csr_array(np.eye(len(labelled))[rows["file"]])
    model = Ridge(_SHRINKAGE, solver="lsqr").fit(
        sparse.hstack([counts, files]), rows["sign"].to_numpy() - _PRIOR * listed, rows["weight"]
    )
    now = words["now"].to_numpy()
    effect = _PRIOR * now + model.coef_[: len(words)]
    needed = np.where(effect * now > 0, _KEPT_FROM, _ADDED_FROM)
    polarity = pl.Series(np.sign(effect) * (np.abs(effect) >= needed)).cast(pl.Int8)
    # Names and grammar predict labels too, but only in the files that they were learned from.
    return (
        words.with_columns(polarity=polarity)
        .filter(
            pl.col("polarity") != pl.col("now").round(),
            look_up(words["word"], "pos").is_not_null(),
            ~pl.col("word").is_in(list(ENGLISH - SENTIMENT_BEARING - NEGATORS)),
        )
        .select("word", "polarity")
    )
