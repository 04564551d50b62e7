"""Sending to Kafka: nothing counts as sent until the brokers have acknowledged it."""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl
from kafka import KafkaProducer

from tickertone_core.kafka.cluster import LARGEST_DEAD_LETTER, TIMEOUT_MS, Cluster
from tickertone_core.kafka.lag import longest_queue
from tickertone_core.kafka.records import VERSION_HEADER, encode

_DELIVERY_TIMEOUT_MS = 45_000


class Outgoing(NamedTuple):
    partition: int
    value: bytes
    key: bytes | None = None
    headers: tuple[tuple[str, bytes], ...] = (VERSION_HEADER,)


class Outbox:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Any = None
        self._record_bytes = 0.0
        self._unchecked_bytes = 0
        self._checked_at = 0.0

    def send_batch(self, topic: str, batch: pl.DataFrame, partitions: pl.Series) -> None:
        if batch.is_empty():
            return
        most = self._cluster.settings.kafka_posts_per_record
        records = [Outgoing(*record) for record in encode(batch, partitions, most)]
        self.send(topic, records)
        size = sum(len(record.value) for record in records)
        self._unchecked_bytes += size
        self._record_bytes = size / len(records)

    def send(self, topic: str, records: Iterable[Outgoing]) -> None:
        name = self._cluster.name(topic)
        try:
            with self._cluster.errors():
                producer = self._producer = self._producer or self._connect()
                sending = [
                    producer.send(name, r.value, r.key, list(r.headers), r.partition)
                    for r in records
                ]
                # `flush` would only log a failure.
                for future in sending:
                    future.get(timeout=_DELIVERY_TIMEOUT_MS / 1000 + 5)
        except Exception:
            self.close()  # An idempotent producer may be unusable after a failure.
            raise

    def has_room(self, topic: str) -> bool:
        """False while the readers are so far behind that retention might overtake them."""
        limit = self._cluster.settings.kafka_backlog_bytes
        if self._unchecked_bytes < limit / 4:
            return True
        if time.monotonic() - self._checked_at < 1:
            return False
        if longest_queue(self._cluster, topic) * self._record_bytes > limit:
            self._checked_at = time.monotonic()
            return False
        self._unchecked_bytes = 0
        return True

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close(timeout=0)

    def _connect(self) -> Any:
        return KafkaProducer(
            **self._cluster.client_options,
            enable_idempotence=True,
            compression_type="lz4",
            linger_ms=3,  # A batch's records go in one request, and so reach the reader together.
            allow_auto_create_topics=False,
            max_request_size=2 * LARGEST_DEAD_LETTER,
            request_timeout_ms=TIMEOUT_MS,
            delivery_timeout_ms=_DELIVERY_TIMEOUT_MS,
            max_block_ms=TIMEOUT_MS,
            metrics_enabled=False,
        )
