"""Counting rule 9."""

from datetime import UTC, date, datetime, timedelta

from aggregator.counts import read_counts
from tests.support.posts import count_posts, post
from tickertone_core.watchlist import Entity

ACME = [Entity(id="acme", handles=["acme"])]
DAY = date(2024, 3, 5)


def at(hour):
    return datetime(2024, 3, 5, tzinfo=UTC) + timedelta(hours=hour)


def hours(store, first, last):
    return (
        read_counts(store, by="hour", first=DAY, last=DAY)[first:last]
        .select("negative", "coverage")
        .rows()
    )


def test_a_replayed_file_cannot_tell(store):
    count_posts(store, ACME, [post(1, "@acme awful", at(1))])
    assert hours(store, 0, 2) == [(0, None), (1, None)]


def test_a_gap_is_never_a_zero_and_a_backfill_closes_it(store):
    count_posts(store, ACME, [post(1, "@acme awful", at(2.2))])
    store.coverage.mark_read("x", ["acme"], at(1), at(2.5))
    store.coverage.mark_gap("x", ["acme"], at(2), at(4), "cap reached")
    store.coverage.mark_read("x", ["acme"], at(4), at(5))
    assert hours(store, 0, 6) == [(0, None), (0, 1), (1, 0.5), (None, 0), (0, 1), (None, 0)]
    gap, since_it_stopped = store.coverage.gaps()
    assert (gap.start, gap.end, gap.reason) == (at(2.5), at(4), "cap reached")
    assert since_it_stopped.start == at(5)
    store.coverage.mark_read("x", ["acme"], at(2), at(4))
    assert hours(store, 2, 4) == [(1, 1), (0, 1)]


def test_one_source_taking_over_from_another_leaves_only_the_time_between(store):
    store.remember(ACME)
    store.coverage.mark_read("bluesky", ["acme"], at(0), at(1))
    store.coverage.mark_read("x", ["acme"], at(2), at(3))
    assert hours(store, 0, 3) == [(0, 1), (None, 0), (0, 1)]


def test_posts_lost_after_being_read_are_a_gap_too(store):
    store.remember(ACME)
    store.coverage.mark_read("x", ["acme"], at(0), at(3))
    store.coverage.mark_lost("kafka", ["acme"], at(1), at(2), "retention")
    assert hours(store, 0, 3) == [(0, 1), (None, 0), (0, 1)]
    store.coverage.mark_read("x", ["acme"], at(1), at(2))
    assert hours(store, 1, 2) == [(0, 1)]


def test_the_current_bucket_is_judged_on_the_time_that_has_passed(store):
    store.remember(ACME)
    now = datetime.now(UTC)
    store.coverage.mark_read("x", ["acme"], now - timedelta(3), now - timedelta(seconds=60))
    assert read_counts(store)["coverage"][1:].to_list() in ([1, 1, 1], [1, 1])
    assert store.coverage.gaps() == []
