"""The loop that the scorer and the aggregator share: fetch, handle, and only then commit."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from threading import Event
from typing import Any, Protocol

import polars as pl
from kafka import OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError

from tickertone_core import monitoring
from tickertone_core.errors import RolledBackError, UnavailableError
from tickertone_core.kafka.backlog import Backlog, size_of
from tickertone_core.kafka.cluster import POSTS, TIMEOUT_MS, Cluster, lanes_of
from tickertone_core.kafka.dead_letters import DeadLetters
from tickertone_core.kafka.membership import Membership
from tickertone_core.kafka.notices import Loss, announce
from tickertone_core.kafka.outbox import Outbox
from tickertone_core.kafka.records import decode

log = logging.getLogger(__name__)

_SECONDS_A_TURN = 0.3
_BYTES_A_TURN = (2**16, 2**24)
_COMMIT_EVERY, _INSPECT_EVERY, _STUCK_AFTER = 0.5, 2, 60

Spans = Mapping[int, tuple[int, int]]
"""For each partition in a batch, its position before and after."""


class Stage(Protocol):
    topic: str
    group: str
    schema: pl.Schema

    def connect(self, topics: Mapping[str, Any], consumer: Any) -> None:
        """Called on each new connection to Kafka."""

    def positions(self, committed: Mapping[int, int], first: Mapping[int, int]) -> dict[int, int]:
        """Where to go on in each partition of `first`, which holds its oldest retained offset."""

    def is_ready(self) -> bool:
        """False holds the worker back, while the next stage is far behind."""

    def handle(self, batch: pl.DataFrame, spans: Spans) -> None:
        """Returns once the results are safe. The same rows may come again."""

    def check(self, positions: Mapping[int, int]) -> None:
        """Called every few seconds. May raise `RolledBackError`, as `handle` may."""


def run_worker(cluster: Cluster, outbox: Outbox, stage: Stage, stop: Event) -> None:
    """Until `stop`. After any outage it starts afresh from what is safely recorded."""
    while not stop.is_set():
        try:
            with cluster.errors():
                _Session(cluster, outbox, stage, stop).run()
        except UnavailableError as error:
            log.warning("%s Trying again.", error)
            stop.wait(1)


class _Session:
    def __init__(self, cluster: Cluster, outbox: Outbox, stage: Stage, stop: Event) -> None:
        self._cluster, self._outbox, self._stage, self._stop = cluster, outbox, stage, stop
        self._dead_letters = DeadLetters(cluster, outbox, stage.topic)
        self._topics = cluster.create_topics()
        partitions = range(len(self._topics[stage.topic]["partitions"]))
        self._lanes = lanes_of(partitions) if stage.topic == POSTS else (partitions,)
        self._backlog = Backlog()
        self._budget: float = _BYTES_A_TURN[0]
        self._next: dict[int, int] = {}
        self._written_at: dict[int, str] = {}
        self._moved_at: dict[int, float] = {}
        self._uncommitted: set[int] = set()
        self._committed_at = self._inspected_at = 0.0
        self._membership = Membership(cluster, stage.group)
        self._consumer = self._membership.consumer

    def run(self) -> None:
        try:
            self._stage.connect(self._topics, self._consumer)
            topic = self._cluster.name(self._stage.topic)
            self._membership.join(topic)
            log.info("Reading %s from %s.", topic, self._cluster.address)
            while not self._stop.is_set():
                try:
                    self._turn()
                except RolledBackError:
                    log.warning("The store has lost recent writes. Refilling it from Kafka.")
                    self._membership.changed.set()
            self._commit()
        finally:
            with suppress(KafkaError):
                self._consumer.close(timeout_ms=2000)

    def _turn(self) -> None:
        ready = self._stage.is_ready()
        self._fetch(0 if ready and self._backlog else 200)
        for lane in self._lanes if ready else ():
            if records := self._backlog.take(lane, self._budget):
                self._handle(records)
        if time.monotonic() - self._committed_at >= _COMMIT_EVERY:
            self._commit()
        if time.monotonic() - self._inspected_at >= _INSPECT_EVERY:
            self._inspect()
        monitoring.still_alive(self._cluster.settings)

    def _fetch(self, wait_ms: int) -> None:
        for partition in self._consumer.assignment():
            full = self._backlog.is_full(partition.partition)
            if full != (partition in self._consumer.paused()):
                (self._consumer.pause if full else self._consumer.resume)(partition)
        fetched = self._membership.poll(wait_ms, self._stop)
        if self._membership.changed.is_set():
            self._start_over()
            return
        for partition, records in fetched.items():
            self._backlog.add(partition.partition, records)

    def _start_over(self) -> None:
        """Forget what was fetched, and go back to what is safely recorded."""
        self._membership.changed.clear()
        self._backlog, self._next, self._uncommitted = Backlog(), {}, set()
        assigned = [partition.partition for partition in self._consumer.assignment()]
        first, last = self._ends(assigned)
        commits = {
            number: commit
            for number in assigned
            if (commit := self._consumer.committed(self._partition(number), True, TIMEOUT_MS))
        }
        positions = self._stage.positions({n: c.offset for n, c in commits.items()}, first)
        for number, position in positions.items():
            # A position past the end belongs to records that Kafka itself has lost.
            self._next[number] = position if position <= last[number] else first[number]
            commit = commits.get(number)
            self._written_at[number] = (
                commit.metadata if commit and commit.offset <= position else ""
            )
            self._moved_at[number] = time.monotonic()
            self._consumer.seek(self._partition(number), max(self._next[number], first[number]))
        self._uncommitted = set(positions)
        self._skip_lost(first)

    def _handle(self, records: list[Any]) -> None:
        started = time.monotonic()
        starts = {record.partition: record.offset for record in reversed(records)}
        if jumped := {n: offset for n, offset in starts.items() if offset > self._next[n]}:
            first, _ = self._ends(list(jumped))
            self._skip_lost({n: min(first[n], offset) for n, offset in jumped.items()})
        batch, bad = decode(records, self._stage.schema)
        self._dead_letters.set_aside(bad, len(records) - len(bad))
        lasts = {record.partition: record for record in records}
        self._advance(batch, {n: (r.offset + 1, r.timestamp) for n, r in lasts.items()})
        monitoring.MENTIONS.inc(batch.height)
        monitoring.DEAD_LETTERS.inc(len(bad))
        pace = sum(map(size_of, records)) / (time.monotonic() - started)
        if len(records) > 1 or size_of(records[0]) >= self._budget:
            self._budget = min(max(pace * _SECONDS_A_TURN, _BYTES_A_TURN[0]), _BYTES_A_TURN[1])

    def _advance(self, batch: pl.DataFrame, ends: Mapping[int, tuple[int, int]]) -> None:
        self._stage.handle(batch, {n: (self._next[n], end) for n, (end, _) in ends.items()})
        for number, (end, written_at) in ends.items():
            self._next[number], self._written_at[number] = end, str(written_at)
            self._moved_at[number] = time.monotonic()
        self._uncommitted.update(ends)

    def _commit(self) -> None:
        """With each offset goes the time of its record, from which a later loss is dated."""
        offsets = {
            self._partition(n): OffsetAndMetadata(self._next[n], self._written_at[n])
            for n in self._uncommitted
        }
        self._committed_at = time.monotonic()
        if offsets and not self._membership.changed.is_set():
            # If the group is changing, the next owner repeats a little, which is harmless.
            with suppress(KafkaError):
                self._consumer.commit(offsets, TIMEOUT_MS)
                self._uncommitted.clear()

    def _inspect(self) -> None:
        self._inspected_at = now = time.monotonic()
        first, last = self._ends(list(self._next))
        idle = [number for number in self._next if not self._backlog.holds(number)]
        self._skip_lost({number: first[number] for number in idle})
        for number, position in self._next.items():
            if position == last[number] or number not in idle:
                self._moved_at[number] = now
            elif position > last[number] or now - self._moved_at[number] > _STUCK_AFTER:
                raise KafkaTimeoutError(f"partition {number} has stopped moving")
        monitoring.LAG.set(sum(last[n] - position for n, position in self._next.items()))
        self._stage.check(self._next)

    def _skip_lost(self, first: Mapping[int, int]) -> None:
        """Report the records that retention took before they were read, and move past them."""
        for number in [n for n, offset in first.items() if offset > self._next[n]]:
            partition, topic = self._partition(number), self._stage.topic
            kept = self._consumer.offsets_for_times({partition: 0}, TIMEOUT_MS)[partition]
            end = _moment(kept.timestamp) if kept else datetime.now(UTC)
            start = end - timedelta(self._cluster.settings.kafka_retention_days)
            if self._written_at[number].isdigit():
                start = min(_moment(int(self._written_at[number])), end - timedelta(seconds=1))
            lost = first[number] - self._next[number]
            log.error("Retention removed %d unread records of %s/%d.", lost, topic, number)
            loss = Loss(topic=topic, partition=number, offset=first[number], start=start, end=end)
            announce(self._outbox, [loss])
            moved = {number: (first[number], int(end.timestamp() * 1000))}
            self._advance(self._stage.schema.to_frame(), moved)

    def _ends(self, numbers: list[int]) -> tuple[dict[int, int], dict[int, int]]:
        partitions = list(map(self._partition, numbers))
        first = self._consumer.beginning_offsets(partitions, TIMEOUT_MS)
        last = self._consumer.end_offsets(partitions, TIMEOUT_MS)
        return {p.partition: first[p] for p in partitions}, {
            p.partition: last[p] for p in partitions
        }

    def _partition(self, number: int) -> TopicPartition:
        return self._cluster.partition(self._stage.topic, number)


def _moment(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(epoch_ms / 1000, UTC)
