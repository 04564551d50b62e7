"""The counting rules, held against both stores."""

import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from aggregator.counts import for_output, read_counts
from aggregator.store import FORMAT_VERSION, open_store
from tests.support.posts import WordScorer, count_posts, post, verdict
from tickertone_core.errors import UserError
from tickertone_core.keys import shard_of
from tickertone_core.schemas import COLUMNS
from tickertone_core.watchlist import Entity

ZONES = [
    "UTC",
    "Africa/Lagos",
    "America/New_York",
    "Asia/Kolkata",
    "Asia/Kathmandu",
    "America/Havana",
    "Australia/Lord_Howe",
]
BANKS = [Entity(id=f"b{n}", handles=[f"bank_{n}"], timezone=z) for n, z in enumerate(ZONES)]
CLOCK_CHANGES = [datetime(2024, *day, tzinfo=UTC) for day in ((3, 9), (4, 6), (11, 2))]
ACME = [Entity(id="acme", handles=["acme"], timezone="Africa/Lagos")]


def random_posts(rng, size):
    def one(number):
        id = rng.choice([number + 1, rng.getrandbits(62), f"at://did:plc:a/post/{number}"])
        words = [f"@{bank.handles[0]}" for bank in rng.sample(BANKS, rng.randrange(4))]
        words.append(rng.choice(["awful", "great", "giveaway", "hello"]))
        at = rng.choice(CLOCK_CHANGES) + timedelta(
            seconds=rng.choice([1, 900]) * rng.randrange(288)
        )
        username = rng.choice(["ada", "bayo", "Bank_1", None])
        return post(id, " ".join(words), at, username=username, is_repost=rng.random() < 0.1)

    return [one(number) for number in range(size)]


def reference(posts, by):
    """One post at a time, with nothing but the standard library."""
    buckets, scores = defaultdict(Counter), defaultdict(list)
    for p in posts:
        for bank in (bank for bank in BANKS if f"@{bank.handles[0]}" in p["text"].split()):
            local = p["created_at"].astimezone(ZoneInfo(bank.timezone))
            key = bank.id, local.isoformat()[:10] if by == "day" else hour_of(local)
            label, score = verdict(p["text"])
            own = (p["username"] or "").lower() in bank.handles
            column = "own" if own else "reposts" if p["is_repost"] else label
            buckets[key][column] += 1
            scores[key] += [score] if column in COLUMNS[:3] else []
    return buckets, scores


def hour_of(local):
    moment = local.astimezone(UTC).replace(second=0) - timedelta(minutes=local.minute % 15)
    while moment.astimezone(local.tzinfo).minute:
        moment -= timedelta(minutes=15)
    return moment.astimezone(local.tzinfo).isoformat()


@pytest.mark.parametrize("seed", range(3))
def test_any_order_batching_and_repeats_give_the_reference_counts(store, seed):
    rng = random.Random(seed)
    posts = random_posts(rng, 3000)
    arrivals = posts + rng.choices(posts, k=1500)
    rng.shuffle(arrivals)
    new = 0
    while arrivals:
        size = rng.choice([1, 7, 300, 2000])
        new += count_posts(store, BANKS, arrivals[:size]).height
        del arrivals[:size]
    for by in ("day", "hour"):
        buckets, scores = reference(posts, by)
        assert new == sum(bucket.total() for bucket in buckets.values())
        rows = read_counts(store, by=by)
        for row in for_output(rows.filter(rows["models"].list.len() > 0)).to_dicts():
            key = row["entity"], row["start"][:10] if by == "day" else row["start"]
            assert +Counter({column: row[column] for column in COLUMNS}) == buckets.pop(key)
            mean = sum(scores[key]) / len(scores[key]) if scores[key] else None
            assert row["mean_score"] == pytest.approx(mean, abs=1e-4)
        assert not buckets


def test_writers_racing_on_the_same_posts_count_each_once(store):
    posts = [post(n, "@acme awful") for n in range(1, 1201)]

    def write(seed):
        mine = random.Random(seed).sample(posts, len(posts))
        with open_store(store.settings) as own:
            return sum(
                count_posts(own, ACME, mine[n : n + 150]).height for n in range(0, 1200, 150)
            )

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(write, range(3))) == 1200
    assert read_counts(store)["negative"].to_list() == [1200]


