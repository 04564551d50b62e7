import json
import os
import threading
from datetime import timedelta

import pytest

from ingest.live.clock import DAY, HOUR, utc
from ingest.live.feed import Feed
from ingest.live.x.backfill import Backfill
from tests.support import fake_x
from tests.support.live import ACME, Downstream, Ingester, counted, gaps, in_a_gap, x_settings
from tests.support.processes import tickertone
from tickertone_core.errors import UserError


def planned(x, store, days, *, again=False, **settings):
    settings = x_settings(x, [ACME], **settings)
    downstream = Downstream(store, settings.watchlist)
    job = Backfill(Feed("x", settings, store, downstream, threading.Event(), clock=x.clock))
    unread = job.plan({"acme": (x.clock.now() - days * DAY, x.clock.now())}, again=again)
    return job if unread else None


def history(x, posts, days):
    return [
        x.post("@acme hello", ago=HOUR + (days * DAY - 2 * HOUR) * n / posts) for n in range(posts)
    ]


def test_the_estimate_buys_no_posts_and_the_read_matches_it(x, store):
    history(x, 700, 70)
    x.faults["search/all"] = [None, fake_x.rate_limited(x.clock.now() + 600), fake_x.BAD_GATEWAY]
    job = planned(x, store, 70)
    estimate = job.estimate()
    assert (estimate.posts, estimate.dollars, x.dollars()) == (700, 3.5, 0.03)
    job.read()
    assert counted(store, "acme") == x.sent.total() == 700
    assert gaps(store, x.clock) == []


def test_it_stops_at_the_cap_and_goes_on_where_it_stopped(x, db):
    posts = history(x, 300, 20)
    with pytest.raises(UserError, match="TICKERTONE_X_DAY_CAP"):
        planned(x, db, 20, x_day_cap=1).read()
    assert x.dollars() <= 1
    assert all(in_a_gap(p, "acme", gaps(db, x.clock)) for p in posts if p.id not in x.sent)
    x.clock.time += DAY
    job = planned(x, db, 22)
    assert job.estimate().posts == pytest.approx(110, abs=1)
    job.read()
    assert counted(db, "acme") == x.sent.total() == 300
    assert gaps(db, x.clock) == []


def test_it_fills_the_gap_that_the_cap_left_and_pays_for_nothing_else(x, db):
    for n in range(200):
        x.post("@acme hello", ago=n * 10)
    Ingester(x, db, watch=[ACME], x_day_cap=0.5).poll()
    assert gaps(db, x.clock)
    x.clock.time += DAY
    planned(x, db, 2).read()
    assert counted(db, "acme") == x.sent.total() == 200
    assert gaps(db, x.clock) == []


def test_what_was_reset_or_lost_downstream_can_be_read_again(x, db):
    history(x, 20, 3)
    planned(x, db, 3).read()
    db.reset(["acme"])
    x.clock.time += 30
    planned(x, db, 3, again=True).read()
    assert counted(db, "acme") == 20
    start = utc(x.clock.now() - 2 * DAY)
    db.coverage.mark_lost("kafka", ["acme"], start, start + timedelta(1), "retention")
    x.clock.time += 30
    job = planned(x, db, 2.5)
    job.read()
    assert (job.posts_read, gaps(db, x.clock)) == (7, [])


def test_backfill_and_a_live_source_share_out_the_time(x, db):
    Ingester(x, db, watch=[ACME]).poll()
    x.clock.time += DAY
    for hours in range(2, 22):
        x.post("@acme hello", ago=hours * HOUR)
    x.post("@acme new", ago=600)
    live = Ingester(x, db, watch=[ACME])
    assert live.feed.active()
    job = planned(x, db, 1)
    with job.alone():
        with pytest.raises(UserError, match="Another backfill"), planned(x, db, 1).alone():
            pass
        live.poll(after=0)
        job.read()
    assert len(live.downstream.deliveries) == 1
    assert counted(db, "acme") == x.sent.total() == 21


def test_the_command_asks_first_and_status_shows_the_spend(x_now):
    x = x_now
    for hour in (-1.5, -0.5, 22.5, 23.5):  # In Lagos, the middle two are on 1 March.
        x.post(
            "@gtbank is awful",
            ago=x.clock.now() - fake_x.seconds("2024-03-01T00:00Z") - hour * HOUR,
        )
    env = os.environ | {"TICKERTONE_X_API_URL": x.url, "TICKERTONE_X_BEARER_TOKEN": fake_x.TOKEN}
    command = [
        "backfill",
        "gtbank",
        "--from",
        "2024-03-01",
        "--to",
        "2024-03-01",
        "--scorer",
        "svm",
    ]

    asked = tickertone(*command, "--preset", "nigerian-banks", input="", env=env, check=False)
    assert "About 2 posts, for about $0.01" in asked.stderr and "--yes" in asked.stderr
    assert asked.returncode == 1 and not x.sent
    assert tickertone(*command, input="y\n", env=env).stdout.endswith("Read 2 posts.\n")

    status = json.loads(tickertone("status", "--format", "json").stdout)
    assert status["spend"]["month"] == x.dollars() == 0.03
