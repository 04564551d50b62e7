"""What live sources, prices and alerts may keep in the store."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol


@dataclass(frozen=True)
class Gap:
    """A time in which a source was not reading an entity's posts."""

    source: str
    entity: str
    start: datetime
    end: datetime
    reason: str


class Documents(Protocol):
    """A named set of JSON values. Any call may raise `UnavailableError`."""

    def get(self, key: str) -> Any:
        """The value, or None."""

    def many(self, keys: Iterable[str]) -> dict[str, Any]:
        """The values of those keys that have one."""

    def all(self) -> dict[str, Any]: ...

    def put(self, values: Mapping[str, Any]) -> None:
        """Write all the values at once. None deletes a key."""

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        """Replace a value by `change(value)`, atomically across processes, and return it.

        `change` gets None for a missing key, and runs again if another writer came first.
        """

    def update_each(self, keys: list[str], change: Callable[[Any], Any]) -> Mapping[str, Any]:
        """`update` for several keys, in one write."""


class Coverage(Protocol):
    """When each live source was really reading (counting rule 9)."""

    def mark_read(
        self, source: str, entities: Iterable[str], start: datetime, end: datetime
    ) -> None:
        """Every post of that time has been delivered. Time skipped between calls is a gap."""

    def mark_gap(
        self, source: str, entities: Iterable[str], start: datetime, end: datetime, reason: str
    ) -> None:
        """Say why a time went unread. What is already marked as read stays so."""

    def mark_lost(
        self, where: str, entities: Iterable[str], start: datetime, end: datetime, reason: str
    ) -> None:
        """Posts that had been read were lost on their way."""

    def gaps(self) -> list[Gap]:
        """Every open gap, oldest first."""


class State(Protocol):
    """The store, as a live source sees it."""

    @property
    def coverage(self) -> Coverage: ...

    def documents(self, name: str) -> Documents: ...

    def forget(self, post_ids: Iterable[str], *, also_on_arrival: bool = True) -> int:
        """Remove these posts' stored text, and return how many had any. Counts stay.

        `also_on_arrival` remembers the ids, for posts that are still on their way.
        """
