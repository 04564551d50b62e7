"""The JSON API."""

import hashlib
import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import msgspec
import polars as pl
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BeforeValidator, Field

from aggregator.analysis.scorers import leading_scorer
from aggregator.calendar import EARLIEST, LATEST
from aggregator.counts import for_output, read_counts
from aggregator.store import Store
from scorer.registry import counts_name
from tickertone.output import to_csv
from tickertone.web.selection import (
    Selection,
    blaming,
    check_order,
    choose_entities,
    describe,
    select,
    today,
)
from tickertone.web.views import alerts, day, overview, series
from tickertone.web.watcher import Watcher
from tickertone_core.settings import Settings


@dataclass(frozen=True)
class Site:
    store: Store
    settings: Settings
    watcher: Watcher

    def select(self, ids: list[str] | None, query: "RangeQuery") -> Selection:
        days = None if query.span == "all" else int(query.span)
        scorer = query.scorer or leading_scorer(self.store, self.settings.scorer)
        return select(self.store, ids, scorer, query.first, query.last, days)


def _spelt_as_a_day(text: object) -> object:
    """Pydantic alone would read `2020` as seconds since 1970."""
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", str(text)):
        raise ValueError("write a day as 2020-01-31")
    return text


Day = Annotated[date, Field(ge=EARLIEST, le=LATEST), BeforeValidator(_spelt_as_a_day)]
First = Annotated[Day | None, Query(alias="from", description="First day, as 2020-01-31.")]
Last = Annotated[Day | None, Query(alias="to", description="Last day, included.")]
Scorer = Annotated[str | None, Query(description="The store's only one, or else the default.")]
OneEntity = Annotated[str, Query(description="An id from the watchlist.")]
Entities = Annotated[list[str] | None, Query(description="An id. Repeatable; all if left out.")]
Format = Annotated[Literal["json", "csv"], Query()]
Measure = Annotated[series.Measure, Query(description="The last four need the lexicon scorer.")]


@dataclass
class RangeQuery:
    first: First = None
    last: Last = None
    span: Annotated[
        str,
        Query(
            pattern=r"^(all|[1-9][0-9]{0,3})$",
            description="With no first day: how many days, or all.",
        ),
    ] = "all"
    scorer: Scorer = None


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]
Range = Annotated[RangeQuery, Depends()]
router = APIRouter(prefix="/api")


def _json(payload: Any) -> Response:
    return Response(msgspec.json.encode(payload), media_type="application/json")


def _csv(frame: pl.DataFrame, name: str) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="tickertone-{name}.csv"'}
    return Response(to_csv(frame), media_type="text/csv", headers=disposition)


@router.get("/counts")
def get_counts(
    site: Here,
    entity: Entities = None,
    by: Literal["day", "hour", "session"] = "day",
    first: First = None,
    last: Last = None,
    scorer: Scorer = None,
    format: Format = "json",
) -> Response:
    """The same rows as `tickertone counts`. With no range, all history."""
    check_order(first, last)
    ids = [each.id for each in choose_entities(site.store, entity)]
    with blaming("scorer", 404):
        name = scorer or site.settings.scorer
        scorer = site.store.choose_scorer(name and counts_name(name))
    with blaming("from, to"):
        rows = for_output(read_counts(site.store, ids, by, first, last, scorer))
    if format == "csv":
        return _csv(rows, f"counts-by-{by}")
    return Response(rows.write_json(), media_type="application/json")


@router.get("/overview")
def get_overview(site: Here, query: Range, entity: Entities = None) -> Response:
    """Each entity's last day against its usual level, its share of voice and its daily counts."""
    return _json(overview.overview(site.select(entity, query)))


@router.get("/series")
def get_series(
    site: Here,
    entity: OneEntity,
    query: Range,
    by: Literal["day", "hour"] = "day",
    measure: Measure = "net",
) -> Response:
    """Buckets as columns, in local time, with support lines, gaps and changes of model."""
    return _json(series.series(site.select([entity], query), by, measure))


@router.get("/topics")
def get_topics(site: Here, entity: OneEntity, query: Range, format: Format = "json") -> Response:
    """Complaints on each topic, by day."""
    chosen = site.select([entity], query)
    if format == "csv":
        return _csv(series.topic_rows(chosen), "topics")
    return _json(series.topics(chosen))


@router.get("/day")
def get_day(
    site: Here,
    entity: OneEntity,
    when: Annotated[Day | None, Query(alias="day", description="The latest if left out.")] = None,
    scorer: Scorer = None,
    format: Format = "json",
) -> Response:
    """A day's topics, rising terms, distinct authors and posts. The CSV holds the posts."""
    chosen = site.select([entity], RangeQuery(last=when, span="1", scorer=scorer))
    if format == "csv":
        posts = day.shown_posts(chosen, day.examples(chosen), site.settings.page_text)
        return _csv(posts.with_columns(pl.col("topics").list.join("; ")), f"posts-{chosen.last}")
    return _json(day.day(chosen, site.settings.page_text))


@router.get("/correlation")
def get_correlation(
    site: Here, entity: OneEntity, query: Range, measure: Measure = "net"
) -> Response:
    """Sentiment against returns, from five trading days before to five after."""
    return _json(series.correlation(site.select([entity], query), measure))


@router.get("/alerts")
def get_alerts(
    site: Here,
    query: Range,
    entity: Entities = None,
    only_open: Annotated[bool, Query(alias="open", description="Only those open now.")] = False,
    limit: Annotated[int, Query(ge=1, description="The most to list in JSON.")] = 1000,
    format: Format = "json",
) -> Response:
    """Episodes: surges, silent sources and spend caps. Open ones first, then the newest."""
    chosen = site.select(entity, query)
    if query.last is None and alerts.sources(site.store):
        # A source's trouble comes after the last day with counts.
        chosen = replace(
            chosen, last=max([chosen.last, datetime.now(UTC).date(), *map(today, chosen.entities)])
        )
    if format == "json":
        return _json(
            alerts.alerts(chosen, only_open, limit)
            | {"scanning": not site.watcher.caught_up.is_set()}
        )
    columns = dict.fromkeys(("id", "kind", "entity", "start", "end", "title", "detail"), pl.String)
    return _csv(pl.DataFrame(alerts.alerts(chosen, only_open)["alerts"], columns), "alerts")


@router.get("/status")
def get_status(site: Here, scorer: Scorer = None) -> Response:
    """The watchlist, the scorers, the days with counts and the live sources."""
    store, chosen = site.store, site.select(None, RangeQuery(scorer=scorer))
    scorers = store.scorers()
    return _json(
        {
            "demo": store.is_demo,
            "entities": [describe(entity) for entity in chosen.entities],
            "scorers": list(scorers),
            "scorer": chosen.scorer if scorers else None,
            "first_day": chosen.first if scorers else None,
            "last_day": chosen.last if scorers else None,
            "sources": alerts.sources(store),
            "open_alerts": alerts.alerts(chosen, only_open=True, limit=0)["total"],
        }
    )


@router.get("/revision")
def get_revision(site: Here) -> Response:
    """A string that changes when the counts or the alerts do. Cheap enough to poll."""
    parts = site.store.revision(), site.watcher.revision
    return _json({"revision": hashlib.sha256(repr(parts).encode()).hexdigest()[:16]})
