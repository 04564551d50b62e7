"""Counting rule 9: when each live source was really reading for each entity."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from aggregator.documents import Documents
from tickertone_core.state import Gap

NOT_READING = "not reading"
_POLLING_DELAY = 20 * 60
"""Seconds that a source may be behind the clock before that time counts as unread."""

Hole = tuple[float, float, str]


class Reading(msgspec.Struct):
    """One source's span for one entity, in epoch seconds, and the holes in it."""

    since: float | None = None
    until: float | None = None
    holes: list[Hole] = []

    def extend(self, start: float, end: float) -> None:
        """Take in that time. Whatever is new to the span starts as a hole."""
        since, until = (start, start) if self.since is None else (self.since, self.until)
        assert until is not None
        self.since, self.until = min(since, start), max(until, end)
        self._set_holes(
            [*self.holes, (self.since, since, NOT_READING), (until, self.until, NOT_READING)]
        )

    def relabel(self, start: float, end: float, reason: str | None) -> None:
        """Give the holes in that time another reason, or with None close them."""
        parts = [(a, min(b, start), why) for a, b, why in self.holes]
        parts += [(max(a, end), b, why) for a, b, why in self.holes]
        if reason:
            parts += [(max(a, start), min(b, end), reason) for a, b, _ in self.holes]
        self._set_holes(parts)

    def _set_holes(self, holes: list[Hole]) -> None:
        self.holes = []
        for start, end, reason in sorted(hole for hole in holes if hole[0] < hole[1]):
            if self.holes and self.holes[-1][1:] == (start, reason):
                start = self.holes.pop()[0]
            self.holes.append((start, end, reason))


class Readings:
    """Everything known of one entity's coverage."""

    def __init__(self, stored: Any) -> None:
        self.sources = msgspec.convert(stored or {}, dict[str, Reading])

    def span(self) -> tuple[float, float] | None:
        """From the first live read until now, or until the last read if that was just now."""
        spans = [(r.since, r.until) for r in self.sources.values() if r.since and r.until]
        if not spans:
            return None
        until, now = max(end for _, end in spans), time.time()
        return min(spans)[0], until if now - until < _POLLING_DELAY else now

    def holes(self) -> list[tuple[str, Hole]]:
        holes = [(name, hole) for name, reading in self.sources.items() for hole in reading.holes]
        spans = sorted(
            (r.since, r.until, n) for n, r in self.sources.items() if r.since and r.until
        )
        if span := self.span():
            reached, last = span[0], ""
            for since, until, name in [*spans, (span[1], span[1], "")]:
                if since > reached:
                    holes.append((last, (reached, since, NOT_READING)))
                reached, last = max((reached, last), (until, name))
        return holes

    def shares(self, starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[np.float64]:
        """The share of each bucket in which no source missed anything; NaN if none can tell."""
        span = self.span()
        holes = [hole[:2] for _, hole in self.holes()]
        if span:
            ends = np.where(starts < span[1], np.minimum(ends, span[1]), ends)
            holes.append((0, span[0]))
        edges, totals = [0.0], [0.0]
        for start, end in sorted(holes):
            start = max(start, edges[-1])
            if end > start:
                edges += [start, end]
                totals += [totals[-1], totals[-1] + end - start]
        unread = np.interp(ends, edges, totals) - np.interp(starts, edges, totals)
        known = (ends > span[0]) & (starts < span[1]) if span else unread > 0
        return np.where(known, np.round(1 - unread / (ends - starts), 4).clip(0, 1) + 0.0, np.nan)


class Coverage:
    """See `tickertone_core.state.Coverage`."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def mark_read(
        self, source: str, entities: Iterable[str], start: datetime, end: datetime
    ) -> None:
        def change(sources: dict[str, Reading]) -> None:
            sources.setdefault(source, Reading()).extend(start.timestamp(), end.timestamp())
            for name, reading in sources.items():
                if name == source or reading.since is None:
                    reading.relabel(start.timestamp(), end.timestamp(), None)

        self._change(entities, change)

    def mark_gap(
        self, source: str, entities: Iterable[str], start: datetime, end: datetime, reason: str
    ) -> None:
        def change(sources: dict[str, Reading]) -> None:
            reading = sources.setdefault(source, Reading())
            reading.extend(start.timestamp(), end.timestamp())
            reading.relabel(start.timestamp(), end.timestamp(), reason)

        self._change(entities, change)

    def mark_lost(
        self, where: str, entities: Iterable[str], start: datetime, end: datetime, reason: str
    ) -> None:
        """Posts that had been read were lost on their way. Any source's backfill mends it."""

        def change(sources: dict[str, Reading]) -> None:
            reading = sources.setdefault(where, Reading())
            reading.relabel(start.timestamp(), end.timestamp(), None)
            reading.holes.append((start.timestamp(), end.timestamp(), reason))

        self._change(entities, change)

    def of(self, entities: Iterable[str]) -> dict[str, Readings]:
        return {e: Readings(stored) for e, stored in self._documents.many(entities).items()}

    def gaps(self) -> list[Gap]:
        gaps = [
            Gap(source, entity, _moment(start), _moment(end), reason)
            for entity, stored in self._documents.all().items()
            for source, (start, end, reason) in Readings(stored).holes()
        ]
        return sorted(gaps, key=lambda gap: (gap.start, gap.entity, gap.source))

    def _change(
        self, entities: Iterable[str], change: Callable[[dict[str, Reading]], None]
    ) -> None:
        def changed(stored: Any) -> dict[str, Reading]:
            sources = Readings(stored).sources
            change(sources)
            return sources

        self._documents.update_each(list(entities), changed)


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
