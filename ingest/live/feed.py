"""All that a source needs from the program: a way downstream, the store, a lease and a clock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import ParamSpec, TypeVar

import polars as pl

from ingest.live.clock import Backoff, Clock
from ingest.live.health import Health
from ingest.live.lease import Lease
from ingest.live.recording import Recorder
from ingest.matching import Matcher
from tickertone_core.errors import UnavailableError, UserError
from tickertone_core.settings import Settings
from tickertone_core.state import State

Deliver = Callable[[pl.DataFrame], None]
P = ParamSpec("P")
T = TypeVar("T")

_STUCK_SECONDS = 120


class StoppedError(Exception):
    """Told to stop while waiting for the store or downstream. No cursor has moved."""


class Feed:
    def __init__(
        self,
        name: str,
        settings: Settings,
        state: State,
        deliver: Deliver,
        stop: threading.Event,
        *,
        recorder: Recorder | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.name, self.settings, self.state, self.stop = name, settings, state, stop
        self.clock = clock or Clock()
        self.lease = Lease(state, name, self.clock)
        self.health = Health(state, name, self.clock)
        self._deliver, self._recorder = deliver, recorder
        self._matcher = Matcher(settings.watchlist)
        self._turned_at = time.monotonic()
        self._downstream = threading.Lock()

    def active(self) -> bool:
        """Whether this process may read. Sources ask before every read."""
        self._turned_at = time.monotonic()
        return not self.stop.is_set() and self.patiently(self.lease.hold)

    def healthy(self) -> bool:
        """The source's loop turns, or is held back by a slow downstream."""
        patience = _STUCK_SECONDS + self.settings.x_timeout
        return self._downstream.locked() or time.monotonic() - self._turned_at < patience

    def wait(self, seconds: float) -> None:
        until = self.clock.now() + seconds
        while (left := until - self.clock.now()) > 0 and not self.stop.is_set():
            self._turned_at = time.monotonic()
            self.clock.wait(min(left, 5), self.stop)

    def patiently(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Repeat a call for as long as the store or downstream is away."""
        backoff = Backoff(0.25, 5)
        subject = f"waiting in thread {threading.get_ident()}"
        try:
            while True:
                try:
                    return call(*args, **kwargs)
                except UnavailableError as error:
                    self.health.report(subject, f"Reading is held back. {error}")
                    self.wait(backoff.next())
                    if self.stop.is_set():
                        raise StoppedError from None
        finally:
            self.health.report(subject, None)

    def deliver(self, posts: pl.DataFrame) -> list[str]:
        """Send on the posts that name a watched entity. Returns their ids once they are safe."""
        if posts.is_empty():
            return []
        matched = posts.join(
            self._matcher.mentions(posts).select("id"), on="id", how="semi", maintain_order="left"
        )
        if matched.is_empty():
            return []
        if self._recorder:
            self._recorder.write(matched, self.name, self.clock.now())
        with self._downstream:
            self.patiently(self._deliver, matched)
            self._turned_at = time.monotonic()
        newest = matched.select(pl.col("created_at").max().dt.epoch("ms")).item() / 1000
        self.health.last_post_at = max(self.health.last_post_at or 0, newest)
        return matched["id"].to_list()


@contextmanager
def every(seconds: float, chore: Callable[[], object]) -> Iterator[None]:
    """Do a chore in the background, so that it goes on while the reader is blocked."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            with suppress(UserError):  # The reader meets it too, and deals with it.
                chore()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(0.3)
