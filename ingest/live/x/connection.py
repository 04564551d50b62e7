"""One connection to the filtered stream, read by tweepy in a thread of its own."""

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import msgspec
import requests
import tweepy

from ingest.live.clock import Clock
from ingest.live.x.api import TWEET_FIELDS, RetryError, Session, bearer_token, explain
from tickertone_core.settings import Settings

_PATIENCE_SECONDS = 5


class Line(NamedTuple):
    """A post, or with no payload, a sign that every earlier post has arrived."""

    heard_at: float
    payload: bytes = b""
    tags: tuple[str, ...] = ()


class Connection(tweepy.StreamingClient):
    """Ends at the first trouble: tweepy's own retries cannot be woken, and never give up.

    X charges for what it sends, read or not. So this thread never waits for downstream, and
    hangs up when its lines are not collected, or when they pass the number that can be paid for.
    """

    def __init__(self, settings: Settings, clock: Clock, credit: int) -> None:
        super().__init__(bearer_token(settings), daemon=True)
        self.session = Session(settings)
        self.most_posts = credit
        self.opened_at: float | None = None
        self.error: Exception | None = None
        self.ended = threading.Event()
        self._clock = clock
        self._lines: SimpleQueue[Line | None] = SimpleQueue()
        self._posts = 0
        self._collected_at = time.monotonic()
        self._unwanted = False

    def open(self) -> None:
        self.filter(threaded=True, tweet_fields=TWEET_FIELDS)

    def collect(self, timeout: float) -> list[Line]:
        """Wait for a line, and take all that have come."""
        lines = []
        with suppress(Empty):
            lines.append(self._lines.get(timeout=timeout))
            while True:
                lines.append(self._lines.get_nowait())
        self._collected_at = time.monotonic()
        return [line for line in lines if line]

    def hang_up(self) -> None:
        self._unwanted = True
        self.disconnect()
        if self.session.response is not None:
            with suppress(OSError, RuntimeError, ValueError):  # It may have closed already.
                self.session.response.raw.shutdown()

    def on_connect(self) -> None:
        self.opened_at = self._clock.now()
        if self._unwanted:
            self.disconnect()

    def on_keep_alive(self) -> None:
        self._keep(Line(self._clock.now()))

    def on_data(self, raw_data: bytes) -> None:
        message = msgspec.json.decode(raw_data)
        if "data" not in message:
            return self._end(RetryError("X ended the stream"))
        self._posts += 1
        tags = tuple(rule.get("tag") or "" for rule in message.get("matching_rules") or [])
        return self._keep(Line(self._clock.now(), raw_data, tags))

    def on_request_error(self, status_code: int) -> None:
        assert self.session.response is not None
        self._end(explain(self.session.response, self._clock.now()))

    def on_closed(self, response: requests.Response) -> None:
        if self.running:
            self._end(RetryError("X closed the stream"))

    def on_connection_error(self) -> None:
        self._end(RetryError("the stream broke or went silent"))

    def on_exception(self, exception: Any) -> None:
        self._end(RetryError(f"the stream could not be read ({type(exception).__name__})"))

    def on_disconnect(self) -> None:
        self.ended.set()
        self._lines.put(None)

    def _keep(self, line: Line) -> None:
        self._lines.put(line)
        if self._posts >= self.most_posts:
            self._end(RetryError("posts came faster than the budget could be checked"))
        elif time.monotonic() - self._collected_at > _PATIENCE_SECONDS:
            self._end(RetryError("downstream is too slow for the stream"))

    def _end(self, error: Exception) -> None:
        if not self._unwanted:
            self.error = self.error or error
        self.disconnect()
