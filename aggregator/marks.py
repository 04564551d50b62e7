"""The memory of which mentions have been counted.

A mark is 12 bytes. Marks are kept in pages sorted by post id, as in a B-tree, so posts that are
close in time touch few pages however many are stored.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aggregator.backends import Backend, Change, key_in

MARK = np.dtype([("key", "<i8"), ("entity", "<u2"), ("day", "<u2")])
"""The post's key, the entity's number in its shard, and the day it was counted on (for `reset`)."""

_INDEX = "index"
_PAGE_MAX = 256
_PAGE_FILL = 170
_PAGES_AT_ONCE = 2000

Marks = NDArray[np.void]


def marks_of(rows: pl.DataFrame) -> Marks:
    marks = np.zeros(rows.height, MARK)
    marks["key"], marks["entity"] = rows["key"], rows["number"]
    if "day" in rows.columns:
        marks["day"] = rows["day"].to_physical()
    return marks


class MarkPages:
    """One scorer's marks in one shard."""

    def __init__(self, backend: Backend, shard: int | str, scorer: str) -> None:
        self._backend = backend
        self._key = key_in(shard, scorer, "marks")
        (index,) = backend.read([self._key], [_INDEX])
        # Each page is named by the lowest key that it may hold.
        self._lows = np.frombuffer(index, "<i8") if index else np.array([-(2**63)], "<i8")

    def unmarked(self, wanted: Marks, change: Change | None = None) -> NDArray[np.bool_]:
        """Which of these distinct marks are not stored yet. Given a change, it stores them."""
        fresh = np.ones(len(wanted), bool)
        order = np.argsort(wanted["key"], kind="stable")
        new_lows = []
        for rows, pages, stored in self._pages_for(wanted["key"][order]):
            asked = wanted[order[rows]]
            keys = np.ascontiguousarray(stored["key"])
            places = keys.searchsorted(asked["key"])
            missing = ~_present(asked, stored, places)
            fresh[order[rows]] = missing
            if change and missing.any():
                merged = np.insert(stored.view("V12"), places[missing], asked[missing].view("V12"))
                new_lows += self._write(change, pages, merged.view(MARK))
        if change and new_lows:
            self._lows = np.sort(np.concatenate([self._lows, new_lows], dtype="<i8"))
            change.set(self._key, _INDEX, self._lows.tobytes())
        return fresh

    def find(self, keys: NDArray[np.int64]) -> Marks:
        """Every stored mark of these posts."""
        pages = self._pages_for(np.sort(keys))
        return np.concatenate([stored[np.isin(stored["key"], keys)] for _, _, stored in pages])

    def remove(self, change: Change, entities: list[int], first: int, last: int) -> int:
        """Drop those entities' marks from day `first` to `last`. Returns how many others remain."""
        remaining = 0
        for _, pages, stored in self._pages_for(self._lows):
            doomed = np.isin(stored["entity"], entities)
            doomed &= (stored["day"] >= first) & (stored["day"] <= last)
            remaining += int((~doomed).sum())
            if doomed.any():
                self._write(change, pages, stored[~doomed])
        if not remaining:
            change.set(self._key, _INDEX, b"")
        return remaining

    def _pages_for(
        self, sorted_keys: NDArray[np.int64]
    ) -> Iterator[tuple[slice, NDArray[np.int64], Marks]]:
        """A run of the keys, the pages where they belong, and the marks on those pages."""
        pages, starts = np.unique(self._lows.searchsorted(sorted_keys, "right"), return_index=True)
        bounds = np.append(starts, len(sorted_keys))
        for at in range(0, len(pages), _PAGES_AT_ONCE):
            lows = self._lows[pages[at : at + _PAGES_AT_ONCE] - 1]
            values = self._backend.read([self._key] * len(lows), list(map(str, lows.tolist())))
            rows = slice(bounds[at], bounds[at + len(lows)])
            yield rows, lows, np.frombuffer(b"".join(values), MARK)

    def _write(self, change: Change, lows: NDArray[np.int64], marks: Marks) -> list[int]:
        """Write those pages anew, splitting the full ones. Returns the new pages' names."""
        keys = np.ascontiguousarray(marks["key"])
        bounds = np.append(keys.searchsorted(lows), len(keys))
        splits: set[int] = set()
        for page in np.flatnonzero(np.diff(bounds) > _PAGE_MAX):
            splits.update(keys[bounds[page] + _PAGE_FILL : bounds[page + 1] : _PAGE_FILL].tolist())
        splits -= set(lows.tolist())
        names = sorted(splits.union(lows.tolist()))
        offsets = (np.append(keys.searchsorted(names), len(keys)) * MARK.itemsize).tolist()
        data = marks.tobytes()
        for name, start, end in zip(names, offsets, offsets[1:], strict=False):
            change.set(self._key, str(name), data[start:end])
        return list(splits)


def _present(asked: Marks, stored: Marks, places: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Marks of one post lie side by side, one for each entity, starting at its place."""
    present = np.zeros(len(asked), bool)
    rows = np.arange(len(asked))
    while len(rows):
        inside = places < len(stored)
        rows, places = rows[inside], places[inside]
        same_post = stored["key"][places] == asked["key"][rows]
        rows, places = rows[same_post], places[same_post]
        present[rows] |= stored["entity"][places] == asked["entity"][rows]
        places = places + 1
    return present
