"""Recent search: reads whatever is unread in X's last seven days, as far as the budget goes."""

from collections import defaultdict
from collections.abc import Callable, Collection

from ingest.live.clock import DAY, HOUR, Backoff
from ingest.live.lease import Lease
from ingest.live.x.api import RetryError, TooOldError
from ingest.live.x.budget import Budget
from ingest.live.x.ledger import CapError, period_keys
from ingest.live.x.queries import Clause, first_pack
from ingest.live.x.search import SMALLEST_PAGE, Search
from ingest.live.x.spans import Span, id_at
from ingest.live.x.volume import Volume

SETTLE_SECONDS = 30
"""By then a post is in X's index, or has come down the stream."""

NEW_SECONDS = HOUR
"""Older posts are a backlog: they wait for new ones, and give way to a `backfill`."""

BACKFILL_LEASE = "x-backfill"

_SEARCH_SECONDS = 7 * DAY - 10 * 60
_USUAL_PAGE = 25
_LARGEST_PAGE = 100
_NAMES_SHOWN = 5


class Poller:
    def __init__(self, search: Search) -> None:
        self._search, self._feed, self._cursors = search, search.feed, search.cursors
        self._backfill = Lease(self._feed.state, BACKFILL_LEASE, self._feed.clock)
        self._backoff = Backoff(5, 320)
        self._resume_at = 0.0
        self._reach = _SEARCH_SECONDS
        # A page that never arrives stays charged in full, so pages are large only when needed.
        self._page_size = _USUAL_PAGE
        self._least = SMALLEST_PAGE * search.dearest_post
        self.volume = Volume(search)
        self.unready = set(search.entities)
        """Entities whose own accounts are not yet known."""
        self.streamed: dict[Clause, int] = {}
        """The id from which the open stream answers for a clause."""

    def poll(self) -> None:
        feed, now = self._feed, self._feed.clock.now()
        if not feed.active():
            return
        feed.patiently(self._set_floors, now)
        if feed.health.cap and feed.health.cap["key"] not in period_keys(now).values():
            self._clear_cap()
        if now < self._resume_at:
            return
        try:
            self.unready = self._search.accounts.look_up()
            self._read_new(Span.between(now - NEW_SECONDS, now - SETTLE_SECONDS))
            if not feed.patiently(self._backfill.taken):
                self._read_backlog(now)
        except RetryError as error:
            self._resume_at = feed.clock.now() + (error.wait or self._backoff.next())
            self._page_size = SMALLEST_PAGE
            feed.health.report("read", f"Search is paused: {error}.")
            new = Span.between(now - NEW_SECONDS, now - SETTLE_SECONDS)
            for span, clauses in feed.patiently(self._unread, new).items():
                feed.patiently(self._cursors.mark_gap, clauses, span, str(error))
        else:
            self._backoff.reset()
            feed.health.report("read", None)

    def budget(self) -> Budget:
        search, now = self._search, self._feed.clock.now()
        book = search.ledger.book()
        self._feed.health.spend = book.summary(self._feed.settings, now)
        return Budget(self._feed.settings, book, now, search.entities, self.volume.surging)

    def _set_floors(self, now: float) -> None:
        """Start new clauses, and give up on what has slipped out of recent search."""
        edge = id_at(now - self._reach)
        first = id_at(now - min(self._feed.settings.x_first_minutes * 60, self._reach))
        new = [clause for clause, cursor in self._cursors.load().items() if not cursor.floor]
        self._cursors.raise_floor(new, first)
        for span, clauses in self._unread(Span(0, edge)).items():
            self._cursors.mark_gap(clauses, span, "older than X's recent search")
            self._cursors.raise_floor(clauses, span.high)

    def _read_new(self, window: Span) -> None:
        self._read(window, Budget.allowance)
        self.volume.follow(self._out_of_money(self.budget()))
        if self.volume.surging:
            self._read(window, Budget.allowance)
        budget = self.budget()
        self._give_up(self._out_of_money(budget), budget, window)

    def _read_backlog(self, now: float) -> None:
        window = Span.between(now - self._reach, now - NEW_SECONDS)
        try:
            self._read(window, Budget.spare, until=now + self._feed.settings.x_poll_seconds)
        except TooOldError:
            self._reach = max(DAY, self._reach - HOUR)

    def _read(
        self, window: Span, funds: Callable[[Budget, str], float], until: float = float("inf")
    ) -> None:
        """Plan each page afresh from the store, where another process may have been first."""
        feed, price = self._feed, self._search.dearest_post
        while feed.clock.now() < until and feed.active():
            budget = self.budget()
            unread = {
                span: paying
                for span, clauses in feed.patiently(self._unread, window).items()
                if (paying := [c for c in clauses if self._can_pay(c.entity, budget, funds)])
            }
            if not unread:
                return
            # The longest wait goes first, so that a rate limit falls on all in turn.
            span = min(unread)
            pack = first_pack(unread[span], feed.settings.x_query_length)
            affordable = int(min(funds(budget, clause.entity) for clause in pack) // price)
            size = max(SMALLEST_PAGE, min(self._page_size, affordable))
            try:
                _, left = self._search.read_page(pack, span, size)
            except CapError:
                return
            self._page_size = _LARGEST_PAGE if left else _USUAL_PAGE

    def _unread(self, window: Span) -> dict[Span, list[Clause]]:
        unread = defaultdict(list)
        for clause, cursor in self._cursors.load().items():
            if cursor.floor:  # Otherwise the store has just been emptied.
                high = min(window.high, self.streamed.get(clause, window.high))
                for span in Span(max(window.low, cursor.floor), high).without(cursor.read):
                    unread[span].append(clause)
        return unread

    def _can_pay(self, entity: str, budget: Budget, funds: Callable[[Budget, str], float]) -> bool:
        return (
            budget.room >= self._least and entity not in self.unready and funds(budget, entity) > 0
        )

    def _out_of_money(self, budget: Budget) -> list[str]:
        return [e for e in self._search.entities if not self._can_pay(e, budget, Budget.allowance)]

    def _clear_cap(self) -> None:
        self._feed.health.cap = None
        self._feed.health.report("cap", None)

    def _give_up(self, entities: Collection[str], budget: Budget, window: Span) -> None:
        """Leave their unread posts as a gap, or tomorrow's money would go on today's posts."""
        feed = self._feed
        if not entities:
            self._clear_cap()
            return
        cap = budget.cap_reached(entities, self._least)
        name = f"the X cap of ${cap['limit']:,.2f} a {cap['period']}"
        shown = ", ".join(sorted(entities)[:_NAMES_SHOWN])
        if len(entities) > _NAMES_SHOWN:
            shown += f" and {len(entities) - _NAMES_SHOWN} more"
        others_read = len(entities) < len(self._search.entities)
        feed.health.cap = cap | {"entities": sorted(entities), "others_read": others_read}
        feed.health.report(
            "cap",
            f"Posts about {shown} are not being read: their share of {name} is spent. "
            f"Raise x_{cap['period']}_cap to read on.",
        )
        for span, clauses in feed.patiently(self._unread, Span(0, window.high)).items():
            if stopped := [clause for clause in clauses if clause.entity in entities]:
                feed.patiently(self._cursors.mark_gap, stopped, span, name)
        stopped = [clause for clause in self._search.clauses if clause.entity in entities]
        feed.patiently(self._cursors.raise_floor, stopped, window.high)
