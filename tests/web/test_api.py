import csv
import io
from datetime import UTC, datetime, time, timedelta
from itertools import compress

import numpy as np
import pytest

from aggregator.counts import for_output, read_counts
from tests.support.scored import add_closes, evenly, scored, steady, utc
from tests.web.sample import ACME, END, fill
from tickertone_core.errors import UnavailableError
from tickertone_core.watchlist import Entity, Price


@pytest.fixture
def client(file_store, client_for):
    return client_for(fill(file_store))


def test_every_view_answers_from_both_stores(store, client_for):
    client = client_for(fill(store))
    rows = client.get("/api/counts?entity=acme&by=day").json()
    assert rows == for_output(read_counts(store, ["acme"], "day")).to_dicts()
    assert (len(rows), rows[-1]["negative"]) == (35, 64)

    overview = client.get("/api/overview?span=7").json()
    assert (overview["day"], overview["is_today"]) == ("2020-03-30", False)
    acme, odd = overview["entities"]
    assert (acme["counts"]["negative"], acme["usual"]["negative"]) == (64, 24)
    assert acme["daily"]["negative"] == [24] * 6 + [64]
    assert (acme["share_of_voice"], odd["share_of_voice"]) == (0.88, 0.12)

    day = client.get("/api/day?entity=acme&day=2020-03-30").json()
    assert day["topics"][0] == {"topic": "app and login", "count": 40}
    assert "outage" in [term["term"] for term in day["rising_terms"]]
    assert len(day["complaints"]) == 64
    assert day["most_negative"][0]["url"].startswith("https://x.com/i/status/")

    (alert,) = client.get("/api/alerts").json()["alerts"]
    assert (alert["start"], alert["open"]) == ("2020-03-30T14:00:00+01:00", False)
    topics = client.get("/api/topics?entity=acme&span=2").json()["topics"]
    assert {t["name"]: t["daily"] for t in topics} == {
        "failed transfers": [24, 24],
        "app and login": [0, 40],
    }


def test_today_is_compared_with_the_same_time_of_day(file_store, client_for):
    file_store.remember([ACME])
    now = datetime.now(UTC)
    file_store.add(steady(ACME, now, days=15, an_hour=4))
    file_store.add(scored(ACME, [now]))
    overview = client_for(file_store).get("/api/overview").json()
    (acme,) = overview["entities"]
    assert overview["is_today"]
    assert acme["usual"]["negative"] == pytest.approx(acme["counts"]["negative"], abs=3)


def test_gaps_thin_buckets_and_a_new_model_are_marked(file_store, client):
    day = timedelta(1)
    file_store.coverage.mark_gap("x", ["acme"], END, END + day, "spend cap")
    file_store.coverage.mark_read("x", ["acme"], END + day, END + 2 * day)
    file_store.add(scored(ACME, evenly(END + day, END + 2 * day, 2), model="svm-2"))
    series = client.get("/api/series?entity=acme&span=3").json()
    assert series["buckets"]["negative"] == [64, None, 2]
    assert series["buckets"]["thin"] == [False, False, True]
    assert series["buckets"]["set_aside"] == [3, None, 0]
    assert series["gaps"][0]["reason"] == "spend cap"
    assert series["model_changes"] == [{"start": "2020-04-01T00:00", "models": ["svm-2"]}]


def test_the_lexicon_adds_its_four_measures(file_store, client):
    file_store.add(scored(ACME, [utc(2020, 3, 1)], scorer="lexicon", net_words=-3.0))
    series = client.get("/api/series?entity=acme&scorer=lexicon&measure=net_words").json()
    assert client.get("/api/status").json()["scorer"] == "svm"  # It has the latest counts.
    assert (len(series["measures"]), series["buckets"]["value"]) == (6, [-3])


