"""A Jetstream server on a loopback port: replay from a cursor, then live events."""

import json
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

POSTS = "app.bsky.feed.post"
REPLAY_SECONDS = 36 * 3600


class FakeJetstream:
    def __init__(self):
        self.events = []
        self.connections = []
        """The query of each connection so far."""
        self._changed = threading.Condition()
        self._generation = 0
        self._server = serve(self._subscribe, "127.0.0.1", 0)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/subscribe"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self.drop()
        self._server.shutdown()

    def drop(self):
        with self._changed:
            self._generation += 1
            self._changed.notify_all()

    def post(self, text, *, did="did:plc:customer", ago=0.0):
        """Returns the post's id."""
        rkey = f"3k{len(self.events):011}"
        written = datetime.fromtimestamp(time.time() - ago, UTC).isoformat()
        record = {"$type": POSTS, "text": text, "createdAt": written}
        self._commit(did, ago, operation="create", rkey=rkey, record=record)
        return f"at://{did}/{POSTS}/{rkey}"

    def delete(self, post_id):
        did, _, rkey = post_id.removeprefix("at://").split("/")
        self._commit(did, 0, operation="delete", rkey=rkey)

    def send(self, frame, time_us=None):
        with self._changed:
            self.events.append((time_us or time.time_ns() // 1000, frame))
            self._changed.notify_all()

    def _commit(self, did, ago, **commit):
        time_us = int((time.time() - ago) * 1e6)
        event = {"did": did, "time_us": time_us, "kind": "commit"}
        self.send(json.dumps(event | {"commit": {"collection": POSTS, **commit}}), time_us)

    def _subscribe(self, socket):
        query = dict(parse_qsl(urlsplit(socket.request.path).query))
        with self._changed:
            generation, position = self._generation, len(self.events)
            if "cursor" in query:
                cursor = max(int(query["cursor"]), (time.time() - REPLAY_SECONDS) * 1e6)
                position = sum(time_us < cursor for time_us, _ in self.events)
            self.connections.append(query)
        with suppress(ConnectionClosed):
            while generation == self._generation:
                with self._changed:
                    frames = [frame for _, frame in self.events[position:]]
                    if not frames and generation == self._generation:
                        self._changed.wait()
                for frame in frames:
                    socket.send(frame)
                position += len(frames)
