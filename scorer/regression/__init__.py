"""The `regression` scorer: a score from -1 (bearish) to 1 (bullish) for each cashtag."""

from pathlib import Path

import polars as pl

from scorer.labelled import read_labelled
from scorer.registry import MANIFEST
from scorer.regression.model import RegressionScorer
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

DEFAULT_FOLDER = Path("models", "regression")
"""Under the working folder, like the default store and settings file."""


def load(folder: Path | None, settings: Settings) -> RegressionScorer:
    if folder is None and not (DEFAULT_FOLDER / MANIFEST).exists():
        raise UserError(
            f"No regression model in {DEFAULT_FOLDER}; none ships, as its data forbids commercial "
            "use.\nMake one with `tickertone train regression FILE` (see docs/methods.md)."
        )
    return RegressionScorer.load(folder or DEFAULT_FOLDER)


def read_scored(path: Path) -> pl.DataFrame:
    """A labelled file in which every row has a score, and not all the same one."""
    rows = read_labelled(path, needs="score")
    if rows["score"].n_unique() < 2:
        raise UserError(f"In {path}, every score is {rows['score'][0]}. At least two must differ.")
    return rows
