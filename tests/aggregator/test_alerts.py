import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from apscheduler.schedulers.background import BackgroundScheduler

from aggregator.alerts import schedule_alerts
from aggregator.alerts.alert import post_url
from aggregator.alerts.episodes import surge_alerts
from aggregator.alerts.monitor import Monitor
from aggregator.alerts.sources import source_alerts
from tests.support.scored import evenly, scored, steady, utc
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

BANK = Entity(id="acme", name="Acme <!channel> & Co", timezone="Asia/Kolkata")
HOUR = timedelta(hours=1)
COMPLAINT = "my transfer failed <!here>"


@pytest.fixture
def webhook():
    """Answers with each of `refusals` in turn, then takes messages."""
    hook = SimpleNamespace(taken=[], refusals=[], arrived=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = hook.refusals.pop(0) if hook.refusals else 200
            if status == 200:
                hook.taken.append(message["text"])
                hook.arrived.set()
            self.send_response(status)
            self.send_header("Retry-After", "100")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        hook.url = f"http://127.0.0.1:{server.server_port}/secret-path"
        yield hook
        server.shutdown()


def add_surge(store, end, bank=BANK):
    store.remember([bank])
    store.add(steady(bank, end, days=8))
    store.add(scored(bank, evenly(end - HOUR / 2, end, 40), text=COMPLAINT, score=-0.9))


def check(store, webhook, later=0, **settings):
    """As a process that has just started."""
    settings = Settings(webhook_url=webhook.url, **settings)
    Monitor(store, settings, lambda: time.time() + later).find_and_notify()


def test_a_surge_is_sent_once_with_topics_and_links(store, webhook):
    now = datetime.now(UTC)
    add_surge(store, now)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: check(store, webhook), range(3)))
    # Late posts move the start of the episode, which is still the same one.
    store.add(scored(BANK, evenly(now - 2 * HOUR, now, 150)))
    check(store, webhook, later=120)
    (text,) = webhook.taken
    assert text.startswith("Acme &lt;!channel&gt; &amp; Co: surge in negative posts")
    assert "failed transfers" in text
    assert text.count("https://x.com/i/status/") == 3
    assert "my transfer" not in text


def test_text_is_sent_only_when_asked_for_and_stays_text(store, webhook):
    add_surge(store, datetime.now(UTC))
    check(store, webhook, webhook_text=True, dashboard_url="https://tone.example/")
    assert "my transfer failed &lt;!here&gt;" in webhook.taken[0]
    assert "https://tone.example/#/day?entity=acme" in webhook.taken[0]


def test_a_refused_alert_is_retried_even_after_the_surge(store, webhook, caplog):
    add_surge(store, datetime.now(UTC))
    webhook.refusals += [429, 500]
    check(store, webhook)
    check(store, webhook, later=50)
    assert webhook.refusals == [500]
    for later in (150, 9000, 18000):
        check(store, webhook, later)
    assert len(webhook.taken) == 1
    assert "HTTP 429" in caplog.text
    assert "secret-path" not in caplog.text


def test_history_is_listed_and_notifies_nobody(store, webhook):
    add_surge(store, utc(2020, 3, 9, 12))
    check(store, webhook)
    (alert,) = surge_alerts(store, "svm", ["acme"])
    assert (alert.start, alert.end) == (
        utc(2020, 3, 9, 11, 30).timestamp(),
        utc(2020, 3, 9, 12).timestamp(),
    )
    assert alert.detail.startswith("41 negative posts")
    assert webhook.taken == []


def test_the_demo_notifies_nobody(store, webhook):
    add_surge(store, datetime.now(UTC), Entity(id="demo.acme", name="Acme"))
    check(store, webhook)
    assert surge_alerts(store, "svm", ["demo.acme"])
    assert webhook.taken == []


def test_the_list_follows_new_days_old_posts_and_resets(store):
    def starts():
        Monitor(store, Settings()).find()
        return [
            datetime.fromtimestamp(a.start, UTC).day for a in surge_alerts(store, "svm", ["acme"])
        ]

    for end, expected in [(9, [9]), (17, [9, 17]), (25, [9, 17, 25])]:
        add_surge(store, utc(2020, 3, end, 19))  # Across midnight in Kolkata.
        assert starts() == expected
    store.add(scored(BANK, evenly(utc(2020, 3, 12, 5), utc(2020, 3, 12, 6), 50)))
    assert starts() == [9, 12, 17, 25]
    store.reset(["acme"])
    assert starts() == []


def test_volume_still_alerts_at_the_spend_cap(store):
    store.remember([BANK])
    end = utc(2020, 3, 9, 12)
    store.add(steady(BANK, end, days=8))
    store.coverage.mark_gap("x", ["acme"], end, end + 5 * HOUR, "spend cap")
    store.documents("volume").put({"acme": {f"{(end + 2 * HOUR).timestamp():.0f}": 90}})
    Monitor(store, Settings()).find()
    assert [alert.kind for alert in surge_alerts(store, "svm", ["acme"])] == ["volume"]


def test_a_live_surge_that_is_found_late_is_still_sent(store, webhook):
    end = datetime.now(UTC) - 5 * HOUR
    add_surge(store, end)
    store.coverage.mark_read("x", ["acme"], end - 240 * HOUR, end)
    check(store, webhook)
    check(store, webhook)
    assert len(webhook.taken) == 1


def test_one_entity_at_its_cap_does_not_hide_an_outage(store, webhook):
    cap = {"period": "day", "key": "2027-01-02", "limit": 5, "others_read": True}
    for silent_for in (0, 300):
        store.documents("sources").put({"x": source(silent_for, cap=cap)})
        check(store, webhook)
    assert ["gone silent" in text for text in webhook.taken] == [False, True]


def source(silent_for=0, **fields):
    return {"alive_at": time.time() - silent_for, "silent_after": 120, "stopped": False} | fields


def test_a_silence_is_one_alert_that_closes_when_the_source_returns(store, webhook):
    sources = store.documents("sources")
    sources.put({"x": source(300, problem="HTTP 503."), "bluesky": source(300, stopped=True)})
    check(store, webhook)
    check(store, webhook, later=600)
    sources.put({"x": source()})
    check(store, webhook)
    (text,) = webhook.taken
    assert text.startswith("The x source has gone silent")
    assert "HTTP 503." in text
    assert [alert.is_open(time.time()) for alert in source_alerts(store)] == [False]


def test_the_scheduled_job_reports_a_spend_cap(store, webhook):
    cap = {"period": "day", "key": "2027-01-02", "limit": 5}
    store.documents("sources").put({"x": source(300, cap=cap)})
    scheduler = BackgroundScheduler()
    schedule_alerts(scheduler, store, Settings(webhook_url=webhook.url, alert_seconds=1))
    scheduler.start()
    assert webhook.arrived.wait(30)
    scheduler.shutdown()
    (text,) = webhook.taken
    assert "spend cap" in text
    assert "$5.00" in text


@pytest.mark.parametrize(
    ("post_id", "url"),
    [
        ("1212", "https://x.com/i/status/1212"),
        ("at://did:plc:ab/app.bsky.feed.post/3k", "https://bsky.app/profile/did:plc:ab/post/3k"),
        ("javascript:alert(1)", None),
    ],
)
def test_only_known_ids_become_links(post_id, url):
    assert post_url(post_id) == url
