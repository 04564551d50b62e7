"""A worker's place in its consumer group."""

import time
from threading import Event
from typing import Any

from kafka import ConsumerRebalanceListener
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.errors import KafkaTimeoutError

from tickertone_core.kafka.cluster import Cluster


class Membership(ConsumerRebalanceListener):
    """The callbacks run on the client's own thread, so they only raise flags."""

    def __init__(self, cluster: Cluster, group: str) -> None:
        self.changed = Event()
        self._settled = Event()
        self._timeout = cluster.settings.kafka_group_timeout
        self.consumer = cluster.consumer(
            group_id=cluster.name(group),
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            session_timeout_ms=int(self._timeout * 1000),
            heartbeat_interval_ms=min(int(self._timeout * 250), 1000),
        )

    def join(self, topic: str) -> None:
        # Without the topic's metadata the first join assigns nothing, and the second can hang.
        self.consumer.partitions_for_topic(topic)
        self.consumer.subscribe([topic], listener=self)

    def poll(self, wait_ms: int, stop: Event) -> dict[Any, list[Any]]:
        """Sees a rebalance through: kafka-python drops a join that ends between two polls."""
        fetched: dict[Any, list[Any]] = self.consumer.poll(wait_ms)
        deadline = time.monotonic() + 2 * self._timeout + 10
        while not (self._settled.is_set() or stop.is_set()):
            if time.monotonic() > deadline:
                raise KafkaTimeoutError("joining the consumer group")
            fetched = self.consumer.poll(500)
        return fetched

    def on_partitions_revoked(self, revoked: Any) -> None:
        self._settled.clear()
        self.changed.set()

    def on_partitions_assigned(self, assigned: Any) -> None:
        self.changed.set()
        self._settled.set()
