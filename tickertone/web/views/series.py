"""One entity over time: counts, a measure, the price, topics, and the link with returns."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from aggregator.alerts.alert import local_time
from aggregator.analysis.correlation import correlate
from aggregator.analysis.support import support_lines
from aggregator.buckets import WITH_SENTIMENT
from aggregator.details import read_topics
from aggregator.prices import known_closes, price_status
from aggregator.reasons import NO_TOPIC
from tickertone.web.selection import ParameterError, Payload, Selection, describe
from tickertone_core.schemas import COLUMNS, LEXICON_MEASURES

Measure = Literal[
    "net",
    "mean_score",
    "net_words",
    "positive_share",
    "weighted_net_words",
    "weighted_positive_share",
]
THIN_BELOW = 5
WALL_TIME = pl.col("local").dt.strftime("%Y-%m-%dT%H:%M")

_POSTS = pl.sum_horizontal(WITH_SENTIMENT)


def _measures(counts: pl.DataFrame) -> list[str]:
    return ["net", "mean_score", *(name for name in LEXICON_MEASURES if name in counts.columns)]


def _value(counts: pl.DataFrame, measure: Measure) -> pl.Expr:
    if measure not in _measures(counts):
        raise ParameterError("measure", f"only the lexicon scorer gives {measure}.")
    net = (pl.col("positive") - pl.col("negative")) / _POSTS
    return pl.when(_POSTS > 0).then(net if measure == "net" else pl.col(measure))


def series(chosen: Selection, by: Literal["day", "hour"], measure: Measure) -> Payload:
    counts = chosen.counts(by, closes=True)
    buckets = counts.select(
        *WITH_SENTIMENT,
        "close",
        "coverage",
        start=WALL_TIME,
        set_aside=pl.col("noise") + pl.col("own") + pl.col("reposts"),
        value=_value(counts, measure).round(4),
        thin=_POSTS.is_between(1, THIN_BELOW - 1),
    )
    # Thin buckets make the deepest lows, and those mean nothing, unless most buckets are thin.
    solid = buckets.select(pl.when(~pl.col("thin")).then("value")).to_series()
    trend = solid if 2 * solid.count() >= buckets["value"].count() else buckets["value"]
    return chosen.heading() | {
        "entity": describe(chosen.entity),
        "by": by,
        "measure": measure,
        "measures": _measures(counts),
        "thin_below": THIN_BELOW,
        "totals": counts.select(pl.col(COLUMNS).sum()).row(0, named=True),
        "buckets": buckets.to_dict(as_series=False),
        "has_prices": buckets["close"].count() > 0,
        "price": _price(chosen),
        "support": {
            "close": [asdict(line) for line in support_lines(buckets["close"].to_numpy())],
            "value": [asdict(line) for line in support_lines(trend.to_numpy())],
        },
        "model_changes": _model_changes(counts),
        "gaps": gaps(chosen),
    }


def _price(chosen: Selection) -> Payload | None:
    """Prices that stop after the range does are not stale for it."""
    price = price_status(chosen.store, chosen.entity)
    if price and price["end"] and price["end"][:10] >= str(chosen.last):
        price["stale"] = False
    return price


def _model_changes(counts: pl.DataFrame) -> list[Payload]:
    """The buckets that a model feeds when it did not feed the one before."""
    models = pl.col("models")
    new = models.list.set_difference(models.shift().fill_null(models.list.head(1)))
    fed = counts.select("local", "models").filter(models.list.len() > 0)
    changes = fed.with_columns(models=new).filter(models.list.len() > 0)
    return changes.select("models", start=WALL_TIME).to_dicts()


def gaps(chosen: Selection) -> list[Payload]:
    found = []
    for gap in chosen.store.coverage.gaps():
        if gap.entity == chosen.entity.id:
            zone = chosen.entity.timezone
            start, end = (local_time(time.timestamp(), zone) for time in (gap.start, gap.end))
            if start.date() <= chosen.last and end.date() >= chosen.first:
                found.append(asdict(gap) | {"start": start.isoformat(), "end": end.isoformat()})
    return found


def topic_rows(chosen: Selection) -> pl.DataFrame:
    return read_topics(chosen.store, chosen.ids, chosen.first, chosen.last, chosen.scorer)


def topics(chosen: Selection) -> Payload:
    days = chosen.counts("day").select("day", "negative")
    found = []
    for (name,), rows in topic_rows(chosen).group_by("topic"):
        joined = days.join(rows, on="day", how="left", maintain_order="left")
        daily = joined.select(pl.when(pl.col("negative") >= 0).then(pl.col("count").fill_null(0)))
        found.append(
            {"name": name, "total": rows["count"].sum(), "daily": daily["count"].to_list()}
        )
    found.sort(key=lambda topic: (topic["name"] == NO_TOPIC, -topic["total"], topic["name"]))
    return chosen.heading() | {"days": days["day"].to_list(), "topics": found}


def correlation(chosen: Selection, measure: Measure) -> Payload:
    sessions = chosen.counts("session", closes=True)
    read = pl.col("coverage").fill_null(1) >= 0.95
    # A close that is only carried forward from an earlier session would fake a return of zero.
    known_at = known_closes(chosen.store, chosen.entity)["end"]
    before, by_close = (
        known_at.search_sorted(sessions[edge], "right") for edge in ("start", "end")
    )
    fresh = pl.lit(by_close > before) & (pl.col("end") <= datetime.now(UTC))
    pairs = sessions.select(
        sentiment=pl.when(read).then(_value(sessions, measure)),
        returns=pl.when(fresh).then(pl.col("close").log()).diff(),
    )
    result = correlate(pairs["sentiment"].to_numpy(), pairs["returns"].to_numpy())
    return chosen.heading() | {"measure": measure} | asdict(result)
