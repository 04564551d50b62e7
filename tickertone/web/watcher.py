"""Keeps the page's alerts current, also when `serve` is the only process running."""

import logging
import threading
import time

from aggregator.alerts.monitor import Monitor
from aggregator.store import Store
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

log = logging.getLogger(__name__)


class Watcher(threading.Thread):
    """Looks for alerts in the background, and notifies nobody."""

    def __init__(self, store: Store, settings: Settings):
        super().__init__(name="alert watcher", daemon=True)
        self.monitor = Monitor(store, settings)
        self.stop = threading.Event()
        self.caught_up = threading.Event()
        self.revision = 0

    def run(self) -> None:
        while not self.stop.is_set():
            started = time.monotonic()
            try:
                self.revision += self.monitor.find(self.stop)
            except UserError as error:
                log.warning("Alerts were not checked this time. %s", error)
            except Exception:
                log.exception("Alerts were not checked this time.")
            self.caught_up.set()
            # Quick for a short watchlist, and a small share of the time for a long one.
            rest = max(20 * (time.monotonic() - started), 2)
            self.stop.wait(min(rest, self.monitor.settings.alert_seconds))
