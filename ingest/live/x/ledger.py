"""What has been spent at X, in millionths of a dollar. It lives in the store."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import msgspec

from ingest.live.clock import DAY, utc
from ingest.live.feed import Feed
from ingest.live.x.api import Api, RefusedError, RetryError
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.state import State

_REMEMBERED_CHANGES = 40


def micros(dollars: float) -> int:
    return round(dollars * 1e6)


def period_keys(now: float) -> dict[str, str]:
    return {"day": f"{utc(now):%Y-%m-%d}", "month": f"{utc(now):%Y-%m}"}


def cap_of(settings: Settings, period: str) -> int:
    return micros(settings.x_day_cap if period == "day" else settings.x_month_cap)


class Spent(msgspec.Struct):
    """One day's or month's spend."""

    posts: int = 0
    other: int = 0
    """Counts requests and handle look-ups."""
    volume: int = 0
    """The part of `other` that came from the reserve for volume."""
    unknown: int = 0
    """What a lost ledger may have held in `other`, which X's usage does not tell."""
    by_entity: dict[str, int] = {}

    @property
    def total(self) -> int:
        return self.posts + self.other + self.unknown


class Book(msgspec.Struct):
    periods: dict[str, Spent] = {}
    changes: list[str] = []

    def spent(self, period: str, now: float) -> Spent:
        return self.periods.setdefault(period_keys(now)[period], Spent())

    def room(self, settings: Settings, period: str, now: float, *, volume: bool = False) -> int:
        """What is left under a cap. Only `volume` may have what is left of its reserve."""
        cap, spent = cap_of(settings, period), self.spent(period, now)
        reserve = max(0, round(cap * settings.x_volume_share) - spent.volume)
        left = cap - spent.total
        return min(left, reserve) if volume else left - reserve

    def least_room(self, settings: Settings, now: float, *, volume: bool = False) -> int:
        return min(self.room(settings, period, now, volume=volume) for period in ("day", "month"))

    def summary(self, settings: Settings, now: float) -> dict[str, float]:
        spent = {period: self.spent(period, now) for period in ("day", "month")}
        return {period: (s.posts + s.other) / 1e6 for period, s in spent.items()} | {
            "day_cap": settings.x_day_cap,
            "month_cap": settings.x_month_cap,
        }


def read_book(state: State) -> Book | None:
    stored = state.documents("ledger").get("x")
    return None if stored is None else msgspec.convert(stored, Book)


class CapError(Exception):
    """The request could cost more than a cap has left, so it was not sent."""


@dataclass
class Bill:
    """What a request really cost."""

    posts: int = 0
    other: int = 0
    by_entity: Mapping[str, int] = field(default_factory=dict)


