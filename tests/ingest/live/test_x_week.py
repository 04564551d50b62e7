"""A week against the loopback X, with everything going wrong in turn. `-s` prints the figures."""

import random

from aggregator.counts import read_counts
from ingest.live.clock import DAY, HOUR
from tests.support import fake_x
from tests.support.live import ACME, BOLT, Ingester, counted, gaps, in_a_gap
from tests.support.processes import wait_until

SEED = 1
STEP = HOUR // 2
WATCH = [ACME, BOLT, "$NOISY"]
TERMS = {"acme": "@acme", "bolt": "@boltbank", "noisy": "$NOISY"}
DAY_CAP, MONTH_CAP = 5, 100


class CrashError(Exception):
    pass


def crash():
    raise CrashError


class Week:
    def __init__(self, x, store, seed):
        self.x, self.store, self.random = x, store, random.Random(seed)
        self.start = x.clock.now()
        self.mentions, self.delivered = [], set()
        self.ingester = None
        self.restarts = self.drops = self.faults = 0

    def restart(self, mode):
        """The old process is gone without a word."""
        if self.ingester:
            self.delivered |= self.ingester.downstream.deliveries.keys()
            if self.ingester.stream and self.ingester.stream.connection:
                self.ingester.stream.connection.hang_up()
                wait_until(lambda: self.x.stream is None, "the stream to end")
        self.ingester = mode and Ingester(self.x, self.store, watch=WATCH, x_mode=mode)
        self.restarts += bool(mode)

    def people_post(self, hour):
        rates = {"acme": 3, "bolt": 1, "noisy": 70 if hour >= 72 else 2}
        if 130 <= hour < 132:
            rates["acme"] = 300
        began = self.x.clock.now()
        for offset, entity in sorted(
            (self.random.uniform(0, STEP), entity)
            for entity, rate in rates.items()
            for _ in range(round(self.random.uniform(0, 2) * rate * STEP / HOUR))
        ):
            self.x.clock.time = began + offset
            named = {entity, "bolt"} if self.random.random() < 0.02 else {entity}
            post = self.x.post(" ".join(TERMS[name] for name in named) + " is awful")
            self.mentions += [(post, name) for name in named]
            if post.id in self.x.sent:
                seen = self.ingester.downstream.deliveries
                self.ingester.stream_until(lambda post=post, seen=seen: str(post.id) in seen)
                if not self.ingester.stream.connection:
                    wait_until(lambda: self.x.stream is None, "the stream to end")
        self.x.clock.time = began + STEP

    def things_go_wrong(self):
        chance = self.random.random()
        if chance < 0.1:
            faults = [
                fake_x.rate_limited(self.x.clock.now() + 900),
                fake_x.BAD_GATEWAY,
                fake_x.LOST_ANSWER,
                fake_x.NO_CREDITS,
                fake_x.USAGE_CAPPED,
            ]
            self.x.faults["search/recent"].append(faults[self.faults % len(faults)])
            self.faults += 1
        elif chance < 0.13:
            self.ingester.downstream.trouble = crash
        elif chance < 0.23 and self.x.stream:
            self.x.end_stream()
            self.ingester.stream_until(lambda: not self.ingester.stream.connection)
            self.drops += 1

    def step(self, hour):
        mode = None if 50 <= hour < 59 else "stream" if 12 <= hour < 50 else "poll"
        if mode != (self.ingester and self.ingester.settings.x_mode):
            self.restart(mode)
        if hour == 110:
            self.store.documents("ledger").put({"x": None})
        self.people_post(hour)
        if not mode:
            return
        self.things_go_wrong()
        try:
            self.ingester.poll(after=0)
        except CrashError:
            self.restart(mode)
            return
        self.ingester.downstream.trouble = lambda: None
        if mode == "stream" and not self.ingester.source.poller.unready:
            self.x.clock.time += 320
            self.ingester.connect()


def test_a_week_counts_each_post_once_or_reports_its_gap(x, db):
    x.accounts = {"acme": "6", "boltbank": "8"}
    week = Week(x, db, SEED)
    for step in range(7 * DAY // STEP):
        week.step(step * STEP / HOUR)
    x.faults.clear()
    week.restart("poll")
    week.ingester.poll()
    week.restart(None)

    found = gaps(db, x.clock)
    read = [(post, entity) for post, entity in week.mentions if str(post.id) in week.delivered]
    unread = [(p, entity) for p, entity in week.mentions if str(p.id) not in week.delivered]
    for entity in TERMS:
        assert counted(db, entity) == sum(name == entity for _, name in read)
    assert all(in_a_gap(post, entity, found) for post, entity in unread)
    assert all("cap" in gap.reason for gap in found)
    assert 0 < read_counts(db, ["noisy"])["coverage"][5] < 1

    dearest_day = max(map(x.dollars, x.charged))
    assert 3 < dearest_day <= DAY_CAP
    assert x.dollars() <= MONTH_CAP
    charges = sum(map(len, x.charged.values()))
    paid_twice = charges - len(x.sent)
    assert paid_twice <= 0.01 * charges
    print(
        f"\n{len(week.mentions)} mentions: {len(read)} counted, {len(unread)} in gaps; "
        f"{week.restarts} restarts, {week.drops} dropped streams, {week.faults} failed searches; "
        f"dearest day ${dearest_day:.2f}; {charges} posts charged, {paid_twice} of them twice; "
        f"{x.sent.total() - len(x.sent)} sent again"
    )
    assert week.restarts > 5 and week.drops > 2 and week.faults > 10
    assert {entity for _, entity in unread} == {"acme", "noisy"}
