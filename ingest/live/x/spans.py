"""Stretches of X's timeline, and which of them have been read.

A post's id begins with its time in milliseconds, so one range of ids can stand for a range of
time, and for the exact place where a search stopped.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from ingest.live.clock import utc
from ingest.live.x.queries import Clause
from tickertone_core.state import State

FIRST_SECOND = 1288834975
"""Ids have carried their time since 2010-11-04."""

_EPOCH_MS = 1288834974657
_SEQUENCE_BITS = 22
_MOST_SPANS = 1000


def id_at(seconds: float) -> int:
    """The lowest id of that whole second."""
    return (int(seconds) * 1000 - _EPOCH_MS) << _SEQUENCE_BITS


def time_of(post_id: int) -> float:
    """Rounded up to the millisecond, so that every lower id lies before it."""
    return (-(-post_id >> _SEQUENCE_BITS) + _EPOCH_MS) / 1000


def iso(seconds: float) -> str:
    return utc(seconds).strftime("%Y-%m-%dT%H:%M:%SZ")


class Span(NamedTuple):
    """The ids from `low` up to, but without, `high`."""

    low: int
    high: int

    @classmethod
    def between(cls, start: float, end: float) -> "Span":
        return cls(id_at(start), id_at(end))

    def times(self) -> tuple[datetime, datetime]:
        return utc(time_of(self.low)), utc(time_of(self.high))

    def as_parameters(self) -> dict[str, str]:
        """X refuses a mixture of times and ids."""
        start, end = time_of(self.low), time_of(self.high)
        if self == Span.between(start, end):
            return {"start_time": iso(start), "end_time": iso(end)}
        return {"since_id": str(self.low - 1), "until_id": str(self.high)}

    def without(self, holes: Iterable["Span"]) -> list["Span"]:
        left, low = [], self.low
        for hole in sorted(holes):
            left.append(Span(low, min(hole.low, self.high)))
            low = max(low, hole.high)
        return [span for span in (*left, Span(low, self.high)) if span.low < span.high]


class Cursor(NamedTuple):
    """A clause's progress. Live reading leaves alone all that lies before `floor`."""

    floor: int
    read: list[Span]

    @classmethod
    def load(cls, value: Any) -> "Cursor":
        if value is None:
            return cls(0, [])
        return cls(int(value["floor"]), [Span(int(a), int(b)) for a, b in value["read"]])

    def dump(self) -> Any:
        # Strings, because ids do not fit the floats of other JSON readers.
        return {"floor": str(self.floor), "read": [[str(a), str(b)] for a, b in self.read]}

    def adding(self, new: Span) -> "Cursor":
        read: list[Span] = []
        for span in sorted([*self.read, new]):
            if read and span.low <= read[-1].high:
                read[-1] = Span(read[-1].low, max(read[-1].high, span.high))
            else:
                read.append(span)
        return Cursor(self.floor, read[-_MOST_SPANS:])


class Cursors:
    """Shared by polling, the stream and `backfill`, so that none pays for what another read."""

    def __init__(self, state: State, clauses: list[Clause]) -> None:
        self._state, self._clauses = state, clauses
        self._documents = state.documents("x-cursors")

    def load(self) -> dict[Clause, Cursor]:
        stored = self._documents.all()
        return {clause: Cursor.load(stored.get(clause.key)) for clause in self._clauses}

    def raise_floor(self, clauses: Iterable[Clause], floor: int) -> None:
        self._change(clauses, lambda cursor: Cursor(max(cursor.floor, floor), cursor.read))

    def mark_unread(self, clauses: Iterable[Clause], spans: list[Span]) -> None:
        self._change(
            clauses,
            lambda cursor: Cursor(cursor.floor, [p for s in cursor.read for p in s.without(spans)]),
        )

    def mark_read(self, clauses: Iterable[Clause], span: Span) -> None:
        """To be called once the span's posts are safely downstream."""
        clauses, cursors = set(clauses), self.load()
        # An entity with several clauses is covered only where all of them have been read.
        holes: dict[str, list[Span]] = {clause.entity: [] for clause in clauses}
        for clause, cursor in cursors.items():
            if clause.entity in holes and clause not in clauses:
                holes[clause.entity] += span.without(cursor.read)
        covered = defaultdict(list)
        for entity, unread in holes.items():
            for piece in span.without(unread):
                covered[piece].append(entity)
        # Coverage first: a crash in between costs one page again, and leaves no false gap.
        for piece, entities in covered.items():
            self._state.coverage.mark_read("x", entities, *piece.times())
        self._change(clauses, lambda cursor: cursor.adding(span))

    def mark_gap(self, clauses: Iterable[Clause], span: Span, reason: str) -> None:
        if span.low < span.high:
            entities = {clause.entity for clause in clauses}
            self._state.coverage.mark_gap("x", sorted(entities), *span.times(), reason)

    def _change(self, clauses: Iterable[Clause], change: Callable[[Cursor], Cursor]) -> None:
        if keys := [clause.key for clause in clauses]:
            self._documents.update_each(keys, lambda value: change(Cursor.load(value)).dump())
