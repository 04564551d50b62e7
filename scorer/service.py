"""The scorer service: `posts` in, `scores` out."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from scorer.base import Scorer
from scorer.stage import score_mentions
from tickertone_core.kafka.cluster import POSTS, SCORER_GROUP, SCORES, Cluster
from tickertone_core.kafka.lag import progress_on
from tickertone_core.kafka.outbox import Outbox
from tickertone_core.kafka.worker import Spans, Stage
from tickertone_core.keys import shards_of
from tickertone_core.schemas import MENTIONS
from tickertone_core.text import mask_private


class ScorerStage(Stage):
    """Each scorer has its own group, so several can read the same posts side by side."""

    topic = POSTS
    schema = MENTIONS

    def __init__(self, cluster: Cluster, outbox: Outbox, scorer: Scorer) -> None:
        self._cluster, self._outbox, self._scorer = cluster, outbox, scorer
        self.group = SCORER_GROUP + scorer.name

    def connect(self, topics: Mapping[str, Any], consumer: Any) -> None:
        pass

    def positions(self, committed: Mapping[int, int], first: Mapping[int, int]) -> dict[int, int]:
        if all(number in committed or not offset for number, offset in first.items()):
            return {number: committed.get(number, 0) for number in first}
        # For a new scorer, expired posts are lost only if no other scorer read them either.
        with self._cluster.admin() as admin:
            others = progress_on(self._cluster, admin, POSTS).values()
        read = {n: max(other.committed.get(n, 0) for other in others) for n in first}
        return {n: committed.get(n, min(read[n], offset)) for n, offset in first.items()}

    def is_ready(self) -> bool:
        return self._outbox.has_room(SCORES)

    def handle(self, batch: pl.DataFrame, spans: Spans) -> None:
        # Other people's producers may write to `posts` too, and may not have masked.
        scores = score_mentions(batch.with_columns(mask_private(batch["text"])), self._scorer)
        self._outbox.send_batch(SCORES, scores, shards_of(scores["entity"]))

    def check(self, positions: Mapping[int, int]) -> None:
        pass
