import time

import pytest

from aggregator.details import read_examples
from ingest.live import bluesky
from tests.support.live import ACME, Downstream, counted, running, totals
from tests.support.processes import wait_until
from tickertone_core.errors import UnavailableError
from tickertone_core.settings import Settings


@pytest.fixture
def settings(jetstream, monkeypatch):
    monkeypatch.setattr(bluesky, "_CHECKPOINT_SECONDS", 0)
    watch = [ACME | {"account_ids": ["did:plc:acme"]}]
    return Settings(sources=["bluesky"], bluesky_url=jetstream.url, watch=watch)


def connected(jetstream, times=1):
    wait_until(lambda: len(jetstream.connections) >= times, "a connection")


def delivered(downstream, post_id):
    wait_until(lambda: post_id in downstream.deliveries, "the post")


def test_posts_are_matched_here_and_other_frames_are_passed_over(jetstream, settings, db):
    with running(settings, db) as downstream:
        connected(jetstream)
        jetstream.post("nothing about banks")
        for frame in ("{broken", "[]", b"\xff", '{"did":"d","time_us":1,"kind":"identity"}'[:-1]):
            jetstream.send(frame)
        jetstream.post("Acme Bank is awful")
        delivered(downstream, jetstream.post("$ACME results", did="did:plc:acme"))
    assert totals(db, "acme") == {"negative": 1, "own": 1}
    assert len(downstream.deliveries) == 2
    assert jetstream.connections == [{"wantedCollections": "app.bsky.feed.post"}]
    source = db.documents("sources").get("bluesky")
    assert source["stopped"] and source["last_post_at"] and source["problem"] is None


def test_a_drop_and_a_restart_resume_from_the_cursor(jetstream, settings, store):
    with running(settings, store) as downstream:
        connected(jetstream)
        delivered(downstream, jetstream.post("$ACME one"))
        jetstream.drop()
        delivered(downstream, jetstream.post("$ACME two"))
    missed = jetstream.post("$ACME three")
    with running(settings, store) as downstream:
        delivered(downstream, missed)
    assert counted(store, "acme") == 3
    assert store.coverage.gaps() == []


def test_a_cursor_past_the_replay_window_is_a_gap(jetstream, settings, db):
    db.documents("cursors").put({"bluesky": int((time.time() - 50 * 3600) * 1e6)})
    jetstream.post("$ACME lost", ago=40 * 3600)
    jetstream.post("$ACME kept", ago=35 * 3600)
    with running(settings, db) as downstream:
        delivered(downstream, jetstream.post("$ACME new"))
    (gap,) = db.coverage.gaps()
    assert round((gap.end - gap.start).total_seconds() / 3600) == 15
    assert counted(db, "acme") == 2


def test_a_deleted_post_loses_its_text_and_keeps_its_count(jetstream, settings, db):
    def texts():
        return read_examples(db, "acme")["text"].drop_nulls().to_list()

    with running(settings, db) as downstream:
        connected(jetstream)
        regretted = jetstream.post("$ACME is awful")
        delivered(downstream, jetstream.post("$ACME is great"))
        assert len(texts()) == 2
        jetstream.delete("at://did:plc:other/app.bsky.feed.post/1")
        jetstream.delete(regretted)
        wait_until(lambda: texts() == ["$ACME is great"], "the text to go")
    assert counted(db, "acme") == 2
    assert list(db.documents("forgotten").all()) == [regretted]


def test_an_absent_downstream_leaves_the_cursor_and_is_reported(jetstream, settings, db):
    def away():
        raise UnavailableError("Kafka is away.")

    def problem():
        return (db.documents("sources").get("bluesky") or {}).get("problem") or ""

    downstream = Downstream(db, settings.watchlist)
    with running(settings, db, downstream):
        connected(jetstream)
        jetstream.post("nothing about banks")
        cursor = wait_until(lambda: db.documents("cursors").get("bluesky"), "a cursor")
        downstream.trouble = away
        held = jetstream.post("$ACME held back")
        wait_until(lambda: "Kafka is away" in problem(), "the report")
    assert db.documents("cursors").get("bluesky") == cursor
    with running(settings, db) as downstream:
        delivered(downstream, held)


def test_a_silent_connection_is_replaced(jetstream, settings, db, monkeypatch):
    monkeypatch.setattr(bluesky, "_SILENT_SECONDS", 0.1)
    with running(settings, db):
        connected(jetstream, 2)
    assert "silent" in db.documents("sources").get("bluesky")["problem"]