class Ledger:
    def __init__(self, feed: Feed, api: Api) -> None:
        self._feed, self._api, self._settings = feed, api, feed.settings
        self._documents = feed.state.documents("ledger")
        self.doubtful = True
        """X may have charged for something that never arrived here."""

    def book(self) -> Book:
        """The ledger, rebuilt from X's usage if it is lost, and checked if it is in doubt."""
        book = self._feed.patiently(read_book, self._feed.state)
        if book is None or self.doubtful:
            book = self._reconcile(lost=book is None)
        return book

    @contextmanager
    def paying(self, worst: Bill, *, volume: bool = False) -> Iterator[Bill]:
        """Charge the worst case before a request, then correct it to the bill that is yielded.

        So a crash, or an answer lost on the way, can only make the ledger too high.
        """
        self.book()
        began = self._feed.clock.now()

        def reserve(book: Book) -> None:
            if worst.posts + worst.other > book.least_room(self._settings, began, volume=volume):
                raise CapError
            _add(book, worst, period_keys(began).values(), volume)

        def settle(book: Book) -> None:
            # Across midnight either day may be charged, so the old one keeps the worst case.
            keys = period_keys(self._feed.clock.now()).values()
            same = [key for key in keys if key in period_keys(began).values()]
            refunds = {entity: -cost for entity, cost in worst.by_entity.items()}
            _add(book, Bill(-worst.posts, -worst.other, refunds), same, volume)
            _add(book, bill, keys, volume)

        if self._change(reserve) is None:
            raise RetryError("the spend ledger was lost, and will be rebuilt", 1)
        bill = Bill()
        try:
            yield bill
        except (RetryError, UserError) as error:
            if isinstance(error, RetryError) and error.maybe_paid:
                self.doubtful = True
            else:
                self._change(settle)
            raise
        self._change(settle)

    def charge(self, bill: Bill) -> Book | None:
        """Add what was spent unasked, as on the stream. None means that the ledger is lost."""
        keys = period_keys(self._feed.clock.now()).values()
        return self._change(lambda book: _add(book, bill, keys, False))

    def _reconcile(self, *, lost: bool) -> Book:
        usage = self._usage(required=lost)
        now, price = self._feed.clock.now(), micros(self._settings.x_post_price)
        day_reserve = round(cap_of(self._settings, "day") * self._settings.x_volume_share)

        def raise_to_usage(book: Book) -> None:
            for period, key in period_keys(now).items():
                days = [posts * price for day, posts in usage.items() if day.startswith(key)]
                spent = book.spent(period, now)
                spent.posts = max(spent.posts, sum(days))
                if lost:
                    lookups = self._lookup_cost() if any(days) else 0
                    spent.unknown = lookups + sum(min(day_reserve, cost) for cost in days)

        book = self._change(raise_to_usage, create=lost)
        self.doubtful = False
        return book or self._reconcile(lost=True)

    def _lookup_cost(self) -> int:
        handles = sum(len(entity.handles) for entity in self._settings.watchlist)
        return handles * micros(self._settings.x_user_price)

    def _usage(self, *, required: bool) -> dict[str, int]:
        """Posts that X has charged to the project, by UTC day."""
        if not self._settings.x_check_usage:
            return {}
        try:
            parameters = {"days": 31, "usage.fields": "daily_project_usage"}
            answer = self._api.call("/2/usage/tweets", parameters)
        except RefusedError as error:
            if not required:
                return {}
            raise UserError(
                f"{error} This month's spend is unknown without it; "
                "x_check_usage = false counts from zero."
            ) from None
        except RetryError as error:
            if required or error.maybe_paid:  # An X that hangs would hang a paid request too.
                raise
            return {}
        if "data" not in answer and required:
            raise RetryError("X did not say what has been spent")
        days = (answer.get("data", {}).get("daily_project_usage") or {}).get("usage") or []
        return {day["date"][:10]: int(day.get("usage") or 0) for day in days}

    def _change(self, change: Callable[[Book], None], *, create: bool = False) -> Book | None:
        # A write whose reply is lost gets repeated, so each change carries a name.
        name, now = uuid4().hex[:12], self._feed.clock.now()
        kept = {*period_keys(now).values(), period_keys(now - DAY)["day"]}

        def apply(stored: Any) -> Any:
            if stored is None and not create:
                raise _LostError
            book = msgspec.convert(stored or {}, Book)
            if name not in book.changes:
                change(book)
                book.changes = [*book.changes, name][-_REMEMBERED_CHANGES:]
                book.periods = {
                    key: spent
                    for key, spent in book.periods.items()
                    if key in kept or key > period_keys(now)["day"]
                }
            return msgspec.to_builtins(book)

        try:
            book = msgspec.convert(self._feed.patiently(self._documents.update, "x", apply), Book)
        except _LostError:
            return None
        self._feed.health.spend = book.summary(self._settings, now)
        return book


class _LostError(Exception):
    pass


def _add(book: Book, bill: Bill, keys: Iterable[str], volume: bool) -> None:
    for key in keys:
        spent = book.periods.setdefault(key, Spent())
        spent.posts += bill.posts
        spent.other += bill.other
        spent.volume += bill.other if volume else 0
        for entity, cost in bill.by_entity.items():
            spent.by_entity[entity] = spent.by_entity.get(entity, 0) + cost
        spent.by_entity = {entity: cost for entity, cost in spent.by_entity.items() if cost}
