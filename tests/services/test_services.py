"""The three services over real Kafka into real Redis."""

import json
import random
import time
from contextlib import closing
from threading import Event, Thread

import pytest

from aggregator.counts import read_counts
from aggregator.store import open_store
from tests.support.posts import frame, post
from tests.support.processes import tickertone, wait_until
from tests.support.services import Service, environment
from tickertone.pipeline import open_kafka_sink
from tickertone_core.errors import UnavailableError
from tickertone_core.kafka import dead_letters
from tickertone_core.kafka.cluster import DEAD_LETTERS, POSTS, SCORES, Cluster
from tickertone_core.kafka.lag import consumer_lag
from tickertone_core.kafka.outbox import Outbox, Outgoing
from tickertone_core.schemas import COLUMNS
from tickertone_core.watchlist import Entity

ACME = [Entity(id="acme", handles=["acme"], timezone="Africa/Lagos")]


@pytest.fixture
def start(kafka_settings, tmp_path):
    started = []

    def start(name, **settings):
        started.append(Service(name, environment(kafka_settings, **settings), tmp_path))
        return started[-1]

    yield start
    for service in started:
        service.kill()


def send(settings, ids, text="@acme awful", live_until=None, **fields):
    with open_kafka_sink(settings, ACME, live_until) as sink:
        sink.deliver(frame([post(id, text, **fields) for id in ids]))


def send_raw(settings, topic, records):
    cluster = Cluster(settings)
    cluster.create_topics()
    with closing(Outbox(cluster)) as outbox:
        outbox.send(topic, records)


def counted(settings, scorer=None):
    with open_store(settings) as store:
        if scorer and scorer not in store.scorers():
            return 0
        return sum(read_counts(store, scorer=scorer).select(COLUMNS).sum().row(0))


def caught_up(settings):
    lag = consumer_lag(settings)
    return len(lag) >= 2 and not any(lag.values())


def test_every_mode_gives_identical_buckets(kafka_settings, start, data_dir, tmp_path):
    source = data_dir / "streams" / "nigerian-banks.csv"
    options = ["--preset", "nigerian-banks", "--scorer", "fast"]
    other_redis = kafka_settings.store.removesuffix("0") + "1"
    for store in ("one.db", other_redis):
        tickertone("replay", source, "--store", store, *options)
    services = [start("scorer"), start("scorer"), start("aggregator")]
    for _ in range(2):
        sent = tickertone("replay", source, *options, env=environment(kafka_settings))
    assert "sent to Kafka" in sent.stdout
    wait_until(lambda: caught_up(kafka_settings) and caught_up(kafka_settings), "the services")

    def hours(store):
        printed = tickertone("counts", "--store", store, "--by", "hour", "--from", "2020-01-01",
                             "--to", "2020-01-31", "--format", "csv")  # fmt: skip
        return printed.stdout

    assert hours("one.db") == hours(other_redis) == hours(kafka_settings.store)
    assert [service.terminate() for service in services] == [0, 0, 0]
    with open_store(kafka_settings) as store:
        assert store.entity("gtbank").name == "GTBank"


def test_two_scorers_read_the_same_posts_side_by_side(kafka_settings, start):
    start("scorer"), start("scorer", scorer="svm"), start("aggregator")
    send(kafka_settings, range(1, 101))
    wait_until(lambda: [counted(kafka_settings, s) for s in ("fast", "svm")] == [100] * 2, "both")


def test_one_busy_bank_spreads_over_the_partitions_one_masked_post_a_record(kafka_settings):
    settings = kafka_settings.model_copy(update={"kafka_posts_per_record": 1})
    send(settings, [n << 22 for n in range(1, 61)], "@acme refund 0123 456 789")
    with closing(Cluster(settings).consumer()) as consumer:
        consumer.subscribe([settings.kafka_prefix + POSTS])
        records = []

        def all_read():
            records.extend(r for fetched in consumer.poll(200).values() for r in fetched)
            return len(records) == 60

        wait_until(all_read, "the records")
    assert {json.loads(record.value)["text"] for record in records} == {"@acme refund [number]"}
    assert len({record.partition for record in records}) == settings.kafka_partitions


def test_a_live_post_overtakes_a_replay(kafka_settings, start):
    rng = random.Random(1)
    with open_kafka_sink(kafka_settings, ACME, None) as sink:
        texts = (f"@acme what about number {rng.randrange(10**6)} then" for _ in range(60_000))
        sink.deliver(frame([post(n, text) for n, text in enumerate(texts, 1)]))
    start("scorer", scorer="best"), start("aggregator")
    wait_until(lambda: counted(kafka_settings), "the replay to start")
    send(kafka_settings, [10**6], live_until=Event(), is_repost=True)
    with open_store(kafka_settings) as store:
        wait_until(lambda: read_counts(store)["reposts"].sum(), "the live post")
    assert counted(kafka_settings) < 60_000


