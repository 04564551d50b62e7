"""The `lexicon` scorer: the slides' merger and four scores, with the thesis's options."""

from pathlib import Path

import polars as pl

from scorer.lexicon.counting import VERDICTS_FILE, LexiconScorer
from scorer.lexicon.setup import Setup, setup_from
from scorer.lexicon.weights import Weights
from scorer.model_folder import opened
from tickertone_core.settings import Settings


def load(folder: Path | None, settings: Settings) -> LexiconScorer:
    """A trained folder keeps the set-up that it was trained with."""
    if folder is None:
        return LexiconScorer(setup_from(settings))
    with opened(folder) as manifest:
        verdicts = pl.read_parquet(folder / VERDICTS_FILE, glob=False)
        return LexiconScorer(Setup(**manifest["setup"]), Weights.read(folder), verdicts)
