"""`tickertone replay` into Redis: against a plain loop, on more cores, and at larger sizes."""

import json
from pathlib import Path

from benchmarks.measuring import Bench, Run, compare, row
from benchmarks.posts import BANKS, TICKERS, WATCH_BANKS, write_posts
from tests.support.processes import command
from tests.support.redis_server import RedisServer

_MILLION = 1_000_000
_FAST = ["--scorer", "fast"]


def replay(bench: Bench) -> None:
    ours = _MILLION, _median_of_three(bench, bench.bank_posts(_MILLION), *WATCH_BANKS, *_FAST)
    with RedisServer(bench.folder / "redis") as redis:
        loop = bench.run(bench.peer("vader_loop", bench.bank_posts(100_000), redis.url, *BANKS))
    compare("`replay` into Redis, `fast`", ours, "VADER and Redis loop", (100_000, loop))

    tickers = [f"${ticker}" for ticker in TICKERS]
    (bench.folder / "tickers.toml").write_text(f"watch = {json.dumps(tickers)}")
    posts = write_posts(bench.folder / "tickers.jsonl", _MILLION, tickers)
    wide = _median_of_three(bench, posts, "--config", "tickers.toml", *_FAST)
    compare("The same, 5,000 tickers", (_MILLION, wide), "five banks", ours)

    banks = [f"@{bank}" for bank in BANKS]
    posts = write_posts(bench.folder / "shuffled.jsonl", _MILLION, banks, shuffled=True)
    shuffled = _into_redis(bench, posts, *WATCH_BANKS, *_FAST)
    compare("The same, in random order", (_MILLION, shuffled), "time order", ours)


def ten_million(bench: Bench) -> None:
    small, large = (
        (size, _into_redis(bench, bench.bank_posts(size), *WATCH_BANKS, *_FAST))
        for size in (_MILLION, 10 * _MILLION)
    )
    compare("`replay`, ten million posts", large, "one million", small)


def two_cores(bench: Bench) -> None:
    one, two = (
        (60_000, _into_redis(bench, bench.bank_posts(60_000), *WATCH_BANKS, cores=cores))
        for cores in (1, 2)
    )
    compare("`replay`, `best`, two cores", two, "one core", one)


def redis_memory(bench: Bench) -> None:
    with RedisServer(bench.folder / "redis") as redis:
        before = redis.client.info("memory")["used_memory"]
        posts = bench.bank_posts(400_000)
        bench.run(command("replay", posts, "--store", redis.url, *WATCH_BANKS, *_FAST))
        used = redis.client.info("memory")["used_memory"]
    each = f"{used / 400_000:.1f} bytes a mention ({(used - before) / 400_000:.1f} above empty)"
    row("Redis after 400,000 mentions", each, "", "")


def _median_of_three(bench: Bench, posts: Path, *options: str) -> Run:
    return sorted(_into_redis(bench, posts, *options) for _ in range(3))[1]


def _into_redis(bench: Bench, posts: Path, *options: str, cores: int = 2) -> Run:
    with RedisServer(bench.folder / "redis") as redis:
        return bench.run(command("replay", posts, "--store", redis.url, *options), cores)
