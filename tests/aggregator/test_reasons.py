"""Topics, examples and authors: bounded, the same in any order, and erased when they should be."""

import random
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from aggregator.backends import Change
from aggregator.counts import read_counts
from aggregator.details import distinct_authors, read_examples, read_topics
from aggregator.reasons import COMPLAINT_SAMPLE, EXTREMES
from aggregator.store import open_store
from aggregator.transfer import export_store, import_store
from tests.support.posts import count_posts, post
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

ACME = [Entity(id="acme", handles=["acme"])]
DAY = date(2024, 3, 5)


def busy_day():
    texts = ["awful ATM fees", 'awful\t"transfer"\nfailed', "awful apples", "great card"]
    return [post(n, f"@acme {texts[n % 4]}", username=f"u{n % 1500}") for n in range(1, 4001)]


def everything_stored(store):
    return b"".join(v for h in store.backend.read_all(store.backend.keys()) for v in h.values())


def test_a_busy_day_is_bounded_and_the_same_in_any_order(store):
    posts = busy_day()
    with open_store(Settings(store="other.db")) as other:
        count_posts(other, ACME, posts)
        random.Random(1).shuffle(posts)
        for at in range(0, len(posts), 450):
            count_posts(store, ACME, posts[at : at + 450])
        assert read_examples(store, "acme").equals(read_examples(other, "acme"))
        assert distinct_authors(store, "acme", DAY) == distinct_authors(other, "acme", DAY)
    examples = read_examples(store, "acme")
    assert examples["sampled"].sum() == COMPLAINT_SAMPLE
    assert examples.height <= COMPLAINT_SAMPLE + 2 * EXTREMES
    assert distinct_authors(store, "acme", DAY) == pytest.approx(1500, rel=0.2)
    topics = dict.fromkeys(["cards and ATMs", "charges", "failed transfers", "other"], 1000)
    assert dict(read_topics(store).select("topic", "count").rows()) == topics


def test_an_ordinary_day_lists_every_complaint_and_author(store):
    count_posts(store, ACME, busy_day()[:120])
    assert read_examples(store, "acme")["sampled"].sum() == 90
    assert distinct_authors(store, "acme", DAY) == 120


def test_text_expires_but_counts_and_topics_stay(store, monkeypatch):
    count_posts(store, ACME, [post(1, "@acme awful fees, older 0123456789", username="ada")])
    assert b"older [number]" in everything_stored(store)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 20 * 86400)
    count_posts(store, ACME, [post(2, "@acme awful fees, newer")])
    monkeypatch.setattr(time, "time", lambda: now + 31 * 86400)
    assert read_examples(store, "acme")["text"].to_list() == [None, "@acme awful fees, newer"]
    store.expire_text()
    assert b"older" not in everything_stored(store)
    assert b"newer" in everything_stored(store)
    assert read_topics(store)["count"].to_list() == read_counts(store)["negative"].to_list() == [2]


def test_forget_removes_text_that_is_stored_or_still_on_its_way(store):
    count_posts(store, ACME, [post(1, "@acme awful secret"), post(2, "@acme awful public")])
    assert store.forget(["1", "at://late"]) == 1
    count_posts(store, ACME, [post("at://late", "@acme awful secret")])
    assert b"secret" not in everything_stored(store)
    assert b"public" in everything_stored(store)
    assert read_counts(store)["negative"].to_list() == [3]


def test_export_and_import_carry_the_marks_between_stores(store, redis_url):
    count_posts(store, ACME, busy_day())
    export_store(store.backend, Path("backup"))
    target = "other.db" if store.settings.store == redis_url else redis_url
    with open_store(Settings(store=target)) as other:
        Path("cut").write_bytes(Path("backup").read_bytes()[:-26])
        with pytest.raises(UserError, match="not a whole file"):
            import_store(other.backend, Path("cut"))
        import_store(other.backend, Path("backup"))
        assert read_counts(other, by="hour").equals(read_counts(store, by="hour"))
        assert read_examples(other, "acme").equals(read_examples(store, "acme"))
        assert count_posts(other, ACME, busy_day()).is_empty()
        with pytest.raises(UserError, match="not empty"):
            import_store(other.backend, Path("backup"))


def test_a_change_applies_once_and_never_over_a_newer_one(store):
    first, rival = Change("t", {}), Change("t", {})
    first.set("tt:{t}:k", "f", b"first")
    rival.set("tt:{t}:k", "f", b"rival")
    assert store.backend.commit([first, rival, first]) == [True, False, True]
    assert store.backend.read(["tt:{t}:k"] * 2, ["f", "missing"]) == [b"first", b""]


def test_the_documented_redis_keys(redis_url, redis_server):
    with open_store(Settings(store=redis_url)) as store:
        noon = datetime(2024, 3, 5, 12, tzinfo=UTC)
        count_posts(store, ACME, [post(1, "@acme awful", noon + timedelta(minutes=5))])
    (key,) = redis_server.client.keys("tt:*:words:acme:days")
    line = b"0\t1\t0\t0\t0\t0\t-7500\t0\t0\t0\t0\twords-1\n"
    assert redis_server.client.hget(key, "2024-03-05") == line
    quarters = redis_server.client.hget(key.replace(b"days", b"quarters"), "2024-03-05")
    assert quarters == b"%d\t%s" % (noon.timestamp(), line)


def test_a_redis_that_evicts_keys_is_refused(redis_url, redis_server):
    redis_server.client.config_set("maxmemory-policy", "allkeys-lru", "maxmemory", "1gb")
    try:
        with pytest.raises(UserError, match="noeviction"):
            open_store(Settings(store=redis_url))
    finally:
        redis_server.client.config_set("maxmemory-policy", "noeviction", "maxmemory", "0")
