import bz2
import gzip
import json
import lzma
import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ingest.files import ReadOptions, read_posts
from tests.support.post_files import batches_of, jsonl, posts_of, read, v2
from tickertone_core import input_file
from tickertone_core.errors import UserError
from tickertone_core.input_file import MB, zstd

LINES = jsonl(*map(v2, range(300))).encode()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress, bz2.compress, lzma.compress])
def test_compression_is_known_by_content(pack):
    content = pack(LINES) * 2
    batches = batches_of(content, batch_bytes=10_000)
    assert len(batches) > 1
    assert sum(len(batch.posts) for batch in batches) == 600
    assert sum(batch.bytes_read for batch in batches) == len(content)


def test_a_zstd_file_cut_between_two_lines_is_reported_too():
    packed = zstd.compress(LINES)
    posts, unreadable = read(packed + packed[:20])
    assert (len(posts), unreadable) == (300, [301])


def test_a_compressed_file_that_breaks_off_keeps_what_came_before():
    packed = gzip.compress(LINES)
    posts, unreadable = read(packed[: len(packed) // 2])
    assert len(posts) > 50
    assert unreadable == [len(posts) + 1]


@pytest.mark.parametrize("batch_bytes", [50, 400, MB])
def test_unreadable_lines_are_numbered_and_the_rest_goes_on(batch_bytes):
    content = jsonl(
        '{"id": "1", "te',
        v2(2),
        "",
        "[" * 50_000,
        v2(5, created_at="2999-01-01T00:00:00Z"),
        "null",
        v2(7, text=None),
        v2(8, "cut \ud83d", lang=float("nan")),
        v2("9" * 600),
        v2(10),
    )
    posts, unreadable = read(content, batch_bytes=batch_bytes)
    assert (posts["id"].to_list(), unreadable) == (["2", "8", "10"], [1, 4, 5, 6, 7, 9])


def test_a_document_reports_the_line_of_a_bad_record():
    content = json.dumps([v2(1), v2(2, created_at="soon"), v2(3)], indent=1)
    assert read(content)[1] == [7]
    with pytest.raises(UserError, match="not valid JSON"):
        read(content[:-20])


@pytest.mark.parametrize(
    "content", [b"", b"\n\n", b"hello\n", b"{oops\n", b"id,date,text\n", bytes(range(256)), b"[]"]
)
def test_a_file_with_nothing_readable_is_an_error(content):
    with pytest.raises(UserError, match="posts"):
        read(content)


def test_a_missing_file_is_refused_before_any_is_read():
    Path("here").write_bytes(LINES)
    with pytest.raises(UserError, match="gone"):
        next(read_posts([Path("here"), Path("gone")]))


def test_folders(caplog):
    Path("all/2020").mkdir(parents=True)
    Path("all/README.md").write_text("These are our exports.")
    with pytest.raises(UserError, match="no file of posts"):
        read(Path("all"))
    for name, number in {"2020/b.jsonl": 3, "2020/a": 2, "z.json": 1, ".hidden": 9}.items():
        Path("all", name).write_text(jsonl(v2(number)))
    assert posts_of(Path("all"))["id"].to_list() == ["1", "2", "3"]
    assert "README.md" in caplog.text
    Path("all/doubtful.csv").write_text("date,text\n01/02/2020,x\n")
    with pytest.raises(UserError, match="--date-order"):
        read(Path("all"))


@pytest.mark.parametrize(
    ("header", "line"), [("", jsonl(v2())), ("id,date,text\n", "1,2020-01-30,x\n")]
)
def test_a_slow_pipes_posts_come_as_they_are_written(monkeypatch, header, line):
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end) as stdin, ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_posts([Path("-")])
        with os.fdopen(writing_end, "wb", buffering=0) as pipe:
            for written in (header + line, line):
                pipe.write(written.encode())
                assert len(pool.submit(next, batches).result(timeout=60).posts) == 1
        assert list(batches) == []


def peak_memory(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_grow_with_the_file():
    def peak(megabytes):
        Path("long").write_text(jsonl(v2(text="x" * 1000)) * 1000 * megabytes)
        batches = read_posts([Path("long")], ReadOptions(batch_bytes=MB))
        return peak_memory(lambda: sum(len(batch.posts) for batch in batches))

    assert peak(30) < 1.2 * peak(5)


@pytest.mark.parametrize(
    ("filling", "message"), [(b"x", "line 301 is past the limit of 32 MB"), (b"\n", "500 times")]
)
def test_a_gigabyte_packed_small_is_refused_in_little_memory(filling, message):
    content = zstd.compress(LINES) + zstd.compress(filling * MB) * 1024

    def refuse():
        with pytest.raises(UserError, match=message):
            read(content)

    assert peak_memory(refuse) < 150 * MB


def test_a_document_past_its_limit_is_refused(monkeypatch):
    monkeypatch.setattr(input_file, "MAX_WHOLE_BYTES", MB)
    with pytest.raises(UserError, match="JSON Lines or CSV"):
        read(json.dumps([v2()] * 20_000))
