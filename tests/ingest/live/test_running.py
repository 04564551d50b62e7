import json
import threading

import pytest

from aggregator.counts import read_counts
from aggregator.store import open_store
from ingest.live import chosen_sources, run_sources
from ingest.live.recording import Recorder
from tests.support import fake_x
from tests.support.live import Downstream, Ingester, counted, running, x_settings
from tests.support.processes import tickertone, wait_until
from tickertone.pipeline import open_sink
from tickertone.status import as_text, read_status
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings


def test_x_is_chosen_by_its_token_unless_sources_are_named():
    assert chosen_sources(Settings()) == []
    assert chosen_sources(Settings(x_bearer_token="t")) == ["x"]
    assert chosen_sources(Settings(x_bearer_token="t", sources="Bluesky")) == ["bluesky"]
    with pytest.raises(UserError, match="Choose bluesky or x"):
        chosen_sources(Settings(sources="twitter"))


@pytest.mark.parametrize(
    ("token", "said"), [(None, "X needs a token"), ("wrong", r"refused the token \(401\)")]
)
def test_a_fatal_error_is_raised_to_the_caller(x_now, db, token, said):
    settings = x_settings(x_now, sources="x", x_bearer_token=token)
    with pytest.raises(UserError, match=said):
        run_sources(settings, db, Downstream(db, settings.watchlist), threading.Event())
    if token:
        source = db.documents("sources").get("x")
        assert "401" in source["problem"] and not source["stopped"]


def test_a_request_that_hangs_does_not_hold_up_a_stop(x_now, db):
    x_now.faults["search/recent"] = [fake_x.HANG]
    with running(x_settings(x_now), db):
        wait_until(lambda: x_now.asked("search/recent"), "a search")
    assert db.documents("sources").get("x")["stopped"]


def test_a_standby_stays_alive_pays_nothing_and_takes_over(x_now, store):
    x, settings = x_now, x_settings(x_now, x_mode="stream", x_poll_seconds=1)
    x.post("@acme hello", ago=60)
    beats, second = [], None
    try:
        with running(settings, store):
            wait_until(lambda: x.stream and len(x.asked("search/recent")) > 1, "two polls")
            second = running(settings, store, alive=lambda: beats.append(1))
            standby = second.__enter__()
            wait_until(lambda: beats, "a sign of life")
            assert len(x.asked("/stream")) == 1
        wait_until(lambda: len(x.asked("/stream")) == 2 and x.stream, "the takeover")
        x.post("@acme again")
        wait_until(lambda: standby.deliveries, "the post")
    finally:
        second and second.__exit__(None, None, None)
    assert counted(store, "acme") == x.sent.total() == 2


def test_a_recording_is_masked_and_replays_to_the_same_counts(x_now, jetstream, tmp_path):
    x, recording = x_now, tmp_path / "posts.jsonl"
    x.accounts = {"acme": "6"}
    x.post("@acme my account 0123 456 789 is empty, write to me@example.com", ago=100)
    x.post("@acme &amp; @boltbank <3 I love you", ago=90)
    x.post("@acme is fine", ago=70, edits=x.post("@acme is fien", ago=80))
    x.post("$ACME rises", ago=60, author_id="6")
    watch = ["@acme", "$ACME", "@boltbank"]
    settings = x_settings(
        x, watch, sources="x,bluesky", bluesky_url=jetstream.url, store="live.db", scorer="svm"
    )
    with open_store(settings) as live, open_sink(settings) as sink:
        with running(settings, live, sink.deliver, record=recording):
            wait_until(lambda: jetstream.connections, "a connection")
            jetstream.post("a private matter")
            jetstream.post("$ACME &lt; terrible & worse")
            wait_until(lambda: counted(live, "acme") == 5, "the posts")
        expected = read_counts(live, by="hour").drop("coverage")

    text = recording.read_text()
    assert "my account [number] is empty, write to [email]" in text and "private" not in text
    assert {json.loads(line)["source"] for line in text.splitlines()} == {"x", "bluesky"}
    tickertone("replay", recording, "--scorer", "svm", *(f"--watch={word}" for word in watch))
    with open_store(Settings()) as replayed:
        found = read_counts(replayed, by="hour").drop("coverage")
    assert found.drop_nulls("mean_score").equals(expected.drop_nulls("mean_score"))
    assert found["own"].sum() == expected["own"].sum() == 1


def test_a_recording_cut_by_a_crash_goes_on_at_a_new_line(x, db, tmp_path):
    path = tmp_path / "posts.jsonl"
    path.write_text('{"id": "1", "te')
    post = x.post("@acme hello")
    Ingester(x, db, Recorder(path)).poll()
    assert json.loads(path.read_text().splitlines()[1])["id"] == str(post.id)


def test_status_shows_the_last_post_the_spend_and_the_gaps(x_now, db):
    assert "No live source" in as_text(read_status(db))
    for n in range(60):
        x_now.post("@acme hello", ago=60 + n)
    with running(x_settings(x_now, x_day_cap=0.2), db):
        wait_until(lambda: db.coverage.gaps(), "the gap")
        wait_until(lambda: (db.documents("sources").get("x") or {}).get("cap"), "the cap")
        status = read_status(db)
    (source,) = status["sources"]
    assert source["state"] == "at its cap"
    assert source["last_post"][:19] == fake_x.stamp(x_now.posts[-1].time)[:19]
    assert f"${x_now.dollars():.2f} of $0.20 today" in as_text(status)
    assert "the X cap of $0.20 a day" in as_text(status).split("Gaps")[1]


def test_status_shows_consumer_lag(kafka_settings, x_now):
    x_now.post("@acme hello", ago=60)
    settings = x_settings(x_now, **kafka_settings.model_dump(exclude_defaults=True))
    with open_store(settings) as store, open_sink(settings) as sink:
        with running(settings, store, sink.deliver):
            wait_until(lambda: store.coverage.of(["acme"]), "the acknowledgement")
        assert sum(read_status(store)["lag"].values()) == 1
        assert "Consumer lag" in as_text(read_status(store))
