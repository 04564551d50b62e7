import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import yfinance
from apscheduler.schedulers.background import BackgroundScheduler
from typer.testing import CliRunner

from aggregator.prices import known_closes, price_status
from aggregator.prices.fetching import fetch_if_due, schedule_prices
from aggregator.store import open_store
from tests.support.fake_prices import FakePrices, chart
from tests.support.processes import wait_until
from tickertone.commands.prices import app
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

TOKEN = "not-a-real-token"
JPM = Entity(id="jpm", cashtags=["JPM"], price={"symbol": "JPM"})
GTBANK = Entity(id="gtbank", name="GTBank", price={"source": "eodhd", "symbol": "GTCO.XNSA"})


def new_york(day, hour=9, minute=30):
    return datetime(2024, 3, day, hour, minute, tzinfo=ZoneInfo("America/New_York"))


@pytest.fixture(scope="module")
def yahoo_cache(tmp_path_factory):
    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))


@pytest.fixture
def fake(yahoo_cache):
    with FakePrices() as server:
        yfinance.data.YfData(session=server.yahoo_session()).cache_get.cache_clear()
        server.charts = {
            "1d": chart("1d", {new_york(4): 100.1, new_york(5): 102.0, new_york(6): 104.0}),
            "1h": chart(
                "1h",
                {
                    new_york(5, 14): 101.5,
                    new_york(5, 15): 101.9,
                    new_york(6, 9): 103.0,
                    new_york(6, 10): 104.0,
                },
            ),
        }
        server.end_of_day = [{"date": "2024-03-05", "close": 40.125, "adjusted_close": 33}]
        yield server
        server.shutdown()


@pytest.fixture
def settings(fake):
    return Settings(eodhd_url=fake.url, eodhd_token=TOKEN)


@pytest.fixture
def state():
    with open_store(Settings(store="prices.db")) as opened:
        yield opened


def test_yahoos_bars_are_known_at_their_end_and_open_ones_wait(store, settings):
    now = new_york(6, 11, 0).astimezone(UTC)
    fetch_if_due(store, JPM, settings, now)
    assert known_closes(store, JPM).rows() == [
        (new_york(4, 16, 0), 100.1),
        (new_york(5, 15, 30), 101.5),
        (new_york(5, 16, 0), 102.0),
        (new_york(6, 10, 30), 103.0),
    ]
    status = price_status(store, JPM, now)
    assert (status["close"], status["error"], status["stale"]) == (103.0, None, False)
    assert price_status(store, JPM, now + timedelta(days=7))["stale"]


def test_hourly_bars_are_asked_for_within_yahoos_reach(state, fake, settings):
    now = new_york(6).astimezone(UTC)
    fetch_if_due(state, JPM, settings, now)
    (hourly,) = [request for request in fake.asked if request["interval"] == "1h"]
    assert 700 < (now.timestamp() - int(hourly["period1"])) / 86400 < 730


def test_a_split_at_yahoo_restates_the_stored_bars_once(state, fake, settings):
    fetch_if_due(state, JPM, settings, new_york(6, 9, 0).astimezone(UTC))
    days = {new_york(5): 51.0, new_york(6): 52.0, new_york(7): 53.0}
    fake.charts = {
        "1d": chart("1d", days, splits={new_york(7): 2}),
        "1h": chart("1h", {new_york(7): 52.5}),
    }
    for day in (8, 9):
        fetch_if_due(state, JPM, settings, new_york(day).astimezone(UTC))
        assert known_closes(state, JPM)["close"].to_list() == [50.05, 50.75, 51, 52, 52.5, 53]


@pytest.mark.parametrize(("status", "message"), [(429, "rate"), (500, "no prices for JPM")])
def test_a_failure_at_yahoo_keeps_the_bars_and_backs_off(state, fake, settings, status, message):
    now = new_york(6, 11, 0).astimezone(UTC)
    fetch_if_due(state, JPM, settings, now)
    bars = known_closes(state, JPM)
    fake.status = status
    fetch_if_due(state, JPM, settings, now + timedelta(minutes=30))
    found = price_status(state, JPM, now)
    assert found["stale"] and message in found["error"]
    assert known_closes(state, JPM).equals(bars)
    fake.status = 200
    fetch_if_due(state, JPM, settings, now + timedelta(minutes=61))
    assert price_status(state, JPM, now)["stale"]
    fetch_if_due(state, JPM, settings, now + timedelta(minutes=91))
    assert not price_status(state, JPM, now)["stale"]


def test_an_empty_chart_is_a_failure_and_not_a_quiet_market(state, fake, settings):
    fake.charts = {"1d": chart("1d", {})}
    fetch_if_due(state, JPM, settings, new_york(6).astimezone(UTC))
    assert "no prices for JPM" in price_status(state, JPM)["error"]


def test_several_aggregators_spend_one_call(store, fake, settings):
    now = datetime(2024, 3, 5, 18, tzinfo=UTC)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: fetch_if_due(store, GTBANK, settings, now), range(4)))
    assert [request["path"] for request in fake.asked] == ["/api/eod/GTCO.XNSA"]
    assert known_closes(store, GTBANK).rows() == [(datetime(2024, 3, 5, 15, tzinfo=UTC), 40.125)]


def test_eodhd_is_asked_only_while_a_close_is_missing(state, fake, settings):
    start, asked_at = datetime(2024, 3, 5, 18, tzinfo=UTC), []
    for hour in range(46):
        before = len(fake.asked)
        fetch_if_due(state, GTBANK, settings, start + timedelta(hours=hour))
        asked_at += [hour] * (len(fake.asked) - before)
    assert asked_at == [0, 23, 26, 35]


def test_the_days_allowance_is_never_passed(state, fake, settings):
    banks = [GTBANK.model_copy(update={"id": f"bank{n}"}) for n in range(22)]
    for bank in banks:
        fetch_if_due(state, bank, settings, datetime(2024, 3, 5, 18, tzinfo=UTC))
    assert len(fake.asked) == 20
    assert "spent" in price_status(state, banks[-1])["error"]


@pytest.mark.parametrize("status", [200, 401, 402, 404, 503])
def test_the_token_reaches_no_log_or_message(state, fake, settings, caplog, status):
    caplog.set_level(logging.DEBUG)
    fake.status = status
    fetch_if_due(state, GTBANK, settings, datetime(2024, 3, 5, 18, tzinfo=UTC))
    found = price_status(state, GTBANK)
    assert fake.asked[0]["api_token"] == TOKEN
    assert bool(found["error"]) == (status != 200)
    assert TOKEN not in caplog.text + str(found)


def test_the_schedule_fetches_at_once_unless_turned_off(state, settings):
    scheduler = BackgroundScheduler()
    off = settings.model_copy(update={"fetch_prices": False})
    schedule_prices(scheduler, state, lambda: [GTBANK], off)
    assert scheduler.get_jobs() == []
    schedule_prices(scheduler, state, lambda: [Entity(id="a", name="A"), GTBANK], settings)
    scheduler.start()
    try:
        wait_until(lambda: len(known_closes(state, GTBANK)), "the first fetch")
    finally:
        scheduler.shutdown()


def test_the_command_goes_on_past_a_failure(state, fake):
    state.remember([GTBANK, JPM])
    result = CliRunner().invoke(
        app, ["fetch", "--store", "prices.db"], env={"TICKERTONE_EODHD_URL": fake.url}
    )
    assert result.exit_code == 1
    assert "TICKERTONE_EODHD_TOKEN" in result.stderr
    assert "jpm: 7 bars" in result.stdout
