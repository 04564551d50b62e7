"""The store: counts, their marks and everything kept beside them, in SQLite or Redis."""

import os
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Self

import polars as pl

from aggregator import counting, erasing
from aggregator.backends import Backend, Change, begin
from aggregator.backends.sqlite import SqliteBackend
from aggregator.coverage import Coverage
from aggregator.documents import Documents
from aggregator.shards import change_shards, enrol, scorers_in
from tickertone_core.errors import UserError
from tickertone_core.keys import SHARDS, shard_of
from tickertone_core.settings import Settings
from tickertone_core.settings.pipeline import DEFAULT_SCORER
from tickertone_core.watchlist import Entity, combine, is_demo

FORMAT_VERSION = 1
IMPORTING = "importing"


def open_store(settings: Settings, *, create: bool = True) -> "Store":
    return Store(open_backend(settings, create=create), settings)


def open_backend(settings: Settings, *, create: bool = True) -> Backend:
    if settings.store.startswith(("redis://", "rediss://")):
        from aggregator.backends.redis import RedisBackend  # Slow to import.

        password = settings.redis_password
        return RedisBackend(settings.store, password.get_secret_value() if password else None)
    if "://" in settings.store:
        raise UserError("--store takes a file's path, or a redis:// or rediss:// URL.")
    path = Path(os.path.expanduser(settings.store))  # noqa: PTH111 (Path's raises on `~nobody`.)
    if not (create or path.exists()):
        raise UserError(
            f"There is no store at {path}. "
            "Name one with --store, or fill this one with `tickertone replay FILE`."
        )
    return SqliteBackend(path)


class Store:
    """Safe to share between threads, and between processes."""

    def __init__(self, backend: Backend, settings: Settings) -> None:
        self.backend = backend
        self.settings = settings
        self.coverage = Coverage(self.documents("coverage"))
        self._meta = self.documents("meta")
        self._watchlist = self.documents("watchlist")
        meta = self._meta.all()
        if IMPORTING in meta:
            raise UserError(f"An import into {backend.location} is unfinished. Run it again.")
        if (version := meta.get("format", FORMAT_VERSION)) > FORMAT_VERSION:
            raise UserError(
                f"{backend.location} has format {version}, and this version of tickertone reads "
                f"up to format {FORMAT_VERSION}. Upgrade tickertone."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.backend.close()

    def documents(self, name: str) -> Documents:
        return Documents(self.backend, name)

    @property
    def is_demo(self) -> bool:
        return any(map(is_demo, self.entity_ids()))

    def entity_ids(self) -> list[str]:
        return sorted(self._watchlist.keys())

    def watchlist(self) -> list[Entity]:
        stored = self._watchlist.all()
        return [Entity(**stored[entity_id]) for entity_id in sorted(stored)]

    def entity(self, entity_id: str) -> Entity:
        stored = self._watchlist.get(entity_id.lstrip("@$").lower())
        if stored is None:
            known = self.entity_ids()
            listed = ", ".join(known[:20]) + (", ..." if known[20:] else "")
            raise UserError(f"No entity '{entity_id}' in the store. It has: {listed or 'none'}.")
        return Entity(**stored)

    def completed(self, entities: Sequence[Entity]) -> list[Entity]:
        """A bare `@handle` or `$TICKER` stands for the stored entity with its id, if any."""
        stored = self._watchlist.many(entity.id for entity in entities)
        return combine([Entity(**fields) for fields in stored.values()], entities)

    def remember(self, entities: Sequence[Entity]) -> None:
        """Add to the stored watchlist. Refuses to change the zone of an entity that has counts."""
        self._keep_demo_apart([entity.id for entity in entities])
        entities = self.completed(entities)
        zones: dict[int, dict[str, str]] = defaultdict(dict)
        for entity in entities:
            zones[shard_of(entity.id)][entity.id] = entity.timezone

        def plan(changes: dict[int, Change]) -> dict[int, None]:
            for shard, change in changes.items():
                members = enrol(self.backend, change, zones[shard])
                for entity, zone in zones[shard].items():
                    if members[entity].timezone != zone:
                        raise UserError(
                            f"'{entity}' has counts in the time zone {members[entity].timezone}, "
                            f"not {zone}. Keep that zone, or run `tickertone reset {entity}` first."
                        )
            return {}

        change_shards(self.backend, zones, plan)
        if self._meta.get("format") is None:
            self._meta.put({"format": FORMAT_VERSION})
        stored = self._watchlist.many(entity.id for entity in entities)
        wanted = {e.id: e.model_dump(mode="json", exclude_defaults=True) for e in entities}
        self._watchlist.put({key: new for key, new in wanted.items() if new != stored.get(key)})

    def scorers(self) -> list[str]:
        return sorted({name for shard in self._heads() for name in scorers_in(shard)})

    def choose_scorer(self, name: str | None) -> str:
        """The scorer whose counts to read: the one named, the only one, or the default."""
        stored = self.scorers()
        chosen = name or (stored[0] if len(stored) == 1 else DEFAULT_SCORER)
        if stored and chosen not in stored:
            raise UserError(
                f"The store has no counts from '{chosen}'. Use --scorer {' or '.join(stored)}."
            )
        return chosen

    def revision(self) -> str:
        """Changes whenever any count does."""
        return "".join(shard.expected_token[:4].decode() for shard in self._heads())

    def add(
        self, scores: pl.DataFrame, advances: Mapping[int, counting.Advance] | None = None
    ) -> pl.DataFrame:
        """Count a batch of scores, each once, and return the `id` and `entity` of the new ones."""
        return counting.count(self.backend, self.settings, scores, advances or {})

    def uncounted(self, mentions: pl.DataFrame, scorer: str) -> pl.DataFrame:
        return counting.uncounted(self.backend, mentions, scorer)

    def positions(self, topic_id: str) -> list[int]:
        """For each shard, how far into its partition of `scores` its counts reach."""
        return [counting.position_in(shard.head, topic_id) for shard in self._heads()]

    def reset(
        self,
        entities: Sequence[str],
        first: date | None = None,
        last: date | None = None,
        scorer: str | None = None,
    ) -> int:
        return erasing.reset(self.backend, entities, first or date.min, last or date.max, scorer)

    def remove(self, entities: Sequence[str]) -> int:
        """Clear all their counts, and take them off the stored watchlist."""
        cleared = self.reset(entities)
        self._watchlist.put(dict.fromkeys(entities))
        return cleared

    def forget(self, post_ids: Iterable[str], *, also_on_arrival: bool = True) -> int:
        return erasing.forget(self.backend, list(post_ids), also_on_arrival)

    def text_cutoff(self) -> float:
        """Text stored before this moment has expired."""
        return time.time() - self.settings.text_days * 86400

    def expire_text(self) -> None:
        erasing.expire_text(self.backend, self.text_cutoff())

    def _keep_demo_apart(self, arriving: list[str]) -> None:
        """Real entities displace the demo's, and the demo never joins real ones."""
        stored = self.entity_ids()
        if any(map(is_demo, arriving)):
            if not all(map(is_demo, stored + arriving)):
                raise UserError(
                    f"{self.backend.location} is for real counts, and ids that start with `demo.` "
                    "are the demo's. Give the demo its own --store."
                )
        elif arriving and (generated := list(filter(is_demo, stored))):
            self.remove(generated)

    def _heads(self) -> list[Change]:
        return begin(self.backend, range(SHARDS))
