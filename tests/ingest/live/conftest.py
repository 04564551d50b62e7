import pytest

from aggregator.store import open_store
from ingest.live.clock import Clock
from tests.support.fake_bluesky import FakeJetstream
from tests.support.fake_x import FakeClock, FakeX
from tickertone_core.settings import Settings


@pytest.fixture
def db(tmp_path):
    """For tests that are not about the store."""
    with open_store(Settings(store=str(tmp_path / "live.db"))) as store:
        yield store


@pytest.fixture
def x():
    server = FakeX(FakeClock())
    yield server
    server.close()


@pytest.fixture
def x_now(x):
    x.clock = Clock()
    return x


@pytest.fixture
def jetstream():
    server = FakeJetstream()
    yield server
    server.close()
