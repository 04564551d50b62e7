"""Scores texts outside the pipeline, exactly as the pipeline would."""

import polars as pl

from scorer.base import Scorer
from scorer.registry import load_scorer
from scorer.stage import score_posts
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.settings.pipeline import DEFAULT_SCORER
from tickertone_core.text import prepare

_loaded: list[tuple[Settings, Scorer]] = []


def cached_scorer(settings: Settings) -> Scorer:
    """The scorer for these settings. The last one stays loaded, for calls in a loop."""
    if not _loaded or _loaded[0][0] != settings:
        _loaded[:] = [(settings, load_scorer(settings.scorer or DEFAULT_SCORER, settings))]
    return _loaded[0][1]


def score_raw(posts: pl.DataFrame, scorer: Scorer, *, explain: bool = False) -> pl.DataFrame:
    """The answers for rows of `text` and `target` that have not been unescaped or masked."""
    targets = prepare(posts["target"]).replace("", None)
    posts = pl.DataFrame({"text": prepare(posts["text"].fill_null("")), "target": targets})
    answers = score_posts(posts, scorer)
    if not explain:
        return answers
    if not hasattr(scorer, "explain"):
        raise UserError(f"'{scorer.name}' cannot explain its scores. Use --scorer lexicon.")
    return answers.with_columns(explanation=scorer.explain(posts))
