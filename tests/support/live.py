"""Live sources wired to a real store: stepped by hand on a fake clock, or run in a thread."""

import threading
import time
from collections import Counter
from contextlib import contextmanager

from aggregator.counts import read_counts
from ingest.live import run_sources
from ingest.live.feed import Feed
from ingest.live.x.source import XSource
from ingest.matching import Matcher
from scorer.stage import score_mentions
from tests.support.fake_x import TOKEN
from tests.support.posts import WordScorer
from tickertone_core.schemas import COLUMNS
from tickertone_core.settings import Settings

ACME = {"id": "acme", "name": "Acme Bank", "handles": ["acme", "acme_help"], "cashtags": ["ACME"]}
BOLT = {"id": "bolt", "handles": ["boltbank"]}


def x_settings(x, watch=(ACME, BOLT), **settings):
    return Settings(**{"x_bearer_token": TOKEN, "x_api_url": x.url, **settings}, watch=list(watch))


class Downstream:
    """Counts what it is given, and remembers it. `trouble` is called first."""

    def __init__(self, store, watchlist):
        store.remember(watchlist)
        self._store, self._matcher = store, Matcher(watchlist)
        self.deliveries = Counter()
        self.trouble = lambda: None

    def __call__(self, posts):
        self.trouble()
        self._store.add(score_mentions(self._matcher.mentions(posts), WordScorer()))
        self.deliveries.update(posts["id"])


class Ingester:
    """One process's X source. A new one on the same store is a restart."""

    def __init__(self, x, store, recorder=None, **settings):
        self.clock, self.settings = x.clock, x_settings(x, **settings)
        self.downstream = Downstream(store, self.settings.watchlist)
        self.feed = Feed(
            "x",
            self.settings,
            store,
            self.downstream,
            threading.Event(),
            recorder=recorder,
            clock=x.clock,
        )
        self.source = XSource(self.feed)
        self.health, self.stream = self.feed.health, self.source.stream

    def poll(self, after=60):
        self.clock.time += after
        self.source.poller.poll()

    def stream_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "the stream did not get there"
            self.stream.step(0.01)

    def connect(self):
        self.stream_until(lambda: self.source.poller.streamed)


def totals(store, entity):
    """The entity's counts by column, without those that are zero."""
    sums = read_counts(store, [entity]).select(COLUMNS).sum().row(0, named=True)
    return {column: n for column, n in sums.items() if n}


def counted(store, entity):
    return sum(totals(store, entity).values())


def gaps(store, clock):
    """Those in the fake clock's time. The store adds one from there to the real present."""
    return [gap for gap in store.coverage.gaps() if gap.end.timestamp() <= clock.now()]


def in_a_gap(post, entity, found):
    return any(
        gap.entity == entity and gap.start.timestamp() <= post.time < gap.end.timestamp()
        for gap in found
    )


@contextmanager
def running(settings, store, downstream=None, **options):
    downstream = downstream or Downstream(store, settings.watchlist)
    stop, errors = threading.Event(), []

    def run():
        try:
            run_sources(settings, store, downstream, stop, **options)
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield downstream
    finally:
        stop.set()
        thread.join(15)
    assert not thread.is_alive()
    assert not errors, errors
