import os
import shutil
from pathlib import Path
from uuid import uuid4

import pytest

from aggregator.store import open_store
from tests.support.kafka_broker import KafkaBroker, can_run_kafka
from tests.support.redis_server import RedisServer
from tickertone_core.settings import Settings


def unavailable(reason):
    """Skip on a developer's machine, but never let CI pass without running the test."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("TICKERTONE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("TICKERTONE_TEST_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def own_surroundings(monkeypatch, tmp_path):
    """A developer's settings, and above all their token, never reach a test."""
    for name in os.environ.keys() - {"TICKERTONE_TEST_DATA"}:
        if name.startswith("TICKERTONE_"):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    if not shutil.which("redis-server"):
        unavailable("redis-server is not installed")
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    redis_server.client.flushall()
    return redis_server.url


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    redis = request.param == "redis"
    where = request.getfixturevalue("redis_url") if redis else str(tmp_path / "counts.db")
    with open_store(Settings(store=where)) as opened:
        yield opened


@pytest.fixture(scope="session")
def kafka_tools():
    if not can_run_kafka():
        unavailable("Kafka needs Java 17 and Maven")


@pytest.fixture(scope="session")
def kafka_broker(kafka_tools, tmp_path_factory):
    with KafkaBroker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def kafka_settings(kafka_broker, redis_url):
    """Topics of this test's own, and an empty Redis."""
    return Settings(kafka=kafka_broker.address, kafka_prefix=f"{uuid4().hex[:8]}.", store=redis_url)
