import resource
import subprocess
import time
from random import Random

import pytest

from aggregator.store import open_store
from tests.faults.harness import Harness
from tests.faults.workload import WATCHLIST, Workload
from tests.support.processes import command, tickertone, wait_until
from tests.support.redis_server import redis_cluster
from tests.support.services import Service, environment
from tickertone_core.errors import UnavailableError
from tickertone_core.settings import Settings

REPLAY = ["replay", "posts.jsonl", "--scorer", "fast"]


@pytest.fixture
def workload(tmp_path):
    (tmp_path / "tickertone.toml").write_text(WATCHLIST)
    workload = Workload(Random(3))
    workload.write_file(tmp_path / "posts.jsonl", 60_000)
    return workload


def differences(workload, where="tickertone.db"):
    with open_store(Settings(store=where)) as store:
        return workload.differences(store)


@pytest.mark.usefixtures("kafka_tools", "redis_server")
def test_no_fault_loses_or_doubles_a_mention(tmp_path):
    with Harness(tmp_path, seed=1) as harness:
        assert harness.run(mentions=60_000, kills=8, rounds=1) == (0, 0)


@pytest.mark.usefixtures("kafka_tools", "redis_server")
def test_the_harness_fails_without_the_once_only_check(tmp_path):
    with Harness(tmp_path, seed=1, once_only=False) as harness:
        _, doubled = harness.run(mentions=20_000, kills=4, rounds=0)
    assert doubled > 0


def test_a_killed_replay_is_completed_by_running_it_again(workload, tmp_path):
    wal = tmp_path / "tickertone.db-wal"
    with subprocess.Popen(command(*REPLAY, "--speed", 100_000)) as replay:
        wait_until(lambda: wal.exists() and wal.stat().st_size > 500_000, "the first counts")
        replay.kill()
    lost, doubled = differences(workload)
    assert 0 < lost < workload.mentions
    assert doubled == 0
    tickertone(*REPLAY)
    assert differences(workload) == (0, 0)


def test_a_full_disk_is_a_clear_error_and_spoils_nothing(workload):
    def little_space():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_200_000, 1_200_000))

    failed = tickertone(*REPLAY, check=False, preexec_fn=little_space)
    assert failed.returncode == 1
    assert "free space" in failed.stderr
    tickertone(*REPLAY)
    assert differences(workload) == (0, 0)


def test_two_replays_at_once(workload):
    both = [subprocess.Popen(command(*REPLAY)) for _ in range(2)]
    assert [replay.wait() for replay in both] == [0, 0]
    assert differences(workload) == (0, 0)


def test_a_cluster_gives_the_same_counts_after_one_node_is_rolled_back(
    workload, kafka_settings, tmp_path
):
    with redis_cluster(tmp_path) as nodes:
        url = nodes[0].url
        env = environment(kafka_settings, store=url)

        def exact():
            time.sleep(0.5)
            try:
                return differences(workload, url) == (0, 0)
            except UnavailableError:
                return False

        with Service("scorer", env, tmp_path), Service("aggregator", env, tmp_path):
            tickertone(*REPLAY, env=env)
            wait_until(exact, "the first file's counts")
            assert all(node.client.dbsize() for node in nodes)
            busiest = max(nodes, key=lambda node: node.client.dbsize())
            busiest.client.save()
            tickertone("replay", workload.write_file(tmp_path / "more.jsonl", 5000), env=env)
            wait_until(exact, "the second file's counts")
            busiest.kill()
            busiest.start()
            wait_until(exact, "the refill")
    assert "Refilling" in (log := (tmp_path / "aggregator.log").read_text()) or "again" in log
