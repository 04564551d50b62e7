"""The way into Kafka: mentions go to `posts`."""

import logging
from collections.abc import Sequence
from threading import Event

import polars as pl

from tickertone_core import monitoring
from tickertone_core.errors import UnavailableError
from tickertone_core.kafka.cluster import POSTS, Cluster, lanes_of
from tickertone_core.kafka.notices import announce
from tickertone_core.kafka.outbox import Outbox
from tickertone_core.keys import post_keys, scramble
from tickertone_core.watchlist import Entity

log = logging.getLogger(__name__)


class PostSender:
    """Live posts use the first half of the partitions and replays the second."""

    def __init__(
        self, cluster: Cluster, watchlist: Sequence[Entity], live_until: Event | None
    ) -> None:
        self._cluster, self._watchlist = cluster, watchlist
        self._live, self._stop = live_until is not None, live_until or Event()
        self._outbox = Outbox(cluster)
        self._lane: range | None = None

    def connect(self) -> range:
        if self._lane is None:
            partitions = range(len(self._cluster.create_topics()[POSTS]["partitions"]))
            announce(self._outbox, self._watchlist)
            live, replays = lanes_of(partitions)
            self._lane = live if self._live else replays or live
        return self._lane

    def send(self, mentions: pl.DataFrame) -> None:
        try:
            lane = self.connect()
            self._wait_for_room()
            # By post, not by entity: a busy bank spreads over the scorers, yet copies of one
            # post stay in order, so the first still wins.
            partitions = lane.start + scramble(post_keys(mentions["id"])) % len(lane)
            self._outbox.send_batch(POSTS, mentions, pl.Series(partitions))
        except UnavailableError:
            self._lane = None  # Kafka may come back without its topics.
            raise
        monitoring.MENTIONS.inc(mentions.height)

    def close(self) -> None:
        self._outbox.close()

    def _wait_for_room(self) -> None:
        if not self._outbox.has_room(POSTS):
            log.info("Waiting for the scorers to catch up.")
        while not self._outbox.has_room(POSTS):
            if self._stop.wait(1):
                raise UnavailableError("Stopped while waiting for the scorers.")
