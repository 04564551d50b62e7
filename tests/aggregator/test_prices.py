import csv
import json
from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from typer.testing import CliRunner

from aggregator.counts import read_counts
from aggregator.prices import entities_with_prices, known_closes, price_status, session_ends
from aggregator.prices.files import PriceOptions, read_prices
from aggregator.prices.merging import add_history
from aggregator.store import open_store
from tests.support.fake_prices import chart
from tests.support.scored import scored
from tickertone.commands.prices import app
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

NEW_YORK = ZoneInfo("America/New_York")
BANK = Entity(id="bac", cashtags=["BAC"], timezone="America/New_York")


def at(month, day, hour=16, minute=0):
    return datetime(2024, month, day, hour, minute, tzinfo=NEW_YORK)


def daily(*closes, first=13, header="Date,Close"):
    return header + "\n" + "".join(f"2024-05-{first + n},{c}\n" for n, c in enumerate(closes))


@pytest.fixture
def state():
    with open_store(Settings(store="prices.db")) as opened:
        yield opened


def add(state, content, entity=BANK, **options):
    if not isinstance(content, Path):
        Path("bars").write_bytes(content.encode() if isinstance(content, str) else content)
        content = Path("bars")
    history, unreadable = read_prices(content, entity, PriceOptions(**options))
    assert unreadable == []
    return add_history(state, entity, history).notes


def closes(state, entity=BANK):
    return known_closes(state, entity)["close"].to_list()


SPELT = {
    "yahoo": "Date,Close,Adj Close\n2024-05-13,1234.5,9\n2024-05-14,1240,9\n2024-05-15,null,null",
    "nasdaq": "Date, Close/Last\n05/14/2024, $1240\n05/13/2024, $1234.50\n",
    "investing": '"Date","Price","Vol."\n"May 14, 2024","1,240","2M"\n"May 13, 2024","1,234.50",""',
    "german": "Kurse\n\nDatum;Schluss\n13.05.2024;1.234,50 €\n14.05.2024;1 240\n".encode("cp1252"),
    "utf-16": "DATE\tCLOSE (NGN)\r\n13-May-24\t₦1,234.5\r\n14-May-24\t1240\r\nTotal\t2".encode(
        "utf-16"
    ),
    "yfinance": "Price,Close\nTicker,BAC\nDate,\n2024-05-13,1234.5\n2024-05-14,1240\n",
    "midnights": ",Close\n2024-05-13 00:00:00-04:00,1234.5\n2024-05-14 00:00:00-04:00,1240\n",
    "opening times": "time,close\n1715607000,1234.5\n1715693400,1240\n",
    "stooq": "<TICKER>,<DATE>,<TIME>,<CLOSE>\nB,20240513,000000,1234.5\nB,20240514,000000,1240",
    "many tickers": "date,symbol,close\n45425,BAC,1234.5\n45425,C,60\n45426,BAC,1240\n",
    "eodhd": '[{"date": "2024-05-13", "close": 1234.5}, {"date": "2024-05-14", "close": 1240}]',
    "chart": json.dumps(chart("1d", {at(5, 13, 9): 1234.5, at(5, 14, 9): 1240, at(5, 15): None})),
}


@pytest.mark.parametrize("content", SPELT.values(), ids=SPELT)
def test_however_it_was_spelt(state, content):
    add(state, content)
    assert known_closes(state, BANK).rows() == [(at(5, 13), 1234.5), (at(5, 14), 1240)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Date,Close\n05/06/2024,1\n", "--date-order"),
        ("Date;Close\n2024-05-13;1.234\n", "--decimal-mark"),
        ("Date,Close\n2024-05-13,1\n2024-05-13,2\n", "lines 2 and 3"),
        ("Price,Close,Close\nTicker,A,B\n2024-05-13,1,2\n", "several tickers"),
        ("Date,Open\n2024-05-13,1\n", "'close'"),
        ("Date,Close\n2024-05-13,-4\n", "no prices; line 2"),
        (json.dumps(chart("1h", {})), "no prices"),
        ('{"chart": {"result": null}}', "not a whole answer"),
    ],
)
def test_what_is_unclear_is_refused(state, content, message):
    with pytest.raises(UserError, match=message):
        add(state, content)
    assert (entities_with_prices(state), price_status(state, BANK)) == (set(), None)


def test_quarterly_bars_are_not_taken_for_days(state):
    with pytest.raises(UserError, match="over a month apart"):
        add(state, "Date,Close\n2024-01-01,10\n2024-04-01,11\n2024-07-01,12\n2024-10-01,13\n")


