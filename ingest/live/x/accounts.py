"""The ids behind the watched handles, so that own posts are known without paying for authors."""

import logging

import polars as pl

from ingest.live.feed import Feed
from ingest.live.x.api import Api
from ingest.live.x.ledger import Bill, CapError, Ledger, micros
from ingest.live.x.queries import x_handles

log = logging.getLogger(__name__)

_HANDLES_A_REQUEST = 100


class Accounts:
    def __init__(self, feed: Feed, api: Api, ledger: Ledger) -> None:
        self._feed, self._api, self._ledger = feed, api, ledger
        self._stored = feed.state.documents("x-accounts")
        self._handles = {h: e.id for e in feed.settings.watchlist for h in x_handles(e)}
        self._ids: dict[str, str | None] = {}

    def look_up(self) -> set[str]:
        """Find the ids that are not yet known. Returns the entities that still lack some."""
        feed, price = self._feed, micros(self._feed.settings.x_user_price)
        if self._missing():
            self._ids = self._ids | feed.patiently(self._stored.many, self._missing())
        while missing := self._missing():
            room = self._ledger.book().least_room(feed.settings, feed.clock.now())
            if room < price:
                break
            asked = missing[: min(_HANDLES_A_REQUEST, room // price)]
            try:
                with self._ledger.paying(Bill(other=len(asked) * price)) as bill:
                    answer = self._api.call("/2/users/by", {"usernames": ",".join(asked)})
                    found = {u["username"].lower(): u["id"] for u in answer.get("data", [])}
                    bill.other = len(found) * price
            except CapError:
                break
            feed.patiently(self._stored.put, found)
            # A handle that X does not know is free to ask for, so each start asks again.
            self._ids = self._ids | {handle: found.get(handle) for handle in asked}
            for handle in sorted(set(asked) - set(found)):
                log.warning("x: there is no account @%s. Check the watchlist.", handle)
        return {self._handles[handle] for handle in self._missing()}

    def name_authors(self, posts: pl.DataFrame) -> pl.DataFrame:
        handles = {user_id: handle for handle, user_id in self._ids.items() if user_id}
        if not handles:
            return posts
        known = pl.col("author_id").replace_strict(handles, default=None, return_dtype=pl.String)
        return posts.with_columns(username=pl.coalesce(known, "username"))

    def _missing(self) -> list[str]:
        return [handle for handle in self._handles if handle not in self._ids]
