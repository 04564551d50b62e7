import pytest

from ingest.live.clock import DAY, HOUR
from ingest.live.x.ledger import read_book
from tests.support import fake_x
from tests.support.live import ACME, Ingester, counted, gaps, in_a_gap
from tickertone_core.errors import UnavailableError, UserError


def chatter(x, text, an_hour, hours):
    """A steady rate over the past hours."""
    return [x.post(text, ago=HOUR * n / an_hour) for n in range(round(an_hour * hours))]


def test_the_default_caps_stop_a_flood_and_say_so(x, store):
    posts = chatter(x, "@acme is awful", 3000, 0.5)
    ingester = Ingester(x, store, watch=[ACME])
    ingester.poll()
    ingester.health.publish()
    source = store.documents("sources").get("x")
    assert 4.5 < x.dollars() <= 5
    assert source["spend"] == {
        "day": x.dollars(),
        "month": x.dollars(),
        "day_cap": 5,
        "month_cap": 100,
    }
    assert source["cap"] == {
        "period": "day",
        "key": "2026-03-02",
        "limit": 5,
        "entities": ["acme"],
        "others_read": False,
    }
    assert "x_day_cap" in source["problem"]
    found = gaps(store, x.clock)
    assert {gap.reason for gap in found} == {"the X cap of $5.00 a day"}
    assert all(in_a_gap(p, "acme", found) for p in posts if p.id not in x.sent)


def test_a_noisy_ticker_starves_neither_the_others_nor_a_surge(x, db):
    chatter(x, "$ACME to the moon", 100, 7 * 24)
    ingester = Ingester(x, db, x_day_cap=2)
    for _ in range(6):
        x.clock.time += HOUR
        chatter(x, "$ACME to the moon", 100, 1)
        chatter(x, "@boltbank hello", 5, 1)
        ingester.poll()
    assert ingester.health.cap["entities"] == ["acme"]
    assert counted(db, "bolt") == 30
    before = counted(db, "acme")
    assert 150 <= before < 160

    x.clock.time += HOUR / 2
    chatter(x, "$ACME has shut its doors", 1500, 0.5)
    ingester.poll(after=HOUR / 2)
    assert 70 <= counted(db, "acme") - before <= 90
    chatter(x, "@boltbank hello", 1000, 0.1)
    x.clock.time += 1
    chatter(x, "@boltbank hello", 10**6, 10**-4)
    ingester.poll()
    assert counted(db, "bolt") >= 130
    assert x.dollars() <= 2


def test_what_a_quiet_entity_does_not_need_goes_to_a_busy_one(x, db):
    ingester = Ingester(x, db, x_day_cap=2, x_surge_share=0)
    x.post("@acme hello")
    ingester.poll()
    x.clock.time += DAY
    chatter(x, "@acme hello", 1000, 0.5)
    ingester.poll()
    assert 275 < counted(db, "acme") < 295


@pytest.mark.parametrize("new_names", [False, True])
def test_volume_is_followed_at_the_cap_and_its_reserve_lasts_the_day(x, db, new_names):
    x.new_names = new_names
    ingester = Ingester(x, db, watch=[ACME], x_day_cap=0.5)
    for _ in range(28):
        x.clock.time += HOUR / 2
        chatter(x, "@acme hello", 200, 0.5)
        ingester.poll(after=0)
    hours = db.documents("volume").get("acme")
    assert hours[str(int(fake_x.seconds("2026-03-02T18:00Z")))] == 200
    assert 3 <= len(x.asked("counts/recent")) <= 5
    assert x.dollars() <= 0.5


def test_a_failing_counts_endpoint_does_not_stop_posts(x, db):
    x.faults["counts/recent"] = [fake_x.FORBIDDEN]
    chatter(x, "@acme hello", 400, 0.5)
    ingester = Ingester(x, db, x_day_cap=1)
    ingester.poll()
    x.post("@boltbank hello")
    ingester.poll()
    assert "Volume is not followed" in ingester.health.problem
    assert counted(db, "bolt") == 1


