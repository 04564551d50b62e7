"""Peer: a loop with VADER and one Redis round trip a post."""

import sys
from pathlib import Path

import orjson
import redis
from vader import COUNT_ONCE, counts_for, handles_pattern

posts, url, *banks = sys.argv[1:]
count_once, pattern = redis.from_url(url).register_script(COUNT_ONCE), handles_pattern(banks)
with Path(posts).open("rb") as lines:
    for post in map(orjson.loads, lines):
        for keys, arguments in counts_for(post, pattern):
            count_once(keys, arguments)
