"""Reading one page of a search: paid for, delivered, and only then marked as read."""

import logging
from collections.abc import Sequence
from typing import Any

import msgspec

from ingest.formats.x_v2 import posts_from_payloads
from ingest.live.feed import Feed
from ingest.live.x.accounts import Accounts
from ingest.live.x.api import TWEET_FIELDS, Api, RetryError
from ingest.live.x.ledger import Bill, Ledger, micros
from ingest.live.x.queries import Clause, clauses_for, query_for, who_pays
from ingest.live.x.spans import Cursors, Span

log = logging.getLogger(__name__)

SMALLEST_PAGE = 10

_FIELDS = {
    "tweet": {"tweet.fields": TWEET_FIELDS},
    # Under the new names, an author's id comes only with the author.
    "post": {"post.fields": "created_at,note_post", "expansions": "author_id"},
}


class Search:
    """Also holds what polling, the stream and `backfill` share."""

    def __init__(self, feed: Feed) -> None:
        self.feed, settings = feed, feed.settings
        self.api = Api(settings, feed.clock)
        self.ledger = Ledger(feed, self.api)
        self.accounts = Accounts(feed, self.api, self.ledger)
        self.clauses = clauses_for(settings)
        self.entities = list(dict.fromkeys(clause.entity for clause in self.clauses))
        self.cursors = Cursors(feed.state, self.clauses)
        self.post_price = micros(settings.x_post_price)
        self._user_price = micros(settings.x_user_price)
        self.dearest_post = self.post_price + self._user_price * (settings.x_field_names == "post")

    def read_page(
        self, pack: Sequence[Clause], span: Span, size: int, *, archive: bool = False
    ) -> tuple[int, Span | None]:
        """Read the newest posts of a span. Returns their number, and what is left of the span."""
        parameters = {
            "query": query_for(pack),
            "max_results": size,
            **span.as_parameters(),
            **_FIELDS[self.feed.settings.x_field_names],
        }
        count = unreadable = 0
        while True:
            page = self._buy(pack, parameters, archive)
            ids = [int(post["id"]) for post in page.get("data") or []]
            count += len(ids)
            if ids:
                unreadable += len(ids) - self.deliver([msgspec.json.encode(page)])
            token = (page.get("meta") or {}).get("next_token")
            # An id is a better bookmark than a token: it holds for another pack or page size.
            low = span.low if not token else min(ids, default=span.high)
            if span.low <= low < span.high:
                break
            if not self.feed.active():
                return count, span
            parameters["next_token"] = token
            self.feed.wait(1 if archive else 0)
        self.feed.patiently(self.cursors.mark_read, pack, Span(low, span.high))
        if unreadable > 0:
            self._report_loss(pack, Span(low, span.high), unreadable)
        self.feed.health.read_succeeded()
        return count, Span(span.low, low) if low > span.low else None

    def deliver(self, payloads: Sequence[bytes]) -> int:
        """Returns how many posts could be read."""
        posts = posts_from_payloads(payloads)
        self.feed.deliver(self.accounts.name_authors(posts))
        return len(posts)

    def _report_loss(self, pack: Sequence[Clause], span: Span, posts: int) -> None:
        """A gap, but not one to read again: that would pay for the same answer."""
        reason = f"{posts:,} of X's posts came in a form that could not be read"
        log.warning("x: %s.", reason)
        entities, coverage = {clause.entity for clause in pack}, self.feed.state.coverage
        self.feed.patiently(coverage.mark_lost, "x-unreadable", entities, *span.times(), reason)

    def _buy(self, pack: Sequence[Clause], parameters: dict[str, Any], archive: bool) -> Any:
        size = parameters["max_results"]
        worst = Bill(size * self.post_price, size * (self.dearest_post - self.post_price))
        if not archive:  # A backfill is no entity's daily share.
            # Should the answer be lost, most of it was probably about the busiest entity.
            today = self.ledger.book().spent("day", self.feed.clock.now()).by_entity
            busiest = max(pack, key=lambda clause: today.get(clause.entity, 0))
            worst.by_entity = {busiest.entity: size * self.dearest_post}
        with self.ledger.paying(worst) as bill:
            page = self.api.call(f"/2/tweets/search/{'all' if archive else 'recent'}", parameters)
            posts, includes = page.get("data") or [], page.get("includes") or {}
            if not posts and not isinstance(page.get("meta"), dict):
                raise RetryError("X answered with errors in place of a page")
            included = len(includes.get("tweets") or includes.get("posts") or [])
            bill.posts = (len(posts) + included) * self.post_price
            bill.other = len(includes.get("users") or []) * self._user_price
            if posts and not archive:
                each = (bill.posts + bill.other) / len(posts)
                texts = ((p.get("note_tweet") or p.get("note_post") or p)["text"] for p in posts)
                bill.by_entity = {e: round(n * each) for e, n in who_pays(pack, texts).items()}
        return page
