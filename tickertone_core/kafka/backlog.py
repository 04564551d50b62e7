"""Records that are fetched but not yet handled, so that live ones can overtake a replay's."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any

_FULL_BYTES = 2 * 2**20
_RECORD_OVERHEAD = 500


class Backlog:
    def __init__(self) -> None:
        self._queues: dict[int, deque[Any]] = defaultdict(deque)
        self._bytes: dict[int, int] = defaultdict(int)

    def __bool__(self) -> bool:
        return any(self._queues.values())

    def holds(self, partition: int) -> bool:
        return bool(self._queues[partition])

    def is_full(self, partition: int) -> bool:
        return self._bytes[partition] >= _FULL_BYTES

    def add(self, partition: int, records: list[Any]) -> None:
        self._queues[partition].extend(records)
        self._bytes[partition] += sum(map(size_of, records))

    def take(self, partitions: Iterable[int], budget: float) -> list[Any]:
        """About `budget` bytes from those partitions, the longest-waiting records first."""
        queues = [self._queues[partition] for partition in partitions]
        taken: list[Any] = []
        while budget > 0 and (queues := [queue for queue in queues if queue]):
            record = min(queues, key=lambda queue: queue[0].timestamp).popleft()
            self._bytes[record.partition] -= size_of(record)
            budget -= size_of(record)
            taken.append(record)
        return taken


def size_of(record: Any) -> int:
    return len(record.value or b"") + _RECORD_OVERHEAD
