"""What the user sees of a replay: bad lines, progress, and a summary that adds up."""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ingest.files import ReadOptions, files_in, read_posts
from tickertone.pipeline import open_sink
from tickertone.replaying import Tally, at_recorded_pace, replay_posts
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

_BAD_LINES_SHOWN = 100
_IDS_SHOWN = 8
_SECONDS_BETWEEN_LOG_LINES = 5


def replay_files(
    files: Sequence[Path], reading: ReadOptions, settings: Settings, speed: float | None
) -> None:
    tally = Tally()
    progress = _Progress(files, tally)
    read = read_posts(files, reading)  # Finds a missing file before the store is touched.

    def posts() -> Iterator[pl.DataFrame]:
        for batch in read:
            for line, reason in batch.unreadable[: max(0, _BAD_LINES_SHOWN - tally.unreadable)]:
                progress.note(f"{batch.path}, line {line}: {reason}")
            tally.unreadable += len(batch.unreadable)
            tally.not_posts += batch.skipped
            yield batch.posts
            progress.bytes_read += batch.bytes_read

    with open_sink(settings) as sink:
        try:
            batches = at_recorded_pace(posts(), speed) if speed else posts()
            replay_posts(batches, sink, tally, progress.show)
        finally:
            progress.clear()
            if tally.unreadable > _BAD_LINES_SHOWN:
                progress.note(f"... and {tally.unreadable - _BAD_LINES_SHOWN:,} more bad lines.")
            if tally.read > tally.unreadable:
                progress.note(_heading(sink.matcher.watchlist))
                print(_summary(tally, sink.counts_once))


def _heading(watchlist: Sequence[Entity]) -> str:
    """Names the zones, since `--timezone` is easily taken for the zone of the days."""
    ids = ", ".join(entity.id for entity in watchlist[:_IDS_SHOWN])
    if len(watchlist) > _IDS_SHOWN:
        ids += f" and {len(watchlist) - _IDS_SHOWN:,} more"
    return f"Watched {ids}, with days in {', '.join(sorted({e.timezone for e in watchlist}))}."


def _summary(tally: Tally, counted_here: bool) -> str:
    lines = {"read": tally.read, "unreadable": tally.unreadable}
    if tally.not_posts:
        lines["not posts"] = tally.not_posts
    lines["matched nothing"] = tally.matched_nothing
    if counted_here:
        lines["already counted"] = tally.already_counted
    lines["newly counted" if counted_here else "sent to Kafka"] = tally.taken
    table = "\n".join(f"{name:<16}{number:>11,}" for name, number in lines.items())
    return f"{table}  ({tally.mentions:,} mention{'' if tally.mentions == 1 else 's'})"


class _Progress:
    """One line that redraws itself on a terminal, and an occasional line in a log."""

    def __init__(self, files: Sequence[Path], tally: Tally) -> None:
        self.bytes_read = 0
        self._tally = tally
        found = [p for file in files for p in (files_in(file) if file.is_dir() else [file])]
        self._size = sum(path.stat().st_size for path in found if path.is_file())
        self._started = self._shown = time.monotonic()
        self._terminal = sys.stderr.isatty()

    def show(self) -> None:
        now, read = time.monotonic(), self._tally.read
        line = f"{read:,} read, {read / (now - self._started):,.0f} a second"
        if 0 < self.bytes_read <= self._size:
            line = f"{self.bytes_read / self._size:.0%}: {line}"
        if self._terminal:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif now - self._shown >= _SECONDS_BETWEEN_LOG_LINES:
            self._shown = now
            self.note(line)

    def note(self, message: str) -> None:
        self.clear()
        print(message, file=sys.stderr)

    def clear(self) -> None:
        if self._terminal:
            print("\r\x1b[K", end="", file=sys.stderr)
