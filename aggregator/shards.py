"""What a shard knows of itself: its entities and their zones, its scorers, its Kafka position."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

from aggregator.backends import Backend, Change, begin, key_in
from aggregator.buckets import DAYS

SCORER_FIELD = "scorer:"
OLDEST_TEXT = "oldest_text"
POSITION = "position"

T = TypeVar("T")


class Member(NamedTuple):
    number: int
    """Stands for the entity in marks."""
    timezone: str


def change_shards(
    backend: Backend, shards: Iterable[int], plan: Callable[[dict[int, Change]], Mapping[int, T]]
) -> dict[int, T]:
    """Commit what `plan` writes, planning again for shards that someone else changed meanwhile.

    Returns what `plan` gave for each shard on the attempt that took effect.
    """
    results: dict[int, T] = {}
    pending = sorted(shards)
    while pending:
        changes = dict(zip(pending, begin(backend, pending), strict=True))
        planned = plan(changes)
        written = [change for change in changes.values() if change.keys]
        applied = backend.commit(written) if written else []
        pending = [int(c.tag) for c, done in zip(written, applied, strict=True) if not done]
        results |= {shard: planned[shard] for shard in planned.keys() - pending}
    return results


def scorers_in(change: Change) -> list[str]:
    return [f.removeprefix(SCORER_FIELD) for f in change.head if f.startswith(SCORER_FIELD)]


def members_of(backend: Backend, shard: int | str) -> dict[str, Member]:
    (stored,) = backend.read_all([key_in(shard, "entities")])
    pairs = {entity: value.decode().split() for entity, value in stored.items()}
    return {entity: Member(int(number), zone) for entity, (number, zone) in pairs.items()}


def enrol(backend: Backend, change: Change, zones: Mapping[str, str]) -> dict[str, Member]:
    """Each entity's number and zone. One that has counts keeps the zone they were made in."""
    members = members_of(backend, change.tag)
    for entity, zone in zones.items():
        known = members.get(entity)
        if known and (known.timezone == zone or _has_counts(backend, change, entity)):
            continue
        number = known.number if known else len(members)
        members[entity] = Member(number, zone)
        change.set(key_in(change.tag, "entities"), entity, f"{number} {zone}".encode())
    return members


def _has_counts(backend: Backend, change: Change, entity: str) -> bool:
    return any(backend.fields(DAYS.key(scorer, entity)) for scorer in scorers_in(change))
