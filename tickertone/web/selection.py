"""Turns a request's choices into entities, a scorer and days."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from aggregator.analysis.clock import with_local_time
from aggregator.analysis.scorers import leading_scorer
from aggregator.counts import BUCKETS_A_DAY, day_range, read_counts
from aggregator.store import Store
from scorer.registry import counts_name
from tickertone_core.errors import UnavailableError, UserError
from tickertone_core.watchlist import Entity

Payload = dict[str, Any]
MAX_BUCKETS = 1_000_000


class ParameterError(UserError):
    def __init__(self, parameter: str, problem: str, status: int = 422):
        super().__init__(f"{parameter}: {problem}")
        self.status = status


@contextmanager
def blaming(parameter: str, status: int = 422) -> Iterator[None]:
    try:
        yield
    except (UnavailableError, ParameterError):
        raise
    except UserError as error:
        raise ParameterError(parameter, str(error), status) from None


def today(entity: Entity) -> date:
    return datetime.now(ZoneInfo(entity.timezone)).date()


def describe(entity: Entity) -> Payload:
    terms = [f"@{handle}" for handle in entity.handles] + [f"${tag}" for tag in entity.cashtags]
    return {"id": entity.id, "title": entity.title, "timezone": entity.timezone, "terms": terms}


def choose_scorer(store: Store, name: str | None) -> str:
    with blaming("scorer", 404):
        return store.choose_scorer(counts_name(name)) if name else leading_scorer(store, None)


def choose_entities(store: Store, ids: list[str] | None) -> list[Entity]:
    with blaming("entity", 404):
        return [store.entity(each) for each in dict.fromkeys(ids)] if ids else store.watchlist()


def check_order(first: date | None, last: date | None) -> None:
    if first and last and first > last:
        raise ParameterError("from", f"{first} is after `to`, {last}. Swap the two.")


@dataclass(frozen=True)
class Selection:
    store: Store
    entities: list[Entity]
    scorer: str
    first: date
    last: date

    @property
    def ids(self) -> list[str]:
        return [entity.id for entity in self.entities]

    @property
    def entity(self) -> Entity:
        return self.entities[0]

    @property
    def days(self) -> list[date]:
        return [self.first + timedelta(n) for n in range((self.last - self.first).days + 1)]

    def counts(
        self, by: str, first: date | None = None, last: date | None = None, closes: bool = False
    ) -> pl.DataFrame:
        first, last = first or self.first, last or self.last
        if ((last - first).days + 1) * len(self.entities) * BUCKETS_A_DAY[by] > MAX_BUCKETS:
            problem = f"a view holds at most {MAX_BUCKETS:,} buckets. Choose a shorter range."
            raise ParameterError("from", problem)
        # The whole watchlist is one read, and ids are one each.
        ids = self.ids if len(self.entities) < 10 else None
        rows = read_counts(self.store, ids, by, first, last, self.scorer, closes=closes)
        return with_local_time(rows.filter(pl.col("entity").is_in(self.ids)))

    def heading(self) -> Payload:
        return {"from": self.first, "to": self.last, "scorer": self.scorer}


def select(
    store: Store,
    ids: list[str] | None = None,
    scorer: str | None = None,
    first: date | None = None,
    last: date | None = None,
    days: int | None = None,
) -> Selection:
    """With no `last`, the range ends on the latest day with counts. With no `first`, it is `days`
    long, or starts where the counts do."""
    check_order(first, last)
    entities, scorer = choose_entities(store, ids), choose_scorer(store, scorer)
    now = max(map(today, entities), default=date.today())
    if first and last:
        return Selection(store, entities, scorer, first, last)
    known = day_range(store, ids, scorer)
    earliest, latest = known or (now, now)
    if last is None:
        # One post with a mistyped year must not move "today" into the future.
        last = max(min(latest, now) if earliest <= now else latest, first or date.min)
    if first is None:
        first = min(max(earliest, last - timedelta(days - 1)) if days else earliest, last)
    return Selection(store, entities, scorer, first, last)
