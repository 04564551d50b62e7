"""Posts an hour, from X's counts endpoint, for entities whose posts cannot be afforded."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from statistics import fmean
from typing import Any

from ingest.live.clock import DAY, HOUR
from ingest.live.x.api import RefusedError, RetryError
from ingest.live.x.budget import seconds_left
from ingest.live.x.ledger import Bill, CapError, micros
from ingest.live.x.queries import query_for
from ingest.live.x.search import Search

_KEPT_HOURS = 35 * 24
_SURGE_TIMES_USUAL = 3
_SURGE_LEAST_POSTS = 10
_SHORTEST_INTERVAL = HOUR / 4


def buckets(answer: dict[str, Any]) -> list[tuple[float, float, int]]:
    """The start, end and posts of each bucket, under the old name or the new."""
    return [
        (
            datetime.fromisoformat(bucket["start"]).timestamp(),
            datetime.fromisoformat(bucket["end"]).timestamp(),
            bucket.get("post_count", bucket.get("tweet_count", 0)),
        )
        for bucket in answer.get("data") or []
    ]


def is_surging(hours: dict[str, int], now: float) -> bool:
    """This hour or the last is far above the week's mean, and above that hour on other days."""
    this_hour = int(now // HOUR * HOUR)
    week = range(this_hour - 7 * DAY, this_hour - HOUR, HOUR)
    mean = fmean([hours[str(hour)] for hour in week if str(hour) in hours] or [0])
    for hour in (this_hour, this_hour - HOUR):
        same_hour = fmean(hours.get(str(hour - days * DAY), 0) for days in range(1, 7))
        usual = max(mean, same_hour)
        if hours.get(str(hour), 0) >= max(_SURGE_LEAST_POSTS, _SURGE_TIMES_USUAL * usual):
            return True
    return False


class Volume:
    def __init__(self, search: Search) -> None:
        self._search, self._feed = search, search.feed
        self._hours = self._feed.state.documents("volume")
        self._asked_at = self._feed.state.documents("x-volume-asked")
        self._price = micros(self._feed.settings.x_counts_price)
        self._resume_at = 0.0
        self.surging: set[str] = set()

    def follow(self, entities: Collection[str]) -> None:
        """Refresh those that are due, at a pace that makes the reserve last, and find surges."""
        feed, now = self._feed, self._feed.clock.now()
        followed = {*entities, *self.surging}
        if not followed:
            feed.health.report("volume", None)
            return
        asked_at = feed.patiently(self._asked_at.many, followed)
        interval = self._interval(len(followed), now)
        try:
            for entity in sorted(followed, key=lambda e: (asked_at.get(e, 0), e)):
                due = max(self._resume_at, asked_at.get(entity, 0) + interval)
                if now >= due and feed.active():
                    self._refresh(entity, now)
                    feed.health.report("volume", None)
        except CapError:
            pass
        except (RetryError, RefusedError) as error:
            # Its limits are its own, so posts are still read.
            self._resume_at = now + (getattr(error, "wait", None) or _SHORTEST_INTERVAL)
            feed.health.report("volume", f"Volume is not followed: {str(error).rstrip('.')}.")
        known = feed.patiently(self._hours.many, followed)
        self.surging = {entity for entity, hours in known.items() if is_surging(hours, now)}

    def _interval(self, entities: int, now: float) -> float:
        book, settings = self._search.ledger.book(), self._feed.settings
        paces = (
            seconds_left(period, now) / max(1, book.room(settings, period, now, volume=True))
            for period in ("day", "month")
        )
        return max(_SHORTEST_INTERVAL, entities * self._price * max(paces))

    def _refresh(self, entity: str, now: float) -> None:
        search, fresh = self._search, Counter[str]()
        for clause in (clause for clause in search.clauses if clause.entity == entity):
            with search.ledger.paying(Bill(other=self._price), volume=True) as bill:
                parameters = {"query": query_for([clause]), "granularity": "hour"}
                answer = search.api.call("/2/tweets/counts/recent", parameters)
                bill.other = self._price
            # The oldest bucket is cut short, and would overwrite a whole hour.
            fresh.update({str(int(t)): n for t, _, n in buckets(answer) if t % HOUR == 0})

        def merge(hours: Any) -> Any:
            merged = sorted(((hours or {}) | fresh).items(), key=lambda hour: int(hour[0]))
            return dict(merged[-_KEPT_HOURS:])

        self._feed.patiently(self._hours.update, entity, merge)
        self._feed.patiently(self._asked_at.put, {entity: now})
        self._feed.health.read_succeeded()
