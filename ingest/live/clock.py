"""Time, in a form that tests can replace."""

import threading
import time
from datetime import UTC, datetime

HOUR = 3600
DAY = 24 * HOUR


class Clock:
    def now(self) -> float:
        return time.time()

    def wait(self, seconds: float, stop: threading.Event) -> None:
        stop.wait(seconds)


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Backoff:
    """Waits that double, up to a limit."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest, self._next = first, longest, first

    def next(self) -> float:
        wait, self._next = self._next, min(self._next * 2, self._longest)
        return wait

    def reset(self) -> None:
        self._next = self._first