def test_options_settle_what_is_unclear(state):
    add(state, "Date;Close\n05/06/2024;1.234\n", date_order="day-first", decimal_mark="comma")
    assert known_closes(state, BANK).rows() == [(at(6, 5), 1234)]


@pytest.mark.parametrize(
    ("labels", "ends"),
    [
        (["05/06/2024", "05/07/2024"], [at(5, 6), at(5, 7)]),
        (["06/01/2024", "07/01/2024", "08/01/2024"], [at(6, 28), at(7, 31), at(8, 30)]),
        (["Jun 2024", "Jul 2024", "Aug 2024"], [at(6, 28), at(7, 31), at(8, 30)]),
        (["2024-05-05", "2024-05-12", "2024-05-19"], [at(5, 10), at(5, 17), at(5, 24)]),
        (["2024-05-10", "2024-05-17", "2024-05-24"], [at(5, 10), at(5, 17), at(5, 24)]),
        (["2024-03-08 14:30", "2024-03-08 15:30"], [at(3, 8, 15, 30), at(3, 8)]),
        (["2024-03-08 15:30", "2024-03-11 09:30"], [at(3, 8), at(3, 11, 10, 30)]),
        (["2024-03-11T19:45Z", "2024-03-11T20:00Z"], [at(3, 11), at(3, 11, 16, 15)]),
    ],
)
def test_a_close_is_known_only_at_the_end_of_its_bar(state, labels, ends):
    add(state, "Date,Close\n" + "".join(f"{label},10\n" for label in labels))
    assert known_closes(state, BANK)["end"].to_list() == ends


@pytest.mark.parametrize(
    ("fields", "hour", "minute"),
    [
        ({}, 20, 0),
        ({"timezone": "Europe/London"}, 15, 30),
        ({"timezone": "Africa/Lagos", "price": {"closes_at": "14:30"}}, 13, 30),
        ({"timezone": "Africa/Lagos", "price": {"symbol": "C"}}, 20, 0),
        ({"price": {"symbol": "HSBA.L", "closes_at": "16:30"}}, 15, 30),
        ({"price": {"timezone": "Asia/Tokyo", "closes_at": "15:00"}}, 6, 0),
    ],
)
def test_a_day_closes_when_its_exchange_does(state, fields, hour, minute):
    add(state, daily(10))
    entity = Entity(id="bac", cashtags=["BAC"], **fields)
    assert known_closes(state, entity)["end"][0] == datetime(2024, 5, 13, hour, minute, tzinfo=UTC)


def test_offsets_in_a_file_name_the_exchange(state):
    entity = Entity(id="bac", cashtags=["BAC"])
    add(state, "Date,Close\n2024-05-13 15:00+01:00,5\n2024-05-13 16:00+01:00,6\n", entity)
    assert known_closes(state, entity)["end"][-1] == datetime(2024, 5, 13, 15, 30, tzinfo=UTC)


def test_sessions_skip_weekends_and_holidays_but_not_missing_data(store):
    add(store, "Date,Close\n2024-05-23,1\n2024-05-24,1\n2024-05-28,1\n2024-06-28,1\n")
    ends = session_ends(store, BANK, date(2024, 5, 25), date(2024, 5, 31))
    assert ends.to_list() == [*(at(5, day) for day in (24, 28, 29, 30, 31)), at(6, 3)]
    assert entities_with_prices(store) == {"bac"}


def test_a_later_import_corrects_and_extends(state):
    add(state, daily(10, 11, 12))
    add(state, daily(12.5, 13, first=15))
    assert closes(state) == [10, 11, 12.5, 13]


def test_an_undeclared_jump_is_flagged_and_left(state):
    (note,) = add(state, daily(70, 71, 10))
    assert "--split 2024-05-15=7.1" in note
    assert closes(state) == [70, 71, 10]


@pytest.mark.parametrize(
    "content",
    [
        daily("40,1", "10,4", header="Date,Close,split_coefficient"),
        daily("10,0", "10,4", header="Date,Close,Stock Splits"),
    ],
)
def test_a_declared_split_is_applied_once(state, content):
    for _ in range(2):
        add(state, content)
        assert closes(state) == [10, 10]


def test_a_declared_split_reaches_the_stored_bars(state):
    add(state, daily(40, 44))
    add(state, daily("12,4", "13,1", first=15, header="Date,Close,splitFactor"))
    assert closes(state) == [10, 11, 12, 13]


@pytest.mark.parametrize(
    "other",
    [
        daily(38, 38, 38, first=14),
        daily(10, 10, first=17),
        daily(40, first=17, header="Date,Adj Close"),
    ],
)
def test_adjusted_and_raw_bars_are_never_mixed(state, other):
    add(state, daily(40, 40, 40, 40))
    with pytest.raises(UserError, match="--replace"):
        add(state, other)
    assert closes(state) == [40] * 4