def test_evening_posts_belong_to_the_next_trading_day(file_store, client_for):
    ticker = Entity(id="t", name="T", price=Price(closes_at=time(16), timezone="UTC"))
    file_store.remember([ticker])
    moves = np.random.default_rng(0).normal(0.004, 0.01, 80)
    days = np.busday_offset("2020-06-30", np.arange(-80, 0)).tolist()
    evenings = [utc(day.year, day.month, day.day, 18) for day in days]
    file_store.add(scored(ticker, list(compress(evenings, moves > 0)), "positive"))
    file_store.add(scored(ticker, list(compress(evenings, moves < 0)), "negative"))
    # The prices stop ten trading days before the posts do.
    add_closes(file_store, ticker, days[70], np.exp(moves[:70].cumsum()))
    client = client_for(file_store)
    link = client.get("/api/correlation?entity=t").json()
    assert (link["verdict"], link["best_lag"], link["lags"][5]["pairs"]) == ("link", 0, 69)
    assert client.get("/api/series?entity=t").json()["price"]["stale"]
    series = client.get("/api/series?entity=t&to=2020-06-01").json()
    assert not series["price"]["stale"]
    assert series["support"]["close"]


def test_the_page_can_hide_text(file_store, client_for):
    client = client_for(fill(file_store), page_text=False)
    for format in ("json", "csv"):
        answer = client.get(f"/api/day?entity=acme&format={format}").text
        assert "https://x.com/i/status/" in answer
        assert "slow transfer" not in answer
        assert "user" not in answer


def test_downloads_hold_the_rows_and_no_formulas(client):
    def rows(path):
        return list(csv.DictReader(io.StringIO(client.get(f"/api/{path}&format=csv").text)))

    assert len(rows("counts?entity=acme&by=hour")) == 35 * 24
    assert rows("topics?entity=acme&span=1")[0]["count"] == "40"
    assert rows("alerts?entity=acme")[0]["kind"] == "negative"
    texts = [row["text"] for row in rows("day?entity=acme") if "outage" in row["text"]]
    assert len(texts) == 40
    assert not any(text.startswith("=") for text in texts)


def test_bad_parameters_are_named(client):
    for path, name in {
        "counts?entity=nobody": "entity",
        "counts?by=week": "by",
        "counts?from=yesterday": "from",
        "counts?to=2020": "to",
        "counts?to=2020-02-30": "to",
        "counts?from=2020-03-02&to=2020-03-01": "from",
        "counts?scorer=best": "scorer",
        "counts?format=xml": "format",
        "series": "entity",
        "series?entity=acme&measure=net_words": "measure",
        "series?entity=acme&by=hour&from=1971-01-01&to=2100-01-01": "from",
        "overview?span=0": "span",
        "day?entity=acme&day=0001-01-01": "day",
        "alerts?limit=-1": "limit",
    }.items():
        answer = client.get(f"/api/{path}")
        assert answer.status_code in (404, 422), path
        assert answer.json()["detail"].startswith(f"{name}: "), path


@pytest.mark.parametrize(
    "days", ["", "&from=2001-01-01&to=2001-01-02&day=2001-01-01", "&from=2090-01-01&day=2090-01-01"]
)
def test_ranges_with_no_posts_are_not_errors(file_store, client_for, days):
    client = client_for(file_store)
    assert client.get("/api/overview").json()["entities"] == []
    assert client.get("/api/counts").json() == []
    assert client.get("/api/status").json()["last_day"] is None
    file_store.remember([ACME])
    for path in ("counts", "overview", "series", "topics", "day", "correlation", "alerts"):
        assert client.get(f"/api/{path}?entity=acme{days}").status_code == 200, path


def test_docs_and_metrics(file_store, client):
    assert "/api/counts" in client.get("/openapi.json").json()["paths"]
    docs = client.get("/docs").text
    assert "GET /api/counts" in docs
    assert "https://" not in docs
    file_store.add(scored(ACME, [datetime.now(UTC)]))
    client.get("/api/counts")
    metrics = client.get("/metrics").text
    assert 'tickertone_mentions_today{column="negative",entity="acme"} 1.0' in metrics
    assert 'tickertone_http_request_seconds_count{route="/api/counts",status="200"} 1.0' in metrics


def test_a_store_that_is_down_gives_503(file_store, client, monkeypatch):
    def down(*_):
        raise UnavailableError("The store does not answer.")

    assert client.get("/healthz").status_code == 200
    for method in ("read", "read_all"):
        monkeypatch.setattr(file_store.backend, method, down)
    assert client.get("/healthz").status_code == 503
    assert client.get("/api/overview").status_code == 503
    assert "tickertone_store_up 0.0" in client.get("/metrics").text