def test_a_new_day_reads_new_posts_and_leaves_the_gap(x, db):
    chatter(x, "@acme hello", 400, 0.5)
    ingester = Ingester(x, db, watch=[ACME], x_day_cap=0.5)
    ingester.poll()
    before = counted(db, "acme")
    x.clock.time += DAY
    x.post("@acme hello")
    ingester.poll()
    assert counted(db, "acme") == before + 1
    assert (ingester.health.cap, ingester.health.problem) == (None, None)


def test_the_month_has_its_own_cap(x, db):
    ingester = Ingester(x, db, watch=[ACME], x_day_cap=0.5, x_month_cap=1)
    for _ in range(4):
        x.clock.time += DAY
        chatter(x, "@acme hello", 400, 0.5)
        ingester.poll()
    assert 0.7 < x.dollars() <= 1
    assert (ingester.health.cap["period"], ingester.health.cap["key"]) == ("month", "2026-03")


def test_a_backlog_leaves_money_for_the_rest_of_the_day(x, db):
    Ingester(x, db, watch=[ACME]).poll()
    x.clock.time += 3 * DAY
    for n in range(400):
        x.post("@acme hello", ago=2 * HOUR + n * 60)
    ingester = Ingester(x, db, watch=[ACME], x_day_cap=1)
    ingester.poll()
    fresh = chatter(x, "@acme hello", 3600, 0.005)
    ingester.poll()
    assert all(post.id in x.sent for post in fresh)
    assert len(x.sent) > 100


@pytest.mark.parametrize("restart", [False, True])
def test_a_lost_ledger_is_rebuilt_before_any_paid_read(x, store, restart):
    x.accounts = {"acme": "6"}
    chatter(x, "@acme hello", 300, 0.5)
    ingester = Ingester(x, store, watch=[ACME], x_day_cap=1)
    ingester.poll()
    store.documents("ledger").put({"x": None})
    x.faults["usage/tweets"] = [fake_x.BAD_GATEWAY]
    x.requests.clear()
    ingester = Ingester(x, store, watch=[ACME], x_day_cap=1) if restart else ingester
    chatter(x, "@acme hello", 36000, 0.005)
    ingester.poll()
    assert [path for path, _ in x.requests] == ["/2/usage/tweets"]
    ingester.poll()
    assert read_book(store).spent("day", x.clock.now()).posts == 5000 * len(x.sent)
    assert x.dollars() <= 1


def test_a_ledger_from_an_old_backup_is_corrected_at_the_next_start(x, db):
    ingester = Ingester(x, db)
    ingester.poll()
    backup = db.documents("ledger").all()
    chatter(x, "@acme hello", 3600, 0.005)
    ingester.poll()
    db.documents("ledger").put(backup)
    ingester = Ingester(x, db)
    ingester.poll()
    assert ingester.health.spend["day"] == x.dollars() == 0.09


def test_without_a_usage_endpoint_a_new_ledger_needs_the_users_word(x, db):
    x.faults["usage/tweets"] = [(404, {})] * 9
    x.post("@acme hello")
    with pytest.raises(UserError, match="x_check_usage = false"):
        Ingester(x, db).poll()
    assert x.dollars() == 0
    Ingester(x, db, x_check_usage=False).poll()
    assert counted(db, "acme") == 1


def test_a_write_whose_reply_is_lost_is_entered_once(x, db, monkeypatch):
    chatter(x, "@acme hello", 3600, 0.005)
    ingester = Ingester(x, db)
    ledger, replies = ingester.source.search.ledger._documents, iter([False, True] * 99)
    update = ledger.update

    def unreliable(key, change):
        stored = update(key, change)
        if not next(replies):
            raise UnavailableError("The store is away.")
        return stored

    monkeypatch.setattr(ledger, "update", unreliable)
    ingester.poll()
    assert ingester.health.spend["day"] == x.dollars() == 0.09


def test_a_cap_of_nothing_buys_nothing(x, db):
    x.accounts = {"acme": "6"}
    x.post("@acme hello")
    ingester = Ingester(x, db, x_day_cap=0)
    ingester.poll()
    assert x.dollars() == 0
    assert ingester.health.cap["entities"] == ["acme", "bolt"]