def prices(*arguments):
    arguments = [*map(str, arguments), "--store", "prices.db"]
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_the_commands():
    Path("raw.csv").write_text(daily(70, "soon", 10))
    with pytest.raises(UserError, match=r"--watch '\$BAC'"):
        prices("import", "bac", "raw.csv")
    result = prices("import", "BAC", "raw.csv", "--watch", "$BAC", "--split", "2024-05-15=7:1")
    assert "Imported 2 bars of 1d" in result.stdout
    assert "Line 3 was left out" in result.stderr
    rows = json.loads(prices("list", "bac", "--format", "json", "--to", "2024-05-14").stdout)
    assert [(row["end"], row["close"]) for row in rows] == [("2024-05-13T20:00:00+00:00", 10)]
    Path("other.csv").write_text(daily(500))
    prices("import", "bac", "other.csv", "--replace")
    assert len(prices("list", "bac").stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("name", "count", "last_day", "last_close", "jumps"),
    [
        ("prices/hourly-AAPL.csv", 3940, "2016-03-31", 108.99, 1),
        ("prices/hourly-BAC.csv", 3940, "2016-03-31", 13.52, 0),
        ("prices/investing-daily-GTCO.csv", 1728, "2026-03-25", 114.55, 0),
        ("prices/investing-monthly-SEPLAT.csv", 48, "2026-07-31", 11370.9, 0),
        ("prices/nasdaq-daily-AAPL.csv", 2518, "2020-02-28", 273.36, 0),
        ("prices/stooq-daily-AAPL.csv", 1000, "2024-03-01", 179.66, 0),
        ("prices/yahoo-daily-AAPL.csv", 1258, "2017-09-01", 164.05, 0),
        ("prices/yahoo-daily-BAC.csv", 1258, "2017-09-01", 24.09, 0),
        ("prices/yahoo-daily-C.csv", 1258, "2017-09-01", 68.58, 0),
        ("prices/yahoo-daily-HSBC.csv", 1258, "2017-09-01", 48.5, 0),
        ("prices/yahoo-daily-JPM.csv", 1258, "2017-09-01", 91.7, 0),
        ("prices/yahoo-daily-WFC.csv", 1258, "2017-09-01", 50.97, 0),
        ("prices/yfinance-daily-SPY.csv", 250, "2025-05-19", 594.85, 0),
        ("formats/yahoo-chart-30m.json", 30, "2021-11-23", 1156.49, 0),
        ("formats/yahoo-chart-daily.json", 49, "2020-11-06", 118.69, 0),
        ("formats/yahoo-chart-lse-pence.json", 1, "2020-01-02", 1259.5, 0),
    ],
)
def test_real_exports(state, data_dir, name, count, last_day, last_close, jumps):
    assert len(add(state, data_dir / name)) == jumps
    bars = known_closes(state, BANK)
    end, close = bars.row(-1)
    assert (len(bars), str(end.date()), close) == (count, last_day, pytest.approx(last_close))


def test_real_hourly_bars_join_daily_ones_only_on_the_same_basis(state, data_dir):
    add(state, data_dir / "prices/yahoo-daily-BAC.csv")
    add(state, data_dir / "prices/hourly-BAC.csv")
    apple = Entity(id="aapl", cashtags=["AAPL"])
    add(state, data_dir / "prices/yahoo-daily-AAPL.csv", apple)
    with pytest.raises(UserError, match="never mixed"):
        add(state, data_dir / "prices/hourly-AAPL.csv", apple)


def test_no_hourly_bucket_carries_a_price_from_after_its_end(state, data_dir):
    path = data_dir / "prices/hourly-BAC.csv"
    state.remember([BANK])
    state.add(
        scored(BANK, [datetime(2014, 1, 1, 12, tzinfo=UTC), datetime(2016, 4, 20, tzinfo=UTC)])
    )
    add(state, path)
    bars = list(csv.DictReader(path.read_text().splitlines()))
    ends = [datetime.fromisoformat(bar["Datetime"]) + timedelta(hours=1) for bar in bars]
    buckets = read_counts(state, by="hour")["end", "close"].rows()
    assert len(buckets) > 20_000
    for end, close in buckets:
        last = bisect_right(ends, end) - 1
        if last < 0 or end - ends[last] > timedelta(days=7):
            assert close is None
        elif end - ends[last] < timedelta(days=7):
            assert close == float(bars[last]["Close"])
