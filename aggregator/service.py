"""The aggregator service: `scores` into the store, which also keeps how far it has read."""

import logging
from collections.abc import Mapping
from typing import Any

import polars as pl

from aggregator.counting import Advance
from aggregator.documents import Documents
from aggregator.store import Store
from tickertone_core.errors import RolledBackError, UnavailableError, UserError
from tickertone_core.kafka import cluster as names
from tickertone_core.kafka.cluster import Cluster
from tickertone_core.kafka.notices import Loss, read_notices
from tickertone_core.kafka.worker import Spans, Stage
from tickertone_core.keys import shard_of
from tickertone_core.schemas import SCORES
from tickertone_core.watchlist import Entity, is_demo

log = logging.getLogger(__name__)


class AggregatorStage(Stage):
    topic = names.SCORES
    group = names.AGGREGATOR_GROUP
    schema = SCORES

    def __init__(self, cluster: Cluster, store: Store) -> None:
        self._cluster, self._store = cluster, store
        self._known: set[str] = set()

    def connect(self, topics: Mapping[str, Any], consumer: Any) -> None:
        self._consumer = consumer
        # Offsets mean nothing in a topic that was deleted and made again; its id tells.
        self._topic_id = str(topics[names.SCORES]["topic_id"])
        self._notices_id = str(topics[names.NOTICES]["topic_id"])

    def positions(self, committed: Mapping[int, int], first: Mapping[int, int]) -> dict[int, int]:
        self._known = set()
        stored = self._store.positions(self._topic_id)
        return {shard: stored[shard] for shard in first}

    def is_ready(self) -> bool:
        return True

    def handle(self, batch: pl.DataFrame, spans: Spans) -> None:
        if not self._known.issuperset(batch["entity"].unique()):
            batch = self._with_known_entities(batch)
        advances = {shard: Advance(self._topic_id, *span) for shard, span in spans.items()}
        self._store.add(batch, advances)

    def check(self, positions: Mapping[int, int]) -> None:
        self._apply_notices()
        stored = self._store.positions(self._topic_id)
        if any(stored[shard] < position for shard, position in positions.items()):
            raise RolledBackError

    def _with_known_entities(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Only the demo's posts are ever left out: once real ones have displaced it."""
        self._apply_notices()
        zones = dict(batch.select("entity", "timezone").unique("entity").iter_rows())
        self._remember(
            [
                Entity(id=entity, name=entity, timezone=zone)
                for entity, zone in zones.items()
                if entity not in self._known and not is_demo(entity)
            ]
        )
        return batch.filter(pl.col("entity").is_in(list(self._known)))

    def _apply_notices(self) -> None:
        partition = self._cluster.partition(names.NOTICES, 0)
        end = self._consumer.end_offsets([partition], names.TIMEOUT_MS)[partition]
        # Under the watchlist's tag, so that a store that loses the one loses the other.
        applied = Documents(self._store.backend, "watchlist", "notices")
        start = applied.get(self._notices_id) or 0
        if start < end:
            notices, end = read_notices(self._cluster, start)
            self._remember([notice for notice in notices if isinstance(notice, Entity)])
            for loss in (notice for notice in notices if isinstance(notice, Loss)):
                self._mark_lost(loss)
            applied.put({self._notices_id: end})
        self._known = set(self._store.entity_ids())

    def _remember(self, entities: list[Entity]) -> None:
        real = [entity for entity in entities if not is_demo(entity.id)]
        try:
            self._store.remember(real or entities)
        except UnavailableError:
            raise
        except UserError as refusal:
            if len(real) > 1:
                for half in (real[: len(real) // 2], real[len(real) // 2 :]):
                    self._remember(half)
            elif real:
                log.error("%s Until then its posts are counted in the old zone.", refusal)
        self._known = set(self._store.entity_ids())

    def _mark_lost(self, loss: Loss) -> None:
        entities = [
            entity
            for entity in self._store.entity_ids()
            if loss.topic == names.POSTS or shard_of(entity) == loss.partition
        ]
        reason = "Kafka's retention passed before they were read"
        self._store.coverage.mark_lost("kafka", entities, loss.start, loss.end, reason)
