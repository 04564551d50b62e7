"""Alerts and the state of the live sources."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from aggregator.alerts.alert import Alert, local_time, post_url
from aggregator.alerts.episodes import surge_alerts
from aggregator.alerts.sources import source_alerts, source_state
from aggregator.store import Store
from tickertone.web.selection import Payload, Selection


def alerts(chosen: Selection, only_open: bool = False, limit: int | None = None) -> Payload:
    """Those that touch the range, or those open now. Open ones first, then the newest."""
    store, now = chosen.store, time.time()
    entities = {entity.id: entity for entity in chosen.entities}
    demo = store.is_demo
    edges = [
        datetime.combine(d, datetime.min.time()) for d in (chosen.first, chosen.last + timedelta(1))
    ]
    bounds = {
        name: [edge.replace(tzinfo=ZoneInfo(name)).timestamp() for edge in edges]
        for name in {"UTC", *(entity.timezone for entity in chosen.entities)}
    }

    def zone(alert: Alert) -> str:
        return entities[alert.subject].timezone if alert.is_surge else "UTC"

    def wanted(alert: Alert) -> bool:
        if only_open:
            return alert.is_open(now)
        start, end = bounds[zone(alert)]
        return alert.start < end and (alert.end or now) > start

    def as_payload(alert: Alert) -> Payload:
        times = {"start": alert.start, "flagged_at": alert.flagged_at, "end": alert.end}
        return {
            "id": alert.id,
            "kind": alert.kind,
            "entity": alert.subject if alert.is_surge else None,
            "open": alert.is_open(now),
            "timezone": zone(alert),
            **{name: t and local_time(t, zone(alert)).isoformat() for name, t in times.items()},
            "title": alert.title(
                entities[alert.subject].title if alert.is_surge else alert.subject
            ),
            "detail": alert.detail,
            "topics": [{"topic": topic, "share": share} for topic, share in alert.topics.items()],
            "examples": [{"id": e, "url": None if demo else post_url(e)} for e in alert.examples],
        }

    found = list(
        filter(wanted, surge_alerts(store, chosen.scorer, chosen.ids) + source_alerts(store))
    )
    found.sort(key=lambda alert: (alert.is_open(now), alert.start), reverse=True)
    return chosen.heading() | {"total": len(found), "alerts": list(map(as_payload, found[:limit]))}


def sources(store: Store) -> list[Payload]:
    return [
        {"name": name, "state": source_state(source, time.time())}
        | {key: source.get(key) for key in ("problem", "spend", "alive_at", "last_post_at")}
        for name, source in sorted(store.documents("sources").all().items())
    ]
