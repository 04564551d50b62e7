"""Records that a worker cannot use wait here, with the reason, until they are sent again."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any
from zlib import crc32

from kafka import OffsetAndMetadata

from tickertone_core.errors import UserError
from tickertone_core.kafka.cluster import DEAD_LETTERS, LARGEST_DEAD_LETTER, Cluster
from tickertone_core.kafka.outbox import Outbox, Outgoing

log = logging.getLogger(__name__)

_HEADER = "dead-letter-"
_RESENT_GROUP = "dead-letters-resent"
_RECENT_RECORDS = 200
_BAD_RECORDS_ALWAYS_ALLOWED = 20


class DeadLetters:
    def __init__(self, cluster: Cluster, outbox: Outbox, topic: str) -> None:
        self._outbox, self._topic = outbox, topic
        self._max_share = cluster.settings.kafka_max_bad_share
        self._recent: deque[bool] = deque(maxlen=_RECENT_RECORDS)

    def set_aside(self, bad: Sequence[tuple[Any, str]], good: int) -> None:
        """Mostly bad records mean a wrong deployment: then stop, and leave the stream unread."""
        failures, total = sum(self._recent) + len(bad), len(self._recent) + len(bad) + good
        if bad and failures > max(_BAD_RECORDS_ALWAYS_ALLOWED, total * self._max_share):
            raise UserError(
                f"Stopping: {failures} of the last {total} records on {self._topic} are bad "
                f"({bad[-1][1]}).\nThey stay unread. Upgrade this service or mend their producer; "
                "kafka_max_bad_share = 1 moves them to the dead letters."
            )
        self._recent.extend([True] * len(bad) + [False] * good)
        if bad:
            self._outbox.send(DEAD_LETTERS, [self._letter(*each) for each in bad])

    def _letter(self, record: Any, reason: str) -> Outgoing:
        log.warning(
            "Dead letter: %s/%d@%d: %s", self._topic, record.partition, record.offset, reason
        )
        about = {
            "topic": self._topic,
            "partition": record.partition,
            "offset": record.offset,
            "reason": reason,
        }
        headers = [(_HEADER + name, str(value).encode()) for name, value in about.items()]
        value = (record.value or b"")[:LARGEST_DEAD_LETTER]
        return Outgoing(0, value, record.key, (*record.headers, *headers))


def waiting(cluster: Cluster) -> Iterator[tuple[dict[str, str], Any]]:
    """Each dead letter that has not been sent again: where it came from and why, and itself."""
    return ((about, record) for about, record, is_copy in _unsent(cluster) if not is_copy)


def _unsent(cluster: Cluster) -> Iterator[tuple[dict[str, str], Any, bool]]:
    """A record that was delivered twice, as after a rebalance, is set aside twice."""
    partition, group = cluster.partition(DEAD_LETTERS, 0), cluster.name(_RESENT_GROUP)
    with cluster.admin() as admin:
        resent = admin.list_group_offsets(group)[group].get(partition)
    seen = set()
    for record in cluster.read_to_end(DEAD_LETTERS, resent.offset if resent else 0):
        ours = ((name, value) for name, value in record.headers if name.startswith(_HEADER))
        about = {name.removeprefix(_HEADER): value.decode() for name, value in ours}
        origin = about["topic"], about["partition"], about["offset"], crc32(record.value or b"")
        yield about, record, origin in seen
        seen.add(origin)


def resend(cluster: Cluster, outbox: Outbox) -> int:
    sent, end = 0, 0
    for about, record, is_copy in _unsent(cluster):
        end = record.offset + 1
        if not is_copy:
            headers = tuple(each for each in record.headers if not each[0].startswith(_HEADER))
            original = Outgoing(int(about["partition"]), record.value, record.key, headers)
            outbox.send(about["topic"], [original])
            sent += 1
    if sent:
        with cluster.admin() as admin:
            offsets = {cluster.partition(DEAD_LETTERS, 0): OffsetAndMetadata(end)}
            admin.alter_group_offsets(cluster.name(_RESENT_GROUP), offsets)
    return sent
