"""The scoring stage: mentions in, scores out."""

import polars as pl

from scorer.base import Scorer
from tickertone_core.schemas import LEXICON_MEASURES, SCORE_DECIMALS, SCORES, Column

_NO_ANSWERS = pl.DataFrame(
    schema={"label": Column, **dict.fromkeys(("score", *LEXICON_MEASURES), pl.Float64)}
)


def score_posts(posts: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    """The scorer's answer for each row of `text` and `target`, at the precision that is stored."""
    return scorer.score(posts.select("text", "target")).with_columns(
        pl.selectors.float().cast(pl.Float64).round(SCORE_DECIMALS)
    )


def score_mentions(mentions: pl.DataFrame, scorer: Scorer) -> pl.DataFrame:
    """Give each mention its column. An entity's own posts and reposts need no score."""
    unsettled = mentions["column"].is_null()
    answers = _NO_ANSWERS
    if unsettled.any():
        scored = score_posts(mentions.filter(unsettled), scorer)
        answers = pl.concat(
            [answers, scored.cast({"label": pl.String}).cast({"label": Column})], how="diagonal"
        )
    places = pl.when(unsettled).then(unsettled.cum_sum() - 1)
    column = pl.col("column")
    return (
        mentions.hstack(answers.select(pl.all().gather(places)))
        .with_columns(column.fill_null(pl.col("label")))
        .with_columns(
            text=pl.when((column == "positive") | (column == "negative")).then("text"),
            scorer=pl.lit(scorer.name),
            model=pl.lit(scorer.version),
        )
        .select(SCORES.names())
    )
