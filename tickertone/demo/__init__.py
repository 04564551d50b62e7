"""The demo: a generated month, and then new posts as time goes on."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from aggregator.prices.bars import History
from aggregator.prices.merging import add_history
from aggregator.store import Store
from tickertone.demo.generating import BANKS, daily_bars, posts_between
from tickertone.pipeline import Sink

__all__ = ["BANKS", "add_demo_month", "keep_demo_moving"]

_HELD_BACK = timedelta(hours=4)
_CATCH_UP = timedelta(seconds=20)


def add_demo_month(store: Store, sink: Sink, *, hold_back: bool) -> datetime:
    """Returns the time reached. The last hours can be held back, to be watched arriving."""
    now = datetime.now(UTC)
    start = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(30)
    end = now - _HELD_BACK if hold_back else now
    if reached := store.documents("demo").get("reached"):
        end = max(end, datetime.fromisoformat(reached))
    sink.deliver(posts_between(start, end))
    for bank in BANKS:
        add_history(store, bank, History(daily_bars(bank, now.date())))
    store.documents("demo").put({"reached": end.isoformat()})
    return end


def keep_demo_moving(
    store: Store, sink: Sink, reached: datetime, wait: Callable[[float], bool]
) -> None:
    """Until `wait` returns true, or real posts have displaced the demo."""
    while not wait(1) and store.is_demo:
        start, reached = reached, min(reached + _CATCH_UP, datetime.now(UTC))
        if not (posts := posts_between(start, reached)).is_empty():
            sink.deliver(posts)
            store.documents("demo").put({"reached": reached.isoformat()})
