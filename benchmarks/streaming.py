"""The Kafka services: throughput against Quix Streams, delay from post to count, and a soak."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from pathlib import Path
from signal import SIGCONT, SIGSTOP
from tempfile import mkdtemp
from threading import Thread

import numpy as np

from aggregator.buckets import DAYS
from aggregator.store import Store, open_store
from benchmarks.measuring import Bench, Run, compare, row
from benchmarks.posts import BANKS, WATCH_BANKS, real_texts
from tests.support.fake_bluesky import FakeJetstream
from tests.support.kafka_broker import KafkaBroker
from tests.support.processes import command, wait_until
from tests.support.redis_server import RedisServer
from tests.support.services import Service, environment
from tickertone_core.settings import Settings

_MILLION = 1_000_000
_WATCH = ",".join(f"@{bank}" for bank in BANKS)


def kafka(bench: Bench) -> None:
    """From the first line read to the last post counted, with the workers already started."""
    posts, warm_up = bench.bank_posts(_MILLION), bench.bank_posts(1000)
    with _servers(bench) as (settings, redis):
        env = environment(settings)
        with (
            Service("scorer", env, bench.folder) as scorer,
            Service("aggregator", env, bench.folder) as aggregator,
            open_store(settings) as store,
        ):
            bench.run(command("replay", warm_up, *WATCH_BANKS), env=env)
            wait_until(lambda: _counted(store, "fast") == 1000, "the workers")
            store.reset(BANKS)
            started = time.perf_counter()
            sent = bench.run(command("replay", posts, *WATCH_BANKS), env=env)
            wait_until(lambda: _counted(store, "fast") == _MILLION, "the counts", 600)
            memory = sent.megabytes + sum(_memory(s, "VmHWM") for s in (scorer, aggregator))
            ours = Run(time.perf_counter() - started, memory, "")

        def total() -> int:
            return int(redis.client.get("total") or 0)

        job = bench.peer("quix_job", settings.kafka, settings.store, *BANKS)
        bench.run(bench.peer("quix_feed", settings.kafka, warm_up))
        with ExitStack() as stack:
            workers = [stack.enter_context(Service("quix", env, bench.folder, job)) for _ in "12"]
            wait_until(lambda: total() == 1000, "the peer's workers")
            time.sleep(10)
            redis.client.flushall()
            started = time.perf_counter()
            sent = bench.run(bench.peer("quix_feed", settings.kafka, bench.bank_posts(400_000)))
            wait_until(lambda: total() == 400_000, "the peer's counts", 600)
            memory = sent.megabytes + sum(_memory(worker, "VmHWM") for worker in workers)
            theirs = Run(time.perf_counter() - started, memory, "")
    compare("Kafka into Redis, `fast`", (_MILLION, ours), "Quix Streams, VADER", (400_000, theirs))


def latency(bench: Bench) -> None:
    """200 posts a second for 40 seconds from a loopback Jetstream, scored by `best`."""
    modes = {"Kafka services": ["ingest", "scorer", "aggregator"], "one process": ["run"]}
    with _servers(bench) as (settings, redis):
        for mode, names in modes.items():
            redis.client.flushall()
            with _live(bench, settings, names, "best") as (jetstream, store, _):
                delays = np.percentile(_delays(jetstream, store, 200, 40), [50, 99]) * 1000
            row(f"Post to count, {mode}", "median {:.0f} ms, p99 {:.0f} ms".format(*delays), "", "")


def soak(bench: Bench) -> None:
    """Twenty minutes of live posts, 500 a second. The scorer is frozen for the middle four."""
    names = ["ingest", "scorer", "aggregator"]
    with (
        _servers(bench) as (settings, _),
        _live(bench, settings, names, "fast") as (jetstream, store, services),
    ):
        texts, sent, started = cycle(real_texts()), _counted(store, "fast"), time.monotonic()
        for minute in range(1, 21):
            while time.monotonic() - started < minute * 60:
                for bank in BANKS * 200:
                    jetstream.post(f"@{bank} {next(texts)}")
                sent += 1000
                time.sleep(2)
            memory = (f"{s.name} {_memory(s, 'VmRSS'):.0f} MB" for s in services)
            row(f"Soak, minute {minute}", ", ".join(memory), f"{sent:,} sent", "")
            if minute in (8, 12):
                services[1].process.send_signal(SIGSTOP if minute == 8 else SIGCONT)
        wait_until(lambda: _counted(store, "fast") == sent, "every post", 300)


@contextmanager
def _servers(bench: Bench) -> Iterator[tuple[Settings, RedisServer]]:
    folder = Path(mkdtemp(dir=bench.folder))
    with KafkaBroker(folder / "kafka") as broker, RedisServer(folder / "redis") as redis:
        yield Settings(kafka=broker.address, store=redis.url), redis


@contextmanager
def _live(
    bench: Bench, settings: Settings, names: list[str], scorer: str
) -> Iterator[tuple[FakeJetstream, Store, list[Service]]]:
    with closing(FakeJetstream()) as jetstream, open_store(settings) as store, ExitStack() as stack:
        live = {"sources": "bluesky", "bluesky_url": jetstream.url, "watch": _WATCH, "port": 0}
        env = environment(settings, scorer=scorer, kafka_group_timeout=15, **live)
        services = [stack.enter_context(Service(name, env, bench.folder)) for name in names]
        wait_until(lambda: jetstream.connections, "the source")
        jetstream.post(f"@{BANKS[0]} hello")
        wait_until(lambda: _counted(store, scorer), "the first count")
        yield jetstream, store, services


def _delays(jetstream: FakeJetstream, store: Store, rate: int, seconds: int) -> np.ndarray:
    """The nth post is readable once the count has reached n."""
    before, sent, readable = _counted(store, "best"), [], []

    def send() -> None:
        started = time.perf_counter()
        for number, (bank, text) in enumerate(zip(cycle(BANKS), real_texts()[: rate * seconds])):
            time.sleep(max(0, started + number / rate - time.perf_counter()))
            sent.append(time.perf_counter())
            jetstream.post(f"@{bank} {text}")

    real_texts()
    Thread(target=send, daemon=True).start()
    while len(readable) < rate * seconds:
        newly = _counted(store, "best") - before - len(readable)
        readable += [time.perf_counter()] * newly
        time.sleep(0.01)
    return np.subtract(readable, sent)


def _counted(store: Store, scorer: str) -> int:
    """Reads the raw lines, so that watching takes little from what is being measured."""
    days = store.backend.read_all([DAYS.key(scorer, bank) for bank in BANKS])
    lines = (line for bank in days for value in bank.values() for line in value.splitlines())
    return sum(int(number) for line in lines for number in line.split()[:6])


def _memory(service: Service, field: str) -> float:
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024