def test_the_first_copy_wins_even_with_another_time_and_text(store):
    count_posts(store, ACME, [post(5, "@acme awful"), post(5, "@acme great")])
    count_posts(store, ACME, [post(5, "@acme great", "2025-01-01")])
    assert read_counts(store).select("negative", "positive").rows() == [(1, 0)]


def test_ids_that_a_float_or_an_integer_would_merge_stay_apart(store):
    ids = [2**62, 2**62 + 1, 2**64, 2**64 + 1, "7", "007", "+7", "0"]
    assert count_posts(store, ACME, [post(id, "@acme") for id in ids]).height == len(ids)


def test_days_of_23_and_25_hours(store):
    count_posts(store, BANKS, [post(1, "@bank_2", "2024-03-10T12:00")])
    for day, hours in ((date(2024, 3, 10), 23), (date(2024, 11, 3), 25)):
        assert read_counts(store, ["b2"], "hour", day, day).height == hours


def test_scorers_never_mix_and_a_bucket_names_its_models(store):
    count_posts(store, ACME, [post(1, "@acme awful")], WordScorer("one", "v1"))
    count_posts(store, ACME, [post(2, "@acme awful")], WordScorer("one", "v2"))
    count_posts(store, ACME, [post(1, "@acme awful")], WordScorer("two", "v9"))
    read = {
        s: read_counts(store, scorer=s).select("negative", "models").row(0) for s in store.scorers()
    }
    assert read == {"one": (2, ["v1", "v2"]), "two": (1, ["v9"])}
    with pytest.raises(UserError, match="--scorer one or two"):
        read_counts(store)


def test_reset_clears_one_entitys_days_and_their_marks(store):
    neighbour = next(f"t{n}" for n in range(99) if shard_of(f"t{n}") == shard_of("acme"))
    twin = Entity(id=neighbour, handles=["twin"])
    start = datetime(2024, 3, 1, tzinfo=UTC)
    posts = [post(n + 1, "@acme @twin awful", start + timedelta(minutes=5 * n)) for n in range(900)]
    count_posts(store, [*ACME, twin], posts)
    before = read_counts(store)
    assert store.reset(["acme"], date(2024, 3, 2), date(2024, 3, 2)) == 288
    assert read_counts(store, ["acme"])["negative"].to_list() == [276, 0, 288, 48]
    assert count_posts(store, [*ACME, twin], posts).height == 288
    assert read_counts(store).equals(before)


def test_a_zone_changes_only_after_a_reset(store):
    count_posts(store, ACME, [post(1, "@acme", "2024-03-05T23:30")])
    moved = [Entity(id="acme", handles=["acme"], timezone="UTC")]
    with pytest.raises(UserError, match="reset acme"):
        store.remember(moved)
    store.reset(["acme"])
    assert store.scorers() == []
    count_posts(store, moved, [post(1, "@acme", "2024-03-05T23:30")])
    assert for_output(read_counts(store))["start"].to_list() == ["2024-03-05T00:00:00+00:00"]


def test_a_newer_format_is_refused(store):
    store.remember(ACME)
    assert store.documents("meta").get("format") == FORMAT_VERSION
    store.documents("meta").put({"format": FORMAT_VERSION + 1})
    with pytest.raises(UserError, match="Upgrade"):
        open_store(store.settings)


def test_real_entities_displace_the_demo_and_keep_it_out(store):
    demo = [Entity(id="demo.bank", handles=["made_up"])]
    count_posts(store, demo, [post(1, "@made_up")])
    assert store.is_demo
    count_posts(store, ACME, [post(2, "@acme")])
    assert not store.is_demo
    assert read_counts(store)["entity"].to_list() == ["acme"]
    with pytest.raises(UserError, match="real counts"):
        store.remember(demo)


@pytest.mark.parametrize("by", ["day", "hour", "session"])
def test_an_empty_store_has_no_rows(store, by):
    store.remember(ACME)
    assert for_output(read_counts(store, by=by)).to_dicts() == []
