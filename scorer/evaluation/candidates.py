"""What gets compared: scorers by name, and the set-ups in each paper's grid."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import polars as pl

from scorer.base import Scorer
from scorer.evaluation.kernels import KernelSvm
from scorer.lexicon.catalogue import LEXICONS
from scorer.lexicon.counting import LexiconScorer
from scorer.lexicon.setup import PRESETS, Setup
from scorer.registry import load_scorer
from scorer.regression.features import PAPER_SETS
from scorer.regression.learners import LEARNERS
from scorer.regression.model import Reads, Recipe, RegressionScorer
from tickertone_core.settings import Settings

log = logging.getLogger(__name__)

_THESIS_LEXICONS = ("afinn", "nrc", "mpqa", "opinion", "sentiwordnet")
_THESIS_MERGES = (
    ("afinn", "opinion"),
    ("afinn", "opinion", "nrc"),
    ("afinn", "opinion", "mpqa"),
    ("afinn", "opinion", "sentiwordnet"),
    _THESIS_LEXICONS,
)
_THESIS_THRESHOLDS = (0.0, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Fixed:
    """A scorer that is measured as it stands."""

    name: str
    load: Callable[[], Scorer]
    reads_spans: bool = False


@dataclass(frozen=True)
class Trained:
    """A scorer that is trained afresh, on `--train` or on the other folds."""

    name: str
    fit: Callable[[pl.DataFrame], Scorer]
    reads_spans: bool = False


Candidate = Fixed | Trained


def named(name: str, settings: Settings) -> Fixed:
    scorer = load_scorer(name, settings)  # Now, so that a misspelt name wastes no one's time.
    return Fixed(name, lambda: scorer)


def kernel_svm(kernel: str, sample: int, seed: int) -> Trained:
    return Trained(f"svm {kernel}", partial(KernelSvm, kernel=kernel, sample=sample, seed=seed))


def regression(name: str, recipe: Recipe) -> Trained:
    fit = partial(RegressionScorer.fit, recipe=recipe)
    return Trained(name, fit, reads_spans=recipe.reads == "spans")


def regression_grid(has_spans: bool) -> Iterator[Candidate]:
    """The paper's table 1, then our default recipe."""
    inputs: tuple[Reads, ...] = ("text", "spans") if has_spans else ("text",)
    if not has_spans:
        log.warning("The file has no `spans`, so the grid runs on whole texts only.")
    for reads, learner, features in product(inputs, LEARNERS, PAPER_SETS):
        yield regression(
            f"{reads} {learner} {'+'.join(features)}", Recipe(features, learner, reads)
        )
    for reads in inputs:
        yield replace(regression(f"{reads} default", Recipe()), reads_spans=reads == "spans")


def thesis_grid(files: dict[str, Path]) -> Iterator[Candidate]:
    """Its tables 4.1 to 4.6, and the lemmas and five-word window that it proposed."""
    absent = [name for name in _THESIS_LEXICONS if not (LEXICONS[name].ships or name in files)]
    for name in absent:
        log.warning(
            "Rows with %s are left out. Get it from %s and add --lexicon-file %s=PATH.",
            *(name, LEXICONS[name].home, name),
        )
    for lists in (*zip(_THESIS_LEXICONS), *_THESIS_MERGES):
        if set(lists).isdisjoint(absent):
            plain = replace(PRESETS["thesis"], lists=lists, enrichment=(), files=files)
            for change, setup in _variations(plain):
                yield Fixed(f"{'+'.join(lists)}{change}", partial(LexiconScorer, setup))


def _variations(plain: Setup) -> Iterator[tuple[str, Setup]]:
    yield "", plain
    yield ", unstemmed", replace(plain, form="word")
    yield ", lemmas", replace(plain, form="lemma")
    if plain.lists == ("sentiwordnet",):
        for threshold in _THESIS_THRESHOLDS:
            yield f", threshold {threshold}", replace(plain, threshold=threshold)
    yield ", negation to punctuation", replace(plain, negation="punctuation")
    yield ", negation window", replace(plain, negation="window")
    yield ", enriched", replace(plain, enrichment=("finance",))
