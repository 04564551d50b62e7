"""Writing small files of posts, and reading them back."""

import json
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ingest.files import ReadOptions, read_posts

NOON = datetime(2020, 1, 30, 12, 5, 9, tzinfo=UTC)


def x_id(moment, sequence=1):
    return str((int(moment.timestamp() * 1000) - 1_288_834_974_657 << 22) + sequence)


def v2(number=1, text="my card is blocked", **fields):
    return {"id": str(number), "text": text, "created_at": "2020-01-30T12:05:09.000Z"} | fields


def jsonl(*records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def batches_of(content, **options):
    if not isinstance(content, Path):
        Path("posts").write_bytes(content.encode() if isinstance(content, str) else content)
        content = Path("posts")
    return list(read_posts([content], ReadOptions(**options)))


def read(content, **options):
    """The posts, and the numbers of the unreadable lines."""
    batches = batches_of(content, **options)
    lines = [line for batch in batches for line, _ in batch.unreadable]
    return pl.concat(batch.posts for batch in batches), lines


def posts_of(content, **options):
    posts, unreadable = read(content, **options)
    assert unreadable == []
    return posts
