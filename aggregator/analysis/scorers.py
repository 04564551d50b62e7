"""Which scorer's counts the dashboard opens on and alerts are sent for."""

from datetime import date

from aggregator.counts import day_range
from aggregator.store import Store
from tickertone_core.settings.pipeline import DEFAULT_SCORER


def leading_scorer(store: Store, preferred: str | None) -> str:
    """The preferred one if it has counts, else the one with the latest. The default wins a tie."""
    stored = store.scorers()
    if preferred and preferred in stored:
        return preferred
    if len(stored) < 2:
        return store.choose_scorer(None)

    def recency(scorer: str) -> tuple[date, bool]:
        days = day_range(store, None, scorer)
        return days[1] if days else date.min, scorer == DEFAULT_SCORER

    return max(stored, key=recency)
