"""X as a live source: search on a schedule, and the stream beside it if that is chosen."""

import threading
from datetime import UTC, datetime
from queue import SimpleQueue

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from ingest.live.feed import Feed
from ingest.live.x.poller import Poller
from ingest.live.x.search import Search
from ingest.live.x.stream import Stream


class XSource:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self.search = Search(feed)
        self.poller = Poller(self.search)
        self.stream = Stream(self.search, self.poller) if feed.settings.x_mode == "stream" else None
        feed.health.silent_after = max(300, 3 * feed.settings.x_poll_seconds)

    def run(self) -> None:
        feed, polled = self._feed, threading.Event()
        errors: SimpleQueue[Exception] = SimpleQueue()

        def poll() -> None:
            try:
                self.poller.poll()
            except Exception as error:  # APScheduler would only log it.
                errors.put(error)
            polled.set()

        self.search.ledger.doubtful = True
        # This executor runs jobs in the scheduler's daemon thread. The default one's threads
        # would keep the program from ending for as long as a request hangs.
        scheduler = BackgroundScheduler(executors={"default": DebugExecutor()}, timezone=UTC)
        scheduler.add_job(
            poll,
            "interval",
            seconds=feed.settings.x_poll_seconds,
            next_run_time=datetime.now(UTC),
            misfire_grace_time=None,
        )
        scheduler.start()
        try:
            while errors.empty() and feed.active():
                if self.stream and polled.is_set():
                    self.stream.step()
                else:
                    feed.stop.wait(0.1)
        finally:
            try:
                if self.stream:
                    self.stream.close()
            finally:
                scheduler.shutdown()
        if not errors.empty():
            raise errors.get()
