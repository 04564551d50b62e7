"""Bluesky's Jetstream: every post of the network, free, matched here."""

import time
from collections import deque
from urllib.parse import urlencode

import msgspec
from websockets.exceptions import InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from ingest.formats.bluesky import posts_from_payloads
from ingest.live.clock import Backoff, utc
from ingest.live.feed import Feed
from tickertone_core.errors import UserError

_POSTS = "app.bsky.feed.post"
_BATCH_SECONDS = 0.11  # Each batch costs every stage a fixed time, so smaller ones arrive later.
_BATCH_EVENTS = 2000
_EVENT_BYTES = 4 * 2**20
_CHECKPOINT_SECONDS = 3
_REWIND_SECONDS = 5
_SILENT_SECONDS = 30
_RECENT_POSTS = 50_000


class _Commit(msgspec.Struct):
    operation: str = ""
    collection: str = ""
    rkey: str = ""


class _Event(msgspec.Struct):
    """Just enough of an event to move the cursor and to see a deletion."""

    time_us: int
    did: str = ""
    commit: _Commit | None = None


_decode = msgspec.json.Decoder(_Event).decode


class BlueskySource:
    def __init__(self, feed: Feed) -> None:
        try:
            parse_uri(feed.settings.bluesky_url)
        except (InvalidURI, ValueError) as error:
            raise UserError(f"bluesky_url cannot be used: {error}.") from None
        self._feed = feed
        self._cursors = feed.state.documents("cursors")
        self._entities = [entity.id for entity in feed.settings.watchlist]
        self._backoff = Backoff(0.25, 30)
        # Event times in microseconds: stored, and delivered but not yet stored.
        self._saved: int | None = None
        self._reached: int | None = None
        self._deleted: set[str] = set()
        self._recent: deque[str] = deque(maxlen=_RECENT_POSTS)

    def run(self) -> None:
        feed = self._feed
        while feed.active():
            self._saved, self._reached = feed.patiently(self._cursors.get, "bluesky"), None
            problem = self._read_connection()
            feed.patiently(self._checkpoint)
            if problem:
                feed.health.report("read", f"Jetstream {problem}. Trying again.")
                feed.wait(self._backoff.next())

    def _read_connection(self) -> str | None:
        """Read one connection to its end, and say what ended it."""
        try:
            socket = connect(
                self._address(), max_size=_EVENT_BYTES, close_timeout=0.3, ping_interval=None
            )
        except (OSError, WebSocketException) as error:
            return f"cannot be reached: {error}"
        with socket:
            try:
                return self._read(socket)
            except WebSocketException:
                return "closed the connection"

    def _address(self) -> str:
        query: dict[str, str | int] = {"wantedCollections": _POSTS}
        if self._saved:
            query["cursor"] = self._saved - _REWIND_SECONDS * 10**6
        url = self._feed.settings.bluesky_url
        return url + ("&" if "?" in url else "?") + urlencode(query)

    def _read(self, socket: ClientConnection) -> str | None:
        feed = self._feed
        heard_at = saved_at = feed.clock.now()
        next_batch = 0.0
        while feed.active():
            if payloads := _receive(socket, next_batch):
                next_batch = time.monotonic() + _BATCH_SECONDS
                self._take(payloads)
                heard_at = feed.clock.now()
            elif feed.clock.now() - heard_at > _SILENT_SECONDS:
                return "has gone silent"
            if feed.clock.now() - saved_at >= _CHECKPOINT_SECONDS:
                feed.patiently(self._checkpoint)
                saved_at = feed.clock.now()
        return None

    def _take(self, payloads: list[bytes]) -> None:
        times, created = [], []
        for payload in payloads:
            try:
                event = _decode(payload)
            except (msgspec.DecodeError, RecursionError, UnicodeError):
                continue
            times.append(event.time_us)
            if (commit := event.commit) and commit.collection == _POSTS:
                if commit.operation == "delete":
                    self._deleted.add(f"at://{event.did}/{_POSTS}/{commit.rkey}")
                else:
                    created.append(payload)
        if not times:
            return
        if self._reached is None:
            self._feed.patiently(self._begin_at, times[0])
        if created:
            self._recent.extend(self._feed.deliver(posts_from_payloads(created)))
        self._reached = max(self._reached or 0, *times)
        self._feed.health.read_succeeded()
        self._feed.health.report("read", None)

    def _begin_at(self, first: int) -> None:
        # Jetstream moves a cursor that is too old forward, and does not say so.
        if self._saved and first > self._saved + _SILENT_SECONDS * 10**6:
            start, end = utc(self._saved / 1e6), utc(first / 1e6)
            reason = "older than Jetstream's replay"
            self._feed.state.coverage.mark_gap("bluesky", self._entities, start, end, reason)
            self._saved = None
        self._saved = self._saved or first

    def _checkpoint(self) -> None:
        state = self._feed.state
        if self._deleted:
            # The whole network's deletions pass here; only ours are worth remembering.
            on_their_way = self._deleted.intersection(self._recent)
            if on_their_way:
                state.forget(on_their_way, also_on_arrival=True)
            state.forget(self._deleted - on_their_way, also_on_arrival=False)
            self._deleted.clear()
        if self._saved and self._reached and self._reached >= self._saved:
            if self._reached > self._saved:
                start, end = utc(self._saved / 1e6), utc(self._reached / 1e6)
                state.coverage.mark_read("bluesky", self._entities, start, end)
                self._backoff.reset()
            self._cursors.put({"bluesky": self._reached})
            self._saved = self._reached


def _receive(socket: ClientConnection, deadline: float) -> list[bytes]:
    """The events that have come by the deadline, or none after half a second."""
    payloads: list[bytes] = []
    try:
        payloads.append(socket.recv(0.5, decode=False))
        while len(payloads) < _BATCH_EVENTS:
            payloads.append(socket.recv(max(deadline - time.monotonic(), 0), decode=False))
    except TimeoutError:
        pass
    except WebSocketException:
        if not payloads:  # Otherwise the next call raises it again.
            raise
    return payloads
