"""What `/metrics` reports. The store's figures are read when Prometheus asks."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from aggregator.analysis.scorers import leading_scorer
from aggregator.store import Store
from tickertone.web.selection import select, today
from tickertone.web.views.alerts import alerts, sources
from tickertone_core.errors import UnavailableError
from tickertone_core.schemas import COLUMNS
from tickertone_core.settings import Settings


def _gauge(name: str, about: str, labels: str, rows: dict[Any, Any]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"tickertone_{name}", about, labels=labels.split())
    for values, number in rows.items():
        family.add_metric(values, number)
    return family


class Metrics(Collector):
    def __init__(self, store: Store, settings: Settings):
        self.store, self.settings = store, settings
        self.registry = CollectorRegistry()
        self.registry.register(self)
        self.requests = Histogram(
            "tickertone_http_request_seconds",
            "Time taken to answer a request.",
            ["route", "status"],
            buckets=(0.05, 0.2, 1, 5),
            registry=self.registry,
        )

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            families = list(self._from_store())
        except UnavailableError:
            families = []
        yield _gauge("store_up", "1 while the store answers.", "", {(): int(bool(families))})
        yield from families

    def _from_store(self) -> Iterator[GaugeMetricFamily]:
        chosen = select(self.store, scorer=leading_scorer(self.store, self.settings.scorer))
        kinds = Counter(alert["kind"] for alert in alerts(chosen, only_open=True)["alerts"])
        by_kind = {(kind,): float(kinds[kind]) for kind in ("negative", "volume", "silent", "cap")}
        yield _gauge("open_alerts", "Alerts that are open now.", "kind", by_kind)
        up = {(s["name"],): float(s["state"] == "reading") for s in sources(self.store)}
        yield _gauge("source_up", "1 while a live source is reading.", "source", up)
        days = {entity.id: today(entity) for entity in chosen.entities}
        if days and self.store.scorers():
            rows = chosen.counts("day", min(days.values()), max(days.values())).to_dicts()
            mentions = {
                (row["entity"], column): row[column]
                for row in rows
                for column in COLUMNS
                if row["day"] == days[row["entity"]] and row[column] is not None
            }
            yield _gauge("mentions_today", "Mentions since midnight.", "entity column", mentions)
