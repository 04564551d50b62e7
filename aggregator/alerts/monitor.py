"""The periodic check that finds alerts and sends them."""

import logging
import threading
import time
from collections.abc import Callable
from itertools import product

from aggregator.alerts.episodes import surge_alerts, update_surges
from aggregator.alerts.sources import check_sources, source_alerts
from aggregator.alerts.webhook import notify
from aggregator.analysis.scorers import leading_scorer
from aggregator.store import Store
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, store: Store, settings: Settings, clock: Callable[[], float] = time.time):
        self.store, self.settings, self.clock = store, settings, clock
        self._searched: object = None

    def find(self, stop: threading.Event | None = None) -> bool:
        """Bring the stored alerts up to date, telling nobody. True if they may have changed."""
        store = self.store
        changed = check_sources(store, self.clock())
        counts = store.revision(), store.documents("volume").all()
        if counts == self._searched:
            return changed
        for scorer, entity in product(store.scorers(), store.watchlist()):
            if stop and stop.is_set():
                return True
            update_surges(store, entity, scorer, self.settings.alert_min_posts)
        self._searched = counts
        return True

    def find_and_notify(self) -> None:
        try:
            self.find()
            scorer = leading_scorer(self.store, self.settings.scorer)
            ids = [entity.id for entity in self.store.watchlist()]
            alerts = source_alerts(self.store) + surge_alerts(self.store, scorer, ids)
            notify(self.store, self.settings, scorer, alerts, self.clock)
        except UserError as error:
            log.warning("Alerts were not checked this time. %s", error)
