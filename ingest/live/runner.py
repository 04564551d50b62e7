"""Runs each chosen source in a thread of its own, and watches over them."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import polars as pl

from ingest.live.clock import Clock
from ingest.live.feed import Deliver, Feed, StoppedError, every
from ingest.live.recording import Recorder
from ingest.live.registry import Source, chosen_sources, open_source
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.state import State

log = logging.getLogger(__name__)


def run_sources(
    settings: Settings,
    state: State,
    deliver: Deliver,
    stop: threading.Event,
    *,
    record: Path | None = None,
    alive: Callable[[], None] = lambda: None,
    clock: Clock | None = None,
) -> None:
    """Read until `stop` is set. `deliver` is called from other threads, one at a time.

    An error that waiting cannot cure stops every source, and is raised here.
    """
    names = chosen_sources(settings)
    if not names:
        raise UserError(
            "No live source is chosen. Set TICKERTONE_SOURCES=bluesky, which is free, "
            "or TICKERTONE_X_BEARER_TOKEN."
        )
    if not settings.watchlist:
        raise UserError("Nothing is watched. Give --watch, --preset or --config.")
    halt, turn = threading.Event(), threading.Lock()

    def deliver_in_turn(posts: pl.DataFrame) -> None:
        with turn:
            if halt.is_set():  # The caller may have closed its end.
                raise StoppedError
            deliver(posts)

    recorder = Recorder(record) if record else None
    feeds = [
        Feed(name, settings, state, deliver_in_turn, halt, recorder=recorder, clock=clock)
        for name in names
    ]
    readers = [_Reader(feed, open_source(feed)) for feed in feeds]
    try:
        with ExitStack() as chores:
            for reader in readers:
                reader.start()
                chores.enter_context(every(0.5, partial(_keep_lease, reader.feed)))
            _watch(feeds, stop, halt, alive)
    finally:
        halt.set()
        _finish(readers, 1.0)
        # In threads, since a store that is away can take long to say so.
        farewells = [threading.Thread(target=r.sign_off, daemon=True) for r in readers]
        for farewell in farewells:
            farewell.start()
        _finish(farewells, 0.7)
    for reader in readers:
        if reader.error:
            raise reader.error


class _Reader(threading.Thread):
    def __init__(self, feed: Feed, source: Source) -> None:
        super().__init__(name=f"source-{feed.name}", daemon=True)
        self.feed, self._source = feed, source
        self.error: Exception | None = None

    def run(self) -> None:
        feed, standing_by = self.feed, False
        try:
            while not feed.stop.is_set():
                if feed.active():
                    log.info("%s: reading.", feed.name)
                    standing_by = False
                    self._source.run()
                elif not (standing_by or feed.stop.is_set()):
                    log.info("%s: another process holds the lease. Standing by.", feed.name)
                    standing_by = True
                feed.wait(1)
        except StoppedError:
            pass
        except Exception as error:
            self.error = error
            feed.stop.set()

    def sign_off(self) -> None:
        with suppress(UserError):
            if self.feed.lease.hold():
                if self.error:
                    self.feed.health.report("fatal", f"Stopped. {self.error}", quietly=True)
                self.feed.health.publish(stopped=self.error is None)
                self.feed.lease.release()


def _keep_lease(feed: Feed) -> None:
    # A reader that is stuck lets its lease run out, so that a standby can take over.
    if not feed.stop.is_set() and feed.healthy() and feed.lease.hold():
        feed.health.publish_if_due()


def _watch(
    feeds: list[Feed], stop: threading.Event, halt: threading.Event, alive: Callable[[], None]
) -> None:
    due = 0.0
    while not (stop.wait(0.2) or halt.is_set()):
        if time.monotonic() >= due and all(feed.healthy() for feed in feeds):
            alive()
            due = time.monotonic() + 2
    halt.set()


def _finish(threads: Sequence[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        if thread.is_alive():
            thread.join(max(0, deadline - time.monotonic()))
