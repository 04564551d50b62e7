"""The batches that pass from stage to stage: posts, then mentions, then scores."""

import polars as pl

LABELS = ("positive", "negative", "neutral", "noise")
COLUMNS = (*LABELS, "own", "reposts")
"""A mention lands in exactly one of these."""

LEXICON_MEASURES = ("net_words", "positive_share", "weighted_net_words", "weighted_positive_share")
"""The lexicon scorer's extra columns: p - n, p / N, wp - wn and wp / N."""

SCORE_DECIMALS = 4
"""Scores are rounded to this, so that their sums are exact integers in any order."""

Label = pl.Enum(LABELS)
Column = pl.Enum(COLUMNS)
Time = pl.Datetime("ms", "UTC")

POSTS = pl.Schema(
    {
        # The first id of an edited post. X ids are digits; other networks' are `at://...` or
        # carry a prefix (`stocktwits:123`).
        "id": pl.String(),
        "created_at": Time,
        # The whole text as the source gave it: still HTML-escaped, not yet masked.
        "text": pl.String(),
        "author_id": pl.String(),
        "username": pl.String(),
        "is_repost": pl.Boolean(),
    }
)
"""What every source yields. Only `author_id` and `username` may be null."""

MENTIONS = pl.Schema(
    {
        "id": pl.String(),
        "created_at": Time,
        "entity": pl.String(),
        "timezone": pl.String(),
        "text": pl.String(),
        "target": pl.String(),
        "author": pl.String(),
        # `own` or `reposts` when that is settled without scoring, else null.
        "column": Column,
    }
)
"""One post and one watched entity, with the text unescaped and masked."""

SCORES = pl.Schema(
    {
        **{name: dtype for name, dtype in MENTIONS.items() if name != "target"},
        "scorer": pl.String(),
        "model": pl.String(),
        "score": pl.Float64(),
        **dict.fromkeys(LEXICON_MEASURES, pl.Float64()),
    }
)
"""A mention with its column. Only positive and negative mentions keep their text."""
