"""The live sources by name. A new one is a class with `run`, and a line in `SOURCES`."""

from pkgutil import resolve_name
from typing import Protocol

from ingest.live.feed import Feed
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

SOURCES = {
    "bluesky": "ingest.live.bluesky:BlueskySource",
    "x": "ingest.live.x.source:XSource",
}


class Source(Protocol):
    """Built from a `Feed`, without touching the network or the store."""

    def run(self) -> None:
        """Read while `feed.active()`. Called again whenever this process regains the lease."""


def chosen_sources(settings: Settings) -> list[str]:
    """The sources to read; empty when none is configured."""
    names = list(dict.fromkeys(name.lower() for name in settings.sources))
    for name in names:
        if name not in SOURCES:
            raise UserError(f"sources: there is no '{name}'. Choose {' or '.join(SOURCES)}.")
    return names or (["x"] if settings.x_bearer_token else [])


def open_source(feed: Feed) -> Source:
    source: Source = resolve_name(SOURCES[feed.name])(feed)
    return source
