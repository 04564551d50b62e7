"""Posts and a plain scorer for tests of counting, where the labels must be known in advance."""

from datetime import UTC, datetime

import polars as pl

from ingest.matching import Matcher
from scorer.stage import score_mentions
from tickertone_core.schemas import POSTS, Label

WORDS = {"awful": ("negative", -0.75), "great": ("positive", 0.5), "giveaway": ("noise", 0.0)}


class WordScorer:
    def __init__(self, name="words", version="words-1"):
        self.name, self.version = name, version

    def score(self, posts):
        rows = [verdict(text) for text in posts["text"]]
        return pl.DataFrame(rows, {"label": Label, "score": pl.Float64}, orient="row")


def verdict(text):
    return next((answer for word, answer in WORDS.items() if word in text), ("neutral", 0.0))


def post(id, text, at="2024-03-05T12:00:00", **fields):
    moment = datetime.fromisoformat(at) if isinstance(at, str) else at
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return {"id": str(id), "created_at": moment, "text": text, "is_repost": False, **fields}


def frame(posts):
    return pl.DataFrame(posts, POSTS)


def count_posts(store, watchlist, posts, scorer=None):
    store.remember(watchlist)
    mentions = Matcher(watchlist).mentions(frame(posts))
    return store.add(score_mentions(mentions, scorer or WordScorer()))
