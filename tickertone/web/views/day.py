"""Why a day looks as it does: topics, rising terms, authors and posts."""

from datetime import timedelta

import polars as pl

from aggregator.alerts.alert import post_url
from aggregator.analysis.terms import rising_terms
from aggregator.analysis.usual import USUAL_DAYS
from aggregator.details import distinct_authors, read_examples
from aggregator.reasons import NO_TOPIC
from tickertone.web.selection import Payload, Selection, describe
from tickertone.web.views.overview import day_figures
from tickertone.web.views.series import WALL_TIME, topic_rows

_EARLIER_DAYS = timedelta(14)
_EXTREMES = 5


def shown_posts(chosen: Selection, posts: pl.DataFrame, with_text: bool) -> pl.DataFrame:
    """Posts as they may be shown. A demo's posts exist nowhere, so they have no links."""
    demo = chosen.store.is_demo
    time = pl.col("created_at").dt.convert_time_zone(chosen.entity.timezone)
    return posts.select(
        "id",
        time.dt.strftime("%Y-%m-%dT%H:%M:%S%:z"),
        pl.col("column").cast(pl.String),
        "score",
        pl.when(with_text).then(pl.col("author", "text")),
        "topics",
        url=pl.Series([None if demo else post_url(each) for each in posts["id"]], dtype=pl.String),
    )


def extremes(posts: pl.DataFrame, column: str, count: int = _EXTREMES) -> pl.DataFrame:
    side = posts.filter(pl.col("column") == column)
    return side.sort("score", "id", descending=[column == "positive", False]).head(count)


def examples(chosen: Selection) -> pl.DataFrame:
    return read_examples(chosen.store, chosen.entity.id, chosen.first, chosen.last, chosen.scorer)


def day(chosen: Selection, with_text: bool) -> Payload:
    store, entity, when = chosen.store, chosen.entity, chosen.last
    posts = read_examples(store, entity.id, when - _EARLIER_DAYS, when, chosen.scorer)
    earlier = posts.filter("sampled", pl.col("day") < when)
    posts = posts.filter(pl.col("day") == when)
    complaints = posts.filter("sampled").sort("created_at", "id", descending=True)
    names = [entity.title, *entity.aliases, *entity.handles]
    daily = chosen.counts("day", when - timedelta(USUAL_DAYS + 1))
    hours = chosen.counts("hour").select("positive", "negative", start=WALL_TIME)
    topics = topic_rows(chosen).sort(pl.col("topic") == NO_TOPIC, -pl.col("count"), "topic")
    return day_figures(chosen, daily)[entity.id] | {
        "entity": describe(entity),
        "scorer": chosen.scorer,
        "authors": distinct_authors(store, entity.id, when, chosen.scorer),
        "hours": hours.to_dict(as_series=False),
        "topics": topics.select("topic", "count").to_dicts(),
        "rising_terms": rising_terms(complaints["text"], earlier["text"], names).to_dicts(),
        "text_shown": with_text,
        "most_negative": shown_posts(chosen, extremes(posts, "negative"), with_text).to_dicts(),
        "most_positive": shown_posts(chosen, extremes(posts, "positive"), with_text).to_dicts(),
        "complaints": shown_posts(chosen, complaints, with_text).to_dicts(),
    }
