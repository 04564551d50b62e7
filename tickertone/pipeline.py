"""A post's way from a source to its bucket: match, score, count."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event
from typing import TYPE_CHECKING, Protocol

import polars as pl

from aggregator.store import Store, open_store
from ingest.matching import Matcher
from scorer.registry import load_scorer
from scorer.stage import score_mentions
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.settings.pipeline import DEFAULT_SCORER
from tickertone_core.watchlist import Entity, is_demo

if TYPE_CHECKING:
    from ingest.service import PostSender


class Sink(Protocol):
    """Where posts go. `prepare` may work on the next batch while `commit` finishes this one."""

    matcher: Matcher
    counts_once: bool
    """Whether `commit` itself leaves out what was counted before, or takes everything."""

    def prepare(self, mentions: pl.DataFrame) -> pl.DataFrame: ...

    def commit(self, prepared: pl.DataFrame) -> pl.DataFrame:
        """Returns, once they are safe, the `id` and `entity` of the mentions that were taken."""

    def deliver(self, posts: pl.DataFrame) -> None:
        self.commit(self.prepare(self.matcher.mentions(posts)))


class StoreSink(Sink):
    """All three stages in this process."""

    counts_once = True

    def __init__(self, store: Store, settings: Settings, watchlist: list[Entity]) -> None:
        self._store = store
        self.scorer = load_scorer(settings.scorer or DEFAULT_SCORER, settings)
        store.remember(watchlist)
        store.expire_text()
        self.matcher = Matcher(watchlist)

    def prepare(self, mentions: pl.DataFrame) -> pl.DataFrame:
        return score_mentions(self._store.uncounted(mentions, self.scorer.name), self.scorer)

    def commit(self, prepared: pl.DataFrame) -> pl.DataFrame:
        return self._store.add(prepared)


class KafkaSink(Sink):
    """Only the matching is done here. The scorer and aggregator services do the rest."""

    counts_once = False

    def __init__(self, sender: "PostSender", watchlist: list[Entity]) -> None:
        self._sender = sender
        self.matcher = Matcher(watchlist)

    def prepare(self, mentions: pl.DataFrame) -> pl.DataFrame:
        return mentions

    def commit(self, prepared: pl.DataFrame) -> pl.DataFrame:
        self._sender.send(prepared)
        return prepared


@contextmanager
def open_sink(settings: Settings) -> Iterator[Sink]:
    """For recorded posts: Kafka if the settings name brokers, else the store."""
    if settings.kafka:
        with open_kafka_sink(settings, watchlist_for(settings), None) as sink:
            yield sink
    else:
        with open_store(settings) as store:
            yield StoreSink(store, settings, watchlist_for(settings, store))


@contextmanager
def open_kafka_sink(
    settings: Settings, watchlist: list[Entity], live_until: Event | None
) -> Iterator[Sink]:
    """A service passes its stop event, and its posts overtake those of replays."""
    from ingest.service import PostSender  # Kafka's client is slow to import.
    from tickertone_core.kafka.cluster import Cluster

    sender = PostSender(Cluster(settings), watchlist, live_until)
    with closing(sender):
        sender.connect()
        yield KafkaSink(sender, watchlist)


def watchlist_for(settings: Settings, store: Store | None = None) -> list[Entity]:
    """What the settings name, or else what the store remembers."""
    watchlist = settings.watchlist
    if store:
        watchlist = store.completed(watchlist) or [
            entity for entity in store.watchlist() if not is_demo(entity.id)
        ]
    if not watchlist:
        raise UserError(
            "Nothing to watch. Add --preset nigerian-banks, --watch @handle or --watch '$TICKER', "
            "or list [[watch]] tables in tickertone.toml."
        )
    return watchlist
