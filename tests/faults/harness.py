"""Sends posts through real Kafka and Redis while breaking things, then checks every bucket.

python -m tests.faults.harness --mentions 1000000 --kills 50
"""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

from aggregator.store import open_store
from tests.faults.proxy import CuttingProxy
from tests.faults.workload import WATCHLIST, Workload
from tests.support.fake_bluesky import FakeJetstream
from tests.support.kafka_broker import KafkaBroker
from tests.support.processes import command, wait_until
from tests.support.redis_server import RedisServer
from tests.support.services import Service, environment
from tickertone_core.errors import UnavailableError
from tickertone_core.kafka import dead_letters
from tickertone_core.kafka.cluster import POSTS, SCORES, Cluster
from tickertone_core.kafka.lag import consumer_lag
from tickertone_core.kafka.outbox import Outbox, Outgoing
from tickertone_core.kafka.records import LARGEST_RECORD
from tickertone_core.settings import Settings

KILLS = ["kill_scorer", "kill_aggregator", "kill_ingest", "kill_replay"]
OTHER_FAULTS = [
    "add_worker",
    "remove_worker",
    "freeze_scorer",
    "freeze_aggregator",
    "restart_broker",
    "cut_connections",
    "kill_redis",
    "restore_older_snapshot",
    "wipe_redis",
    "fill_redis",
    "inject_bad_records",
]
# The product has no such switch: the aggregator is started with its check patched out.
WITHOUT_THE_ONCE_ONLY_CHECK = """
import numpy, aggregator.marks, tickertone.cli
aggregator.marks._present = lambda asked, *_: numpy.zeros(len(asked), bool)
tickertone.cli.main()
"""


