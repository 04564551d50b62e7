"""Sends each alert to the webhook once, however many processes run and restart."""

import html
import logging
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import requests

from aggregator.alerts.alert import Alert, local_time, post_url
from aggregator.details import read_examples
from aggregator.store import Store
from tickertone_core.settings import Settings
from tickertone_core.state import Documents

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_CLAIM_SECONDS = 60
_LONGEST_WAIT_SECONDS = 900
_GIVE_UP_SECONDS = 24 * 3600


def notify(
    store: Store, settings: Settings, scorer: str, alerts: list[Alert], clock: Callable[[], float]
) -> None:
    """Send open alerts, live ones that were found late, and those whose sending failed."""
    if settings.webhook_url is None or store.is_demo:
        return
    outbox, now = store.documents("notifications"), clock()
    recent = [a for a in alerts if a.end is None or a.end > now - _GIVE_UP_SECONDS]
    entries = outbox.many(map(_entry_name, recent))
    for alert in sorted(recent, key=lambda each: each.start):
        entry = entries.get(_entry_name(alert))
        if _is_due(entry, now) if entry else alert.is_open(now) or alert.is_live:
            message = slack_message(store, settings, scorer, alert)
            _deliver(outbox, settings.webhook_url.get_secret_value(), alert, message, clock())


def _entry_name(alert: Alert) -> str:
    """With the kind, so that a giveaway's volume cannot hide the complaints that follow it."""
    return f"{alert.id}:{alert.kind}"


def _is_due(entry: dict[str, Any], now: float) -> bool:
    return not entry.get("sent") and entry["retry_at"] <= now


def _deliver(outbox: Documents, url: str, alert: Alert, message: object, now: float) -> None:
    token = uuid.uuid4().hex

    def claim(entry: dict[str, Any] | None) -> dict[str, Any]:
        if entry and not _is_due(entry, now):
            return entry
        tries = entry["tries"] if entry else 0
        return {"owner": token, "tries": tries + 1, "retry_at": now + _CLAIM_SECONDS}

    entry = outbox.update(_entry_name(alert), claim)
    if entry.get("owner") != token:
        return
    wait = min(2 ** entry["tries"], _LONGEST_WAIT_SECONDS)
    try:
        answer = requests.post(url, json=message, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
    except requests.RequestException as error:
        problem = type(error).__name__  # Its message holds the address, which is a secret.
    else:
        if 200 <= answer.status_code < 300:
            outbox.put({_entry_name(alert): {"sent": now}})
            return
        problem = f"HTTP {answer.status_code}"
        if (asked := answer.headers.get("Retry-After", "")).isdecimal():
            wait = max(wait, min(int(asked), _LONGEST_WAIT_SECONDS))
    log.warning("The webhook did not take an alert (%s). It will be tried again.", problem)
    outbox.put({_entry_name(alert): {"tries": entry["tries"], "retry_at": now + wait}})


def slack_message(store: Store, settings: Settings, scorer: str, alert: Alert) -> dict[str, Any]:
    entity = store.entity(alert.subject) if alert.is_surge else None
    zone = entity.timezone if entity else "UTC"
    start = local_time(alert.start, zone)
    lines = [
        alert.title(entity.title if entity else alert.subject),
        f"Since {start:%Y-%m-%d %H:%M} {zone}. {alert.detail}",
    ]
    if alert.topics:
        lines.append("Topics: " + ", ".join(f"{t} {s:.0%}" for t, s in alert.topics.items()))
    texts: dict[str, str | None] = {}
    if entity and settings.webhook_text:
        last = local_time(alert.end or alert.start, zone).date()
        posts = read_examples(store, entity.id, start.date(), last, scorer)
        texts = dict(posts.select("id", "text").iter_rows())
    for post_id in alert.examples:
        lines += filter(None, [(texts.get(post_id) or "")[:300], post_url(post_id)])
    if entity and settings.dashboard_url:
        query = urlencode({"entity": entity.id, "day": local_time(alert.flagged_at, zone).date()})
        lines.append(f"Why: {settings.dashboard_url.rstrip('/')}/#/day?{query}")
    return {
        # Slack's three escapes keep `<!channel>` and `<url|label>` as plain text.
        "text": html.escape("\n".join(lines), quote=False),
        "mrkdwn": False,
        # A preview would bring the post's text in after all.
        "unfurl_links": False,
        "unfurl_media": False,
    }
