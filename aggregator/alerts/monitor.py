"""The periodic check that finds alerts and sends them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from aggregator.alerts.episodes import surge_alerts, update_surges
from aggregator.alerts.sources import check_sources, source_alerts
from aggregator.alerts.webhook import notify
from aggregator.analysis.scorers import leading_scorer
from aggregator.buckets import DAYS
from aggregator.store import Store
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, store: Store, settings: Settings, clock: Callable[[], float] = time.time):
        self.store, self.settings, self.clock = store, settings, clock
        self._searched: object = None
        self._looked_at: dict[tuple[str, str], int] = {}

    def find(self, stop: threading.Event | None = None) -> bool:
        """Bring the stored alerts up to date, telling nobody. True if they may have changed."""
        store = self.store
        changed = check_sources(store, self.clock())
        counts = store.revision(), store.documents("volume").all()
        if counts == self._searched:
            return changed
        for scorer in store.scorers():
            for entity_id, state in self._changed_entities(scorer, counts[1]):
                if stop and stop.is_set():
                    return True
                update_surges(store, store.entity(entity_id), scorer, self.settings.alert_min_posts)
                self._looked_at[scorer, entity_id] = state
        self._searched = counts
        return True

    def _changed_entities(self, scorer: str, volume: dict[str, Any]) -> Iterator[tuple[str, int]]:
        """Comparing the stored bytes is far cheaper than a search, and most entities are quiet."""
        searched = set(self.store.documents(f"surges:{scorer}").keys())
        for entity in self.store.entity_ids():
            (days,) = self.store.backend.read_all([DAYS.key(scorer, entity)])
            state = hash((frozenset(days.items()), str(volume.get(entity))))
            lost_its_alerts = days and entity not in searched
            if lost_its_alerts or self._looked_at.get((scorer, entity)) != state:
                yield entity, state

    def find_and_notify(self) -> None:
        try:
            self.find()
            scorer = leading_scorer(self.store, self.settings.scorer)
            ids = [entity.id for entity in self.store.watchlist()]
            alerts = source_alerts(self.store) + surge_alerts(self.store, scorer, ids)
            notify(self.store, self.settings, scorer, alerts, self.clock)
        except UserError as error:
            log.warning("Alerts were not checked this time. %s", error)
