"""Alerts: surges against an entity's own pattern, silent sources and spend caps."""

from apscheduler.schedulers.base import BaseScheduler

from aggregator.alerts.monitor import Monitor
from aggregator.store import Store
from tickertone_core.settings import Settings


def schedule_alerts(scheduler: BaseScheduler, store: Store, settings: Settings) -> None:
    """Safe in several processes at once: each alert is sent by one of them."""
    scheduler.add_job(
        Monitor(store, settings).find_and_notify,
        "interval",
        seconds=settings.alert_seconds,
        name="alerts",
        coalesce=True,
        misfire_grace_time=None,
    )
