"""The filtered stream. Whatever it does not cover, for any reason, is left to the poller."""

import logging
from collections import Counter

from ingest.live.clock import Backoff
from ingest.live.x.api import Api, RefusedError, RetryError
from ingest.live.x.budget import Budget
from ingest.live.x.connection import Connection, Line
from ingest.live.x.ledger import Bill
from ingest.live.x.poller import SETTLE_SECONDS, Poller
from ingest.live.x.queries import Clause, query_for
from ingest.live.x.search import Search
from ingest.live.x.spans import Span, id_at

log = logging.getLogger(__name__)

_RULES = "/2/tweets/search/stream/rules"
_TAG = "tickertone:"
_MOST_RULES = 1000
_MOST_WAITING_POSTS = 2000
_CHECKPOINT_SECONDS = 5
_REJOIN_SECONDS = 300
# Posts already on the wire are charged too, so the last of the budget is spent by search.
_MARGIN_POSTS = 50


class Stream:
    def __init__(self, search: Search, poller: Poller) -> None:
        self._search, self._poller, self._feed = search, poller, search.feed
        self._backoff = Backoff(5, 320)
        self._resume_at = self._checked_at = 0.0
        self._clauses: list[Clause] = []
        self._posts = 0
        self._heard_at = 0.0
        self._marked_to = 0
        self.connection: Connection | None = None

    def step(self, timeout: float = 0.25) -> None:
        """Connect if that is due, or else deliver what arrives within the time-out."""
        try:
            if self.connection:
                self._pump(self.connection, timeout)
            elif self._feed.clock.now() >= self._resume_at:
                self._connect()
            else:
                self._feed.stop.wait(timeout)
        except RetryError as error:
            self.close()
            self._resume_at = self._feed.clock.now() + max(error.wait or 0, self._backoff.next())
            self._feed.health.report("stream", f"Searching in place of the stream: {error}.")

    def close(self) -> None:
        """Hang up, and deliver what has been paid for."""
        connection, self.connection = self.connection, None
        if connection:
            connection.hang_up()
            connection.ended.wait(0.5)
            self._search.ledger.doubtful = True
            try:
                self._take(connection.collect(0))
                self._mark_read()
            finally:
                self._poller.streamed = {}

    def _connect(self) -> None:
        now, budget = self._feed.clock.now(), self._poller.budget()
        self._resume_at = now + _CHECKPOINT_SECONDS
        self._clauses = self._affordable(budget)
        if self._clauses:
            sync_rules(self._search.api, self._clauses)
            self._posts, self._heard_at, self._marked_to, self._checked_at = 0, 0.0, 0, now
            self.connection = Connection(
                self._feed.settings, self._feed.clock, self._credit(budget)
            )
            self.connection.open()

    def _pump(self, connection: Connection, timeout: float) -> None:
        lines = connection.collect(timeout)
        if connection.opened_at and not self._marked_to:
            # New rules take a while to act, so search answers for the first moments.
            self._marked_to = id_at(connection.opened_at + SETTLE_SECONDS)
            self._poller.streamed = dict.fromkeys(self._clauses, self._marked_to)
            self._feed.health.report("stream", None)
        posts = self._take(lines)
        if connection.ended.is_set():
            raise connection.error or RetryError("the stream ended")
        now = self._feed.clock.now()
        due = now >= self._checked_at + _CHECKPOINT_SECONDS
        if due:
            self._checked_at = now
            self._mark_read()
        if due or posts:
            budget = self._poller.budget()
            connection.most_posts = self._posts + self._credit(budget)
            wanted, streamed = set(self._affordable(budget)), set(self._clauses)
            settled = now >= (connection.opened_at or now) + _REJOIN_SECONDS
            if settled:
                self._backoff.reset()
            if streamed - wanted or (settled and wanted != streamed):
                self.close()

    def _take(self, lines: list[Line]) -> int:
        posts = [line for line in lines if line.payload]
        if posts:
            self._posts += len(posts)
            self._search.ledger.charge(self._bill(posts))
            self._search.deliver([line.payload for line in posts])
        if lines:
            self._heard_at = lines[-1].heard_at
            self._feed.health.read_succeeded()
        return len(posts)

    def _bill(self, posts: list[Line]) -> Bill:
        price, by_entity = self._search.post_price, Counter[str]()
        for line in posts:
            ours = [tag.removeprefix(_TAG) for tag in line.tags if tag.startswith(_TAG)]
            for key in ours:
                by_entity[key.rpartition("/")[0]] += price // len(ours)
        return Bill(posts=len(posts) * price, by_entity=by_entity)

    def _mark_read(self) -> None:
        reached = id_at(self._heard_at - SETTLE_SECONDS)
        if 0 < self._marked_to < reached:
            span = Span(self._marked_to, reached)
            self._feed.patiently(self._search.cursors.mark_read, self._clauses, span)
            self._marked_to = reached

    def _credit(self, budget: Budget) -> int:
        return min(_MOST_WAITING_POSTS, budget.room // self._search.post_price - _MARGIN_POSTS)

    def _affordable(self, budget: Budget) -> list[Clause]:
        if self._credit(budget) <= 0:
            return []
        return [
            clause
            for clause in self._search.clauses[:_MOST_RULES]
            if clause.entity not in self._poller.unready and budget.allowance(clause.entity) > 0
        ]


def sync_rules(api: Api, clauses: list[Clause]) -> None:
    """Make our rules at X the wanted ones. Rules outlast us, and others' are left alone."""
    # X refuses a second rule with the same text, so such clauses share the first one's.
    wanted = {query_for([clause]): _TAG + clause.key for clause in reversed(clauses)}
    answer = api.call(_RULES)
    if "data" not in answer and answer.get("errors"):
        raise RetryError("X did not list the stream's rules")
    rules = answer.get("data") or []
    ours = [rule for rule in rules if (rule.get("tag") or "").startswith(_TAG)]
    if others := len(rules) - len(ours):
        log.warning("x: %d stream rules are not tickertone's. Their posts cost money too.", others)
    stale = [rule for rule in ours if wanted.get(rule["value"]) != rule["tag"]]
    present = {rule["value"] for rule in rules if rule not in stale}
    new = [{"value": value, "tag": tag} for value, tag in wanted.items() if value not in present]
    if stale:
        api.call(_RULES, body={"delete": {"ids": [rule["id"] for rule in stale]}})
    if new and (errors := api.call(_RULES, body={"add": new}).get("errors")):
        said = errors[0].get("details") or errors[0].get("title")
        raise RefusedError(
            f"X refused the stream rule {errors[0].get('value')}: {said}.\n"
            "Check the watchlist and x_cashtags, or set x_mode = 'poll'."
        )