def test_a_bad_record_waits_with_its_reason_and_can_be_sent_again(kafka_settings, start):
    line = b'{"id": "1", "created_at": "2024-03-05T12:00:00Z", "text": "hi", "entity": "%s", "timezone": "UTC"}'  # noqa: E501
    bad = {
        "unknown schema version": Outgoing(0, line % b"a", headers=(("schema", b"2"),)),
        "unreadable": Outgoing(0, b"\xff not JSON"),
        "'created_at' is missing": Outgoing(0, b'{"id": "2"}'),
        "is not an entity": Outgoing(0, line % b"a}:b"),
    }
    send_raw(kafka_settings, POSTS, [*bad.values(), Outgoing(0, line % b"outsider")])
    scorer, env = start("scorer"), environment(kafka_settings)
    start("aggregator")
    wait_until(lambda: counted(kafka_settings) == 1, "the good record")

    def letters():
        return json.loads(tickertone("dead-letters", "--format", "json", env=env).stdout)

    cluster = Cluster(kafka_settings)
    copy = next(dead_letters.waiting(cluster))[1]  # As a rebalance would leave.
    send_raw(kafka_settings, DEAD_LETTERS, [Outgoing(0, copy.value, None, tuple(copy.headers))])
    assert all(why in letter["reason"] for why, letter in zip(bad, letters(), strict=True))
    assert scorer.terminate() == 0
    assert "4 records" in tickertone("dead-letters", "--resend", env=env).stdout
    assert letters() == []
    assert consumer_lag(kafka_settings)[kafka_settings.kafka_prefix + "scorer-fast"] == 4


def test_mostly_bad_records_stop_the_worker_and_stay_unread(kafka_settings, start):
    send_raw(kafka_settings, SCORES, [Outgoing(3, b"{}", headers=(("schema", b"2"),))] * 300)
    aggregator = start("aggregator")
    assert aggregator.process.wait(90) == 1
    assert "unknown schema version" in aggregator.log.read_text().split("Stopping")[1]
    assert consumer_lag(kafka_settings)[kafka_settings.kafka_prefix + "aggregator"] >= 280


def test_posts_that_retention_removed_unread_are_a_gap(kafka_settings, start):
    send(kafka_settings, range(1, 51))
    cluster = Cluster(kafka_settings)
    with cluster.admin() as admin:
        admin.delete_records({cluster.partition(POSTS, n): -1 for n in range(12)})
    send(kafka_settings, range(51, 61))
    start("scorer"), start("aggregator")
    with open_store(kafka_settings) as store:
        gaps = wait_until(store.coverage.gaps, "the gap")
    assert {(gap.entity, "retention" in gap.reason) for gap in gaps} == {("acme", True)}
    wait_until(lambda: counted(kafka_settings) == 10, "the posts that were kept")


def test_absent_scorers_hold_the_source_back_until_they_return(kafka_settings, start):
    settings = kafka_settings.model_copy(update={"kafka_backlog_bytes": 5000})
    stop, sent = Event(), []

    def source():
        with open_kafka_sink(settings, ACME, stop) as sink:
            for batch in range(4):
                sink.deliver(frame([post(batch * 600 + n, "@acme") for n in range(1, 601)]))
                sent.append(batch)

    sending = Thread(target=source, daemon=True)
    sending.start()
    wait_until(lambda: sent, "the first batch")
    time.sleep(3)
    assert sent == [0]
    start("scorer")
    sending.join(90)
    stop.set()
    assert sent == [0, 1, 2, 3]


def test_a_zone_is_not_changed_through_kafka_either(kafka_settings, start):
    start("scorer")
    aggregator = start("aggregator")
    send(kafka_settings, [1], at="2024-03-05T23:30")
    wait_until(lambda: counted(kafka_settings) == 1, "the first post")
    moved = Entity(id="acme", handles=["acme"], timezone="UTC")
    with open_kafka_sink(kafka_settings, [moved], None) as sink:
        sink.deliver(frame([post(2, "@acme", "2024-03-05T23:30")]))
    wait_until(lambda: counted(kafka_settings) == 2, "the second post")
    wait_until(lambda: "reset acme" in aggregator.log.read_text(), "the refusal")
    with open_store(kafka_settings) as store:
        assert read_counts(store).height == 1


def test_no_broker_is_a_clear_error(kafka_settings, monkeypatch):
    monkeypatch.setattr("tickertone_core.kafka.cluster.TIMEOUT_MS", 300)
    redis_is_no_broker = kafka_settings.store.removeprefix("redis://").removesuffix("/0")
    with pytest.raises(UnavailableError, match="Cannot use Kafka"):
        send(kafka_settings.model_copy(update={"kafka": redis_is_no_broker}), [1])
