"""`--record`: matched posts, masked, in the format that `replay` reads."""

import os
import threading
from pathlib import Path

import polars as pl

from ingest.live.clock import utc
from tickertone_core.text import escape, prepare

_TIME = "%Y-%m-%dT%H:%M:%S%.3fZ"


class Recorder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        path.touch(mode=0o600)
        with path.open("rb+") as file:
            # A crash can leave half a line, which must not swallow the next post.
            if size := file.seek(0, os.SEEK_END):
                file.seek(size - 1)
                if file.read(1) != b"\n":
                    file.write(b"\n")

    def write(self, posts: pl.DataFrame, source: str, seen_at: float) -> None:
        lines = posts.select(
            "id",
            text=escape(pl.lit(prepare(posts["text"]))),
            created_at=pl.col("created_at").dt.strftime(_TIME),
            author_id="author_id",
            username="username",
            referenced_tweets=pl.when("is_repost").then(
                pl.concat_list(pl.struct(type=pl.lit("retweeted")))
            ),
            source=pl.lit(source),
            seen_at=pl.lit(utc(seen_at)).dt.strftime(_TIME),
        ).write_ndjson()
        with self._lock, self._path.open("ab") as file:
            file.write(lines.encode())