class Harness(ExitStack):
    def __init__(self, folder, seed, once_only=True):
        super().__init__()
        self.folder, self.once_only, self.rng = folder, once_only, random.Random(seed)
        self.workload = Workload(random.Random(seed))
        self.faults, self.injected, self.replay = Counter(), set(), None

    def start(self):
        self.proxies = [self.enter_context(CuttingProxy()) for _ in range(2)]
        self.broker = self.enter_context(KafkaBroker(self.folder / "kafka", self.proxies[0].port))
        self.redis = self.enter_context(RedisServer(self.folder / "redis"))
        self.proxies[0].target, self.proxies[1].target = self.broker.port, self.redis.port
        self.jetstream = self.enter_context(closing(FakeJetstream()))
        self.settings = Settings(
            kafka=self.broker.address, store=f"redis://127.0.0.1:{self.proxies[1].port}"
        )
        self.cluster = Cluster(self.settings)
        self.cluster.create_topics()
        (self.folder / "tickertone.toml").write_text(WATCHLIST)
        # A wiped Redis forgets the live cursor too, so a reader without one starts at the top.
        live = {"sources": "bluesky", "bluesky_url": f"{self.jetstream.url}?cursor=1"}
        self.env = environment(self.settings, **live)
        self.services = []
        for name in ("ingest", "scorer", "scorer", "aggregator", "aggregator"):
            self._launch(name)

    def run(self, mentions, kills, rounds):
        """Returns the mentions lost and the mentions doubled."""
        self.start()
        plan = [KILLS[n % len(KILLS)] for n in range(kills)] + OTHER_FAULTS * rounds
        self.rng.shuffle(plan)
        files = [
            self.workload.write_file(self.folder / f"{n}.jsonl", -(-mentions * 2 // len(plan)))
            for n in range(-(-len(plan) // 2))
        ]
        released = threading.Semaphore(0)
        feeder = threading.Thread(target=self._feed, args=(files, released), daemon=True)
        feeder.start()
        for number, fault in enumerate(plan):
            if number % 2 == 0:
                released.release()
            for _ in range(10):
                self.workload.post_live(self.jetstream)
                time.sleep(self.rng.uniform(0.05, 0.35))
            self._check_that_nothing_gave_up()
            print(f"{number + 1}/{len(plan)} {fault}", file=sys.stderr, flush=True)
            getattr(self, fault)()
            self.faults[fault] += 1
        feeder.join(900)
        return self._settle()

    def kill_scorer(self):
        self._restart("scorer")

    def kill_aggregator(self):
        self._restart("aggregator")

    def kill_ingest(self):
        self._restart("ingest")

    def kill_replay(self):
        if self.replay and self.replay.poll() is None:
            self.replay.kill()
        else:
            self._restart("scorer")

    def add_worker(self):
        self._launch(self.rng.choice(["scorer", "aggregator"]))

    def remove_worker(self):
        counts = Counter(service.name for service in self.services)
        if spare := [service for service in self.services if counts[service.name] > 1]:
            leaving = self.rng.choice(spare)
            self.services.remove(leaving)
            leaving.terminate()

    def freeze_scorer(self):
        self._freeze("scorer")

    def freeze_aggregator(self):
        self._freeze("aggregator")

    def restart_broker(self):
        self.broker.kill()
        self.broker.start()

    def cut_connections(self):
        for proxy in self.proxies:
            proxy.cut_next_writes()

    def kill_redis(self):
        self.redis.client.save()
        self.redis.kill()
        time.sleep(1)
        self.redis.start()

    def restore_older_snapshot(self):
        """Redis keeps no log here, so it comes back as it was at the last save, or empty."""
        self.redis.kill()
        self.redis.start()

    def wipe_redis(self):
        self.redis.client.flushall()

    def fill_redis(self):
        used = self.redis.client.info("memory")["used_memory"]
        self.redis.client.config_set("maxmemory", used // 2)
        time.sleep(4)
        self.redis.client.config_set("maxmemory", 0)

    def inject_bad_records(self):
        with closing(Outbox(self.cluster)) as outbox:
            for topic in (POSTS, SCORES):
                bad = [
                    Outgoing(0, b'{"id": "1", "text": broken'),
                    Outgoing(0, b"x" * (LARGEST_RECORD + 1)),
                    Outgoing(0, b"{}", headers=(("schema", b"99"),)),
                ]
                keys = [b"bad %d" % (len(self.injected) + n) for n in range(len(bad))]
                records = [
                    record._replace(key=key, partition=self.rng.randrange(12))
                    for record, key in zip(bad, keys, strict=True)
                ]
                wait_until(lambda t=topic, r=records: _succeeds(outbox.send, t, r), "Kafka")
                self.injected.update(keys)

    def _launch(self, name):
        patched = [sys.executable, "-c", WITHOUT_THE_ONCE_ONLY_CHECK, name]
        arguments = None if self.once_only or name != "aggregator" else patched
        self.services.append(self.enter_context(Service(name, self.env, self.folder, arguments)))

    def _one(self, name):
        return self.rng.choice([service for service in self.services if service.name == name])

    def _restart(self, name):
        service = self._one(name)
        service.kill()
        service.start()

    def _freeze(self, name):
        process = self._one(name).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(7)
        process.send_signal(signal.SIGCONT)

    def _feed(self, files, released):
        """Replays each file until the command succeeds, as a user would."""
        with (self.folder / "replay.log").open("w") as log:
            for path in files:
                released.acquire()
                while path.exists():
                    self.replay = subprocess.Popen(
                        command("replay", path),
                        env=self.env,
                        cwd=self.folder,
                        stdout=log,
                        stderr=log,
                    )
                    if self.replay.wait() == 0:
                        break

    def _check_that_nothing_gave_up(self):
        for service in self.services:
            assert service.process.poll() is None, service.log.read_text()[-3000:]

    def _settle(self):
        """Judged only once everything is read: a double may still be on its way before that."""
        deadline, verdicts = time.monotonic() + 300, []
        with open_store(Settings(store=self.redis.url)) as store:
            while time.monotonic() < deadline:
                self._check_that_nothing_gave_up()
                time.sleep(1)
                if _succeeds(consumer_lag, self.settings) and not any(
                    consumer_lag(self.settings).values()
                ):
                    verdicts.append(self.workload.differences(store))
                    if verdicts[-1][1] or verdicts[-2:] == [(0, 0)] * 2:
                        break
            verdict = self.workload.differences(store)
        if verdict == (0, 0):
            letters = {record.key for _, record in dead_letters.waiting(self.cluster)}
            assert letters == self.injected
        return verdict


def _succeeds(attempt, *arguments):
    try:
        attempt(*arguments)
    except UnavailableError:
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mentions", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=52)
    parser.add_argument("--rounds", type=int, default=2, help="times each other fault happens")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without-once-only-check", action="store_true")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="tickertone-faults-"))
    print(f"Logs are in {folder}", file=sys.stderr)
    with Harness(folder, options.seed, not options.without_once_only_check) as harness:
        lost, doubled = harness.run(options.mentions, options.kills, options.rounds)
        print(dict(harness.faults), f"{sum(proxy.cuts for proxy in harness.proxies)} writes cut")
        print(f"{harness.workload.mentions:,} mentions: {lost} lost, {doubled} doubled")
    sys.exit(1 if lost or doubled else 0)


if __name__ == "__main__":
    main()
