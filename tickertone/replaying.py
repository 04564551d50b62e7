"""Drives batches of recorded posts into a sink, and keeps the tally."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from queue import Queue
from threading import Thread
from typing import TypeVar

import polars as pl

from tickertone.pipeline import Sink

_FIRST_SLICE = 4000
_SECONDS_A_SLICE = 5.0
_PACING_STEP = 0.05
_SLICES_AHEAD = 3

T = TypeVar("T")


@dataclass
class Tally:
    """Posts, except for `mentions`. A post is taken if any of its mentions was."""

    unreadable: int = 0
    not_posts: int = 0
    matched_nothing: int = 0
    already_counted: int = 0
    taken: int = 0
    mentions: int = 0

    @property
    def read(self) -> int:
        set_aside = self.unreadable + self.not_posts + self.matched_nothing
        return set_aside + self.already_counted + self.taken


def replay_posts(
    batches: Iterable[pl.DataFrame], sink: Sink, tally: Tally, on_progress: Callable[[], None]
) -> None:
    def prepared() -> Iterator[tuple[int, int, pl.DataFrame]]:
        size = _FIRST_SLICE
        for posts in batches:
            while not posts.is_empty():
                started = time.monotonic()
                part, posts = posts[:size], posts[size:]
                matched = sink.matcher.match(part)
                ready = sink.prepare(matched.mentions)
                # A slow scorer gets small slices, so that progress shows and Ctrl-C loses little.
                rate = part.height / max(time.monotonic() - started, 1e-6)
                size = max(_FIRST_SLICE, int(rate * _SECONDS_A_SLICE))
                yield part.height, matched.posts, ready

    # When the store is the slower side, slices pile up and share the cost of one commit.
    for slices in _made_ahead(prepared()):
        sizes, matches, ready = zip(*slices, strict=True)
        posts, matched, taken = sum(sizes), sum(matches), sink.commit(pl.concat(ready))
        taken_posts = taken["id"].n_unique() if sink.counts_once else matched
        tally.matched_nothing += posts - matched
        tally.already_counted += matched - taken_posts
        tally.taken += taken_posts
        tally.mentions += taken.height
        on_progress()


def at_recorded_pace(batches: Iterable[pl.DataFrame], speed: float) -> Iterator[pl.DataFrame]:
    """Release each post when its time comes, on a clock that runs `speed` times as fast."""
    origin: tuple[float, int] | None = None
    for batch in batches:
        posts = batch.sort("created_at", maintain_order=True)
        times = posts["created_at"].dt.epoch("ms").to_numpy()
        sent = 0
        while sent < len(times):
            origin = origin or (time.monotonic(), int(times[0]))
            now = origin[1] + (time.monotonic() - origin[0]) * 1000 * speed
            due = int(times.searchsorted(now, "right"))
            if due > sent:
                yield posts[sent:due]
                sent = due
            time.sleep(_PACING_STEP)


def _made_ahead(items: Iterator[T]) -> Iterator[list[T]]:
    """Make items on another thread while the caller deals with those that are ready."""
    handover: Queue[tuple[T] | BaseException | None] = Queue(_SLICES_AHEAD)

    def produce() -> None:
        try:
            for item in items:
                handover.put((item,))
            handover.put(None)
        except BaseException as error:
            handover.put(error)

    Thread(target=produce, daemon=True).start()
    while True:
        handed = [handover.get() for _ in range(max(handover.qsize(), 1))]
        if ready := [each[0] for each in handed if isinstance(each, tuple)]:
            yield ready
        if isinstance(handed[-1], BaseException):
            raise handed[-1]
        if handed[-1] is None:
            return
