"""Peer: VADER, JSON in and out."""

import sys
from pathlib import Path

import orjson
from vader import verdict

with Path(sys.argv[1]).open("rb") as lines:
    for row in map(orjson.loads, lines):
        row["label"], row["score"] = verdict(row["text"])
        sys.stdout.buffer.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
