"""How a service shows that it is working: a file that it touches, and Prometheus metrics."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, start_http_server

from tickertone_core.settings import Settings

_REGISTRY = CollectorRegistry()
ProcessCollector(registry=_REGISTRY)

MENTIONS = Counter("tickertone_mentions", "Mentions passed on", registry=_REGISTRY)
DEAD_LETTERS = Counter("tickertone_dead_letters", "Records set aside", registry=_REGISTRY)
LAG = Gauge("tickertone_lag_records", "Unread records in own partitions", registry=_REGISTRY)
_LAST_TURN = Gauge("tickertone_last_turn_seconds", "When the loop last ran", registry=_REGISTRY)


def serve_metrics(settings: Settings) -> None:
    if settings.metrics_port:
        start_http_server(settings.metrics_port, settings.metrics_host, _REGISTRY)


def still_alive(settings: Settings) -> None:
    _LAST_TURN.set(time.time())
    if settings.health_file:
        settings.health_file.touch()
