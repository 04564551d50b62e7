import pytest

from ingest.live.x import connection
from tests.support import fake_x
from tests.support.live import ACME, Ingester, counted, gaps, totals
from tests.support.processes import wait_until
from tickertone_core.errors import UserError


def streaming(x, store, **settings):
    ingester = Ingester(x, store, x_mode="stream", **settings)
    ingester.poll()
    ingester.connect()
    return ingester


def send(x, ingester, text, after=60, **fields):
    x.clock.time += after
    post = x.post(text, **fields)
    ingester.stream_until(lambda: str(post.id) in ingester.downstream.deliveries)


def test_streamed_posts_are_counted_and_not_searched_for(x, store):
    x.accounts = {"acme": "6"}
    ingester = streaming(x, store)
    for author in "126":
        send(x, ingester, "@acme is awful", author_id=author)
        ingester.poll(after=45)
    assert totals(store, "acme") == {"negative": 2, "own": 1}
    assert x.sent.total() == 3
    assert ingester.health.spend["day"] == x.dollars()
    assert gaps(store, x.clock) == []


def test_only_our_own_rules_are_replaced(x, db):
    theirs = {"id": "1", "value": '("cats")'}
    x.rules = [theirs, {"id": "2", "value": "(@gone)", "tag": "tickertone:gone/0"}]
    ingester = streaming(x, db)
    assert [rule.get("tag") for rule in x.rules] == [None, "tickertone:bolt/0", "tickertone:acme/0"]
    x.post("cats")  # Its rule has no tag, which ends tweepy's own handler.
    send(x, ingester, "@acme hello")
    assert ingester.health.spend["day"] == x.dollars() == 0.01


@pytest.mark.parametrize("how", ["cut", "closed", "told", "garbled", "silent"])
def test_a_broken_stream_is_filled_by_search_and_reopened(x, db, how):
    ingester = streaming(x, db, x_timeout=2 if how == "silent" else 30)
    send(x, ingester, "@acme before")
    if how == "told":
        x.send_line({"errors": [{"title": "operational-disconnect"}]})
    elif how == "garbled":
        x.stream.put(b'{"data": {"id": "1\r\n')
    elif how != "silent":
        x.end_stream(cleanly=how == "closed")
    ingester.stream_until(lambda: ingester.stream.connection is None)
    wait_until(lambda: x.stream is None, "the stream to end")
    assert "in place of the stream" in ingester.health.problem
    ingester.stream.step(0)
    assert len(x.asked("/stream")) == 1
    x.post("@acme meanwhile")
    x.clock.time += 5
    ingester.connect()
    send(x, ingester, "@acme after")
    ingester.poll()
    assert (counted(db, "acme"), gaps(db, x.clock), ingester.health.problem) == (3, [], None)


@pytest.mark.parametrize(
    ("fault", "pause"), [(fake_x.SLOT_TAKEN, 60), (fake_x.NO_CREDITS, 900), (fake_x.BAD_GATEWAY, 5)]
)
def test_a_refused_connection_waits_while_search_goes_on(x, db, fault, pause):
    x.faults["/stream"] = [fault]
    ingester = Ingester(x, db, x_mode="stream")
    x.post("@acme hello")
    ingester.poll()
    ingester.stream_until(lambda: ingester.health.problem)
    ingester.poll(after=pause - 1)
    ingester.stream.step(0)
    assert (ingester.stream.connection, counted(db, "acme")) == (None, 1)
    x.clock.time += 1
    ingester.connect()


@pytest.mark.parametrize("fault", [fake_x.UNAUTHORIZED, fake_x.FORBIDDEN])
def test_a_refused_token_is_not_tried_for_ever(x, db, fault):
    x.faults["/stream"] = [fault]
    with pytest.raises(UserError, match=str(fault[0])):
        streaming(x, db)


def test_the_stream_is_given_up_before_the_cap(x, db):
    ingester = streaming(x, db, watch=[ACME], x_day_cap=0.4, x_surge_share=0)
    while ingester.stream.connection:
        send(x, ingester, "@acme hello")
    wait_until(lambda: x.stream is None, "the stream to end")
    for _ in range(100):
        x.post("@acme hello")
    ingester.poll()
    ingester.stream.step(0)
    assert ingester.stream.connection is None
    assert ingester.health.cap and 0.3 < x.dollars() <= 0.4


def test_a_noisy_entity_leaves_the_stream_and_the_others_stay(x, db):
    ingester = streaming(x, db, x_day_cap=0.5)
    while ingester.stream.connection:
        send(x, ingester, "@acme hello")
    ingester.connect()
    assert [rule["tag"] for rule in x.rules] == ["tickertone:bolt/0"]


def test_the_stream_hangs_up_when_downstream_is_stuck(x, db, monkeypatch):
    ingester = streaming(x, db)

    def stuck():
        ingester.downstream.trouble = lambda: None
        monkeypatch.setattr(connection, "_PATIENCE_SECONDS", 0)
        x.post("@acme second")
        wait_until(lambda: x.stream is None, "the stream to hang up")
        x.post("@acme third")

    ingester.downstream.trouble = stuck
    send(x, ingester, "@acme first")
    ingester.stream_until(lambda: ingester.stream.connection is None)
    assert counted(db, "acme") == len(x.sent) == 2
    ingester.poll()
    assert counted(db, "acme") == 3
