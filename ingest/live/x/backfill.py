"""Reading a range of the past from X's full archive, after saying what it will cost."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any, TypeVar

from ingest.live.clock import Backoff
from ingest.live.feed import Feed, every
from ingest.live.lease import Lease
from ingest.live.registry import SOURCES
from ingest.live.x.api import AccountError, RetryError
from ingest.live.x.ledger import Bill, CapError, micros
from ingest.live.x.poller import BACKFILL_LEASE, NEW_SECONDS, SETTLE_SECONDS
from ingest.live.x.queries import Clause, first_pack, query_for
from ingest.live.x.search import SMALLEST_PAGE, Search
from ingest.live.x.spans import FIRST_SECOND, Span, iso, time_of
from ingest.live.x.volume import buckets
from tickertone_core.errors import UserError

log = logging.getLogger(__name__)

T = TypeVar("T")

_LARGEST_PAGE = 500
_ATTEMPTS = 6


@dataclass(frozen=True)
class Estimate:
    posts: int
    dollars: float
    dollars_left: float
    """What the caps still allow today."""


class Backfill:
    """Reads only what no earlier backfill or live run has, so it can be stopped and run again."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._search = feed, Search(feed)
        self._live = feed.lease
        feed.lease = Lease(feed.state, BACKFILL_LEASE, feed.clock)
        self._jobs: list[tuple[list[Clause], list[Span]]] = []
        self.posts_read = 0

    @contextmanager
    def alone(self) -> Iterator[None]:
        lease = self._feed.lease
        if not lease.hold():
            raise UserError("Another backfill is using this store. Try again when it has ended.")
        try:
            with every(1, lease.hold):
                yield
        finally:
            lease.release()

    def plan(self, ranges: Mapping[str, tuple[float, float]], *, again: bool = False) -> bool:
        """Choose each entity's start and end, in epoch seconds. False if all of it is read."""
        settings, now = self._feed.settings, self._feed.clock.now()
        if any(start < FIRST_SECOND for start, _ in ranges.values()):
            raise UserError("backfill reaches back to 2010-11-05. Give a later --from.")
        latest = now - (NEW_SECONDS if self._live.taken() else SETTLE_SECONDS)
        # Posts that were read, and then lost on their way to the counts.
        lost = defaultdict(list)
        for gap in self._feed.state.coverage.gaps():
            if gap.source not in SOURCES:
                lost[gap.entity].append(
                    Span.between(gap.start.timestamp(), ceil(gap.end.timestamp()))
                )
        alike = defaultdict(list)
        for clause, cursor in self._search.cursors.load().items():
            if clause.entity in ranges:
                start, end = ranges[clause.entity]
                wanted = Span.between(start, min(end, latest))
                counted = [p for span in cursor.read for p in span.without(lost[clause.entity])]
                if unread := wanted.without([] if again else counted):
                    alike[tuple(unread)].append(clause)
        self._jobs = []
        for spans, clauses in alike.items():
            while clauses:
                pack = first_pack(clauses, settings.x_query_length)
                self._jobs.append((pack, list(spans)))
                clauses = clauses[len(pack) :]
        return bool(self._jobs)

    def estimate(self) -> Estimate:
        """Costs one counts request for each query and 31 days."""
        posts = 0.0
        for pack, spans in self._jobs:
            times = [(time_of(span.low), time_of(span.high)) for span in spans]
            for start, end, count in self._counts(pack, times[0][0], times[-1][1]):
                if count and end > start:
                    unread = sum(max(0, min(end, b) - max(start, a)) for a, b in times)
                    posts += count * unread / (end - start)
        cost = round(posts) * self._search.dearest_post
        return Estimate(round(posts), cost / 1e6, max(0, self._retrying(self._room)) / 1e6)

    def read(self) -> None:
        try:
            if self._retrying(self._search.accounts.look_up):
                raise self._at_cap()
            for pack, spans in self._jobs:
                self._search.cursors.mark_unread(pack, spans)
            for pack, spans in self._jobs:
                while spans:
                    if left := self._retrying(self._read_page, pack, spans[-1]):
                        spans[-1] = left
                    else:
                        spans.pop()
        finally:
            for pack, spans in self._jobs:
                for span in spans:
                    self._search.cursors.mark_gap(pack, span, "backfill did not finish")

    def _read_page(self, pack: list[Clause], span: Span) -> Span | None:
        size = max(SMALLEST_PAGE, min(_LARGEST_PAGE, self._room() // self._search.dearest_post))
        self._feed.wait(1)  # The archive allows one request a second.
        count, left = self._search.read_page(pack, span, size, archive=True)
        self.posts_read += count
        if left:
            log.info("Read %s posts, back to %s.", f"{self.posts_read:,}", iso(time_of(left.high)))
        return left

    def _counts(
        self, pack: list[Clause], start: float, end: float
    ) -> Iterator[tuple[float, float, int]]:
        price = micros(self._feed.settings.x_archive_counts_price)
        parameters = {
            "query": query_for(pack),
            "granularity": "hour",
            "start_time": iso(start),
            "end_time": iso(ceil(end)),
        }

        def ask() -> dict[str, Any]:
            with self._search.ledger.paying(Bill(other=price)) as bill:
                answer = self._search.api.call("/2/tweets/counts/all", parameters)
                bill.other = price
            return answer

        while True:
            answer = self._retrying(ask)
            yield from buckets(answer)
            if not (token := (answer.get("meta") or {}).get("next_token")):
                return
            parameters["next_token"] = token

    def _room(self) -> int:
        return self._search.ledger.book().least_room(self._feed.settings, self._feed.clock.now())

    def _retrying(self, call: Callable[..., T], *arguments: Any) -> T:
        backoff, attempts = Backoff(2, 60), 0
        while self._feed.active():
            try:
                return call(*arguments)
            except CapError:
                raise self._at_cap() from None
            except RetryError as error:
                attempts += 1
                if attempts == _ATTEMPTS or isinstance(error, AccountError):
                    raise self._stopped(f"{error}.", "Run it again later") from None
                wait = error.wait or backoff.next()
                log.warning("%s. Trying again in %.0f s.", error, wait)
                self._feed.wait(wait)
        raise self._stopped("another backfill took over.", "Run it again later")

    def _at_cap(self) -> UserError:
        book, now = self._search.ledger.book(), self._feed.clock.now()
        period = min(("month", "day"), key=lambda p: book.room(self._feed.settings, p, now))
        cure = f"Raise TICKERTONE_X_{period.upper()}_CAP or wait for the next {period}, and run it"
        return self._stopped(f"the X cap for the {period} is reached.", f"{cure} again")

    def _stopped(self, cause: str, cure: str) -> UserError:
        return UserError(
            f"Backfill stopped after {self.posts_read:,} posts: {cause}\n"
            f"{cure}. Without --again, it goes on where it stopped."
        )
