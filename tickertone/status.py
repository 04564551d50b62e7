"""What `status` shows, gathered from the store and from Kafka."""

import time
from datetime import UTC, datetime
from typing import Any

import polars as pl

from aggregator.alerts.sources import source_state
from aggregator.prices import price_status
from aggregator.store import Store
from ingest.live.x.ledger import read_book
from tickertone.output import to_table
from tickertone_core.errors import UnavailableError

Row = dict[str, Any]

_GAPS_SHOWN = 20


def read_status(store: Store) -> dict[str, Any]:
    now, sources = time.time(), store.documents("sources").all()
    return {
        "sources": [
            {
                "source": name,
                "state": source_state(source, now),
                "last_read": _iso(source["alive_at"]),
                "last_post": _iso(source["last_post_at"]),
                "problem": source["problem"],
            }
            for name, source in sorted(sources.items())
        ],
        "spend": _spend(store, sources.get("x"), now),
        "volume": _volume(store, now),
        "gaps": [
            {
                "source": gap.source,
                "entity": gap.entity,
                "start": _iso(gap.start.timestamp()),
                "end": _iso(gap.end.timestamp()),
                "reason": gap.reason,
            }
            for gap in store.coverage.gaps()
        ],
        "prices": _prices(store),
        **_lag(store),
    }


def as_text(status: dict[str, Any]) -> str:
    sources, gaps = status["sources"], status["gaps"]
    parts = [_table("Sources", sources, "problem") or "No live source has used this store."]
    parts += [f"{row['source']}: {row['problem']}" for row in sources if row["problem"]]
    if spend := status["spend"]:
        parts.append(
            f"Spent at X: ${spend['day']:,.2f} of ${spend['day_cap']:,.2f} today, "
            f"${spend['month']:,.2f} of ${spend['month_cap']:,.2f} this month (UTC)."
        )
    parts.append(_table("Posts by X's own count, for entities at the cap", status["volume"]))
    title = "Gaps"
    if len(gaps) > _GAPS_SHOWN:
        title += f": the latest {_GAPS_SHOWN} of {len(gaps):,}. --format json gives them all."
    parts.append(_table(title, gaps[-_GAPS_SHOWN:]) or "No gaps.")
    parts.append(_table("Prices", status["prices"]))
    lag = [{"group": group, "records": n} for group, n in (status["lag"] or {}).items()]
    parts.append(status["lag_problem"] or _table("Consumer lag", lag))
    return "\n\n".join(filter(None, parts))


def _spend(store: Store, source: Row | None, now: float) -> Row | None:
    """From the ledger, which backfills write to as well; the caps are the running source's."""
    book = read_book(store)
    if book is None:
        return None
    running = source and not source["stopped"] and source["spend"]
    caps = {name: running[name] for name in ("day_cap", "month_cap")} if running else {}
    return book.summary(store.settings, now) | caps


def _volume(store: Store, now: float) -> list[Row]:
    rows = []
    for entity, hours in sorted(store.documents("volume").all().items()):
        if recent := {int(hour): n for hour, n in hours.items() if int(hour) > now - 86400}:
            latest = max(recent)
            last = {"latest_hour": _iso(latest), "in_that_hour": recent[latest]}
            rows.append({"entity": entity, "in_24_hours": sum(recent.values()), **last})
    return rows


def _prices(store: Store) -> list[Row]:
    found = {entity.id: price_status(store, entity) for entity in store.watchlist()}
    return [{"entity": entity, **status} for entity, status in found.items() if status]


def _lag(store: Store) -> Row:
    if not store.settings.kafka:
        return {"lag": None, "lag_problem": None}
    from tickertone_core.kafka.lag import consumer_lag  # Slow to import.

    try:
        return {"lag": consumer_lag(store.settings), "lag_problem": None}
    except UnavailableError as error:  # The rest is wanted most when Kafka is away.
        return {"lag": None, "lag_problem": f"Consumer lag is unknown. {error}"}


def _table(title: str, rows: list[Row], *hidden: str) -> str:
    if not rows:
        return ""
    return f"{title}\n{to_table(pl.DataFrame(rows, infer_schema_length=None).drop(hidden))}".strip()


def _iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
