"""Keeps each entity's list of surges in step with its counts, live or replayed."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

import msgspec
import polars as pl

from aggregator.alerts.alert import Alert, local_time
from aggregator.alerts.baseline import HISTORY_DAYS
from aggregator.alerts.surges import Quarters, Surge, find_surges
from aggregator.analysis.clock import with_local_time
from aggregator.counts import day_range, read_counts
from aggregator.details import read_examples
from aggregator.reasons import NO_TOPIC
from aggregator.store import Store
from tickertone_core.schemas import COLUMNS
from tickertone_core.watchlist import Entity

_UNSETTLED_DAYS = timedelta(2)
_EXAMPLES = 3
_FEWEST_FOR_TOPICS = 5


class Ledger(msgspec.Struct):
    """An entity's surges, and digests of the daily counts in which they were found."""

    alerts: list[Alert] = []
    settled_until: date = date.min
    settled_digest: str = ""
    digest: str = ""


def surge_alerts(store: Store, scorer: str, ids: list[str]) -> list[Alert]:
    if scorer not in store.scorers():
        return []
    ledgers = store.documents(f"surges:{scorer}").many(ids).values()
    return msgspec.convert([alert for each in ledgers for alert in each["alerts"]], list[Alert])


def update_surges(store: Store, entity: Entity, scorer: str, min_posts: int) -> None:
    """Look again at the last few days, or at all of them if an older count has changed."""
    ledgers = store.documents(f"surges:{scorer}")
    ledger = msgspec.convert(ledgers.get(entity.id) or {}, Ledger)
    days = day_range(store, [entity.id], scorer)
    if days is None:
        if ledger.digest:
            ledgers.put({entity.id: None})
        return
    volume: dict[str, int] = store.documents("volume").get(entity.id) or {}
    first, last = days
    last = max([last, *(local_time(int(hour), entity.timezone).date() for hour in volume)])
    daily = with_local_time(
        read_counts(store, [entity.id], "day", first, last, scorer, closes=False)
    )
    digest = _digest(daily, date.max, min_posts, volume)
    if digest == ledger.digest:
        return
    since = first
    if _digest(daily, ledger.settled_until, min_posts) == ledger.settled_digest:
        since = max(first, _before_any_episode(ledger, entity.timezone))
    found = list(_search(store, entity, scorer, min_posts, volume, first, since, last))
    settled = min(last, datetime.now(UTC).date()) - _UNSETTLED_DAYS

    def merge(stored: object) -> object:
        old = msgspec.convert(stored or {}, Ledger).alerts
        kept = [a for a in old if first <= local_time(a.flagged_at, entity.timezone).date() < since]
        alerts = kept + _with_earlier_ids(found, old[len(kept) :] if since > first else old)
        merged = Ledger(alerts, settled, _digest(daily, settled, min_posts), digest)
        return msgspec.to_builtins(merged)

    ledgers.update(entity.id, merge)


def _digest(daily: pl.DataFrame, until: date, *also: object) -> str:
    rows = daily.filter(pl.col("day") < until).select("day", *COLUMNS).write_csv()
    return hashlib.sha256(f"{rows}{also}".encode()).hexdigest()[:16]


def _before_any_episode(ledger: Ledger, timezone: str) -> date:
    """The last settled day that no episode runs into, so that none is found in two halves."""
    since = ledger.settled_until
    for alert in reversed(ledger.alerts):
        if local_time((alert.end or 0) + 4 * 3600, timezone).date() >= since:
            since = min(since, local_time(alert.start, timezone).date())
    return since


def _with_earlier_ids(found: list[Alert], old: list[Alert]) -> list[Alert]:
    """Late posts can move an episode's start, but it must not be announced as a new one."""
    unclaimed = list(old)
    alerts = []
    for alert in found:
        same = (a for a in unclaimed if a.start <= (alert.end or 0) and alert.start <= (a.end or 0))
        if earlier := next(same, None):
            unclaimed.remove(earlier)
        alerts.append(msgspec.structs.replace(alert, id=(earlier or alert).id))
    return alerts


def _search(
    store: Store,
    entity: Entity,
    scorer: str,
    min_posts: int,
    volume: dict[str, int],
    first: date,
    since: date,
    last: date,
) -> Iterator[Alert]:
    # The day before `since` is judged too, for the windows that span midnight.
    origin = max(first, since - timedelta(HISTORY_DAYS + 1))
    rows = with_local_time(
        read_counts(store, [entity.id], "quarter", origin, last, scorer, closes=False)
    )
    quarters = _as_quarters(rows, volume, from_first_post=origin == first)
    for surge in find_surges(quarters, min_posts, max((since - origin).days - 1, 0)):
        if rows["day"][surge.flagged] >= since:
            yield _describe(store, entity, scorer, rows, surge)


def _as_quarters(rows: pl.DataFrame, volume: dict[str, int], from_first_post: bool) -> Quarters:
    mentions = pl.sum_horizontal(COLUMNS)
    whole = pl.col("negative").is_not_null() & (pl.col("coverage").fill_null(1) >= 0.95)
    if from_first_post:
        whole &= mentions.cum_sum() > 0
    # At the spend cap, a source still reports how many posts each hour had.
    utc_hour = pl.col("start").dt.truncate("1h").dt.epoch("s")
    finished_hours = sorted(map(int, volume))[:-1]
    unread = utc_hour.replace_strict(
        {int(hour): posts / 4 for hour, posts in volume.items()}, default=0, return_dtype=pl.Float64
    )
    series = rows.select(
        day=(pl.col("day") - pl.col("day").first()).dt.total_days(),
        hour=pl.col("local").dt.hour().cast(pl.Int64),
        whole=whole,
        volume_known=whole | utc_hour.is_in(finished_hours),
        negative=pl.col("negative").fill_null(0).cast(pl.Float64),
        volume=pl.when(whole).then(mentions).otherwise(pl.max_horizontal(mentions, unread)),
    )
    day, hour, read, known, negative, all_posts = (column.to_numpy() for column in series)
    return Quarters(
        day, hour, {"negative": read, "volume": known}, {"negative": negative, "volume": all_posts}
    )


def _describe(store: Store, entity: Entity, scorer: str, rows: pl.DataFrame, surge: Surge) -> Alert:
    start, end = rows["start"][surge.first], rows["end"][surge.last]
    days = rows["day"][surge.first], rows["day"][surge.last]
    posts = read_examples(store, entity.id, *days, scorer).filter(
        pl.col("created_at").is_between(start, end, "left")
    )
    complaints = posts.filter("sampled")
    topics = complaints["topics"].explode().drop_nulls().rename("topic").value_counts()
    top = (
        topics.filter(pl.col("topic") != NO_TOPIC)
        .sort("count", "topic", descending=[True, False])
        .head(3 if len(complaints) >= _FEWEST_FOR_TOPICS else 0)
    )
    what = "negative posts" if surge.kind == "negative" else "mentions"
    usual = f"about {surge.usual:,.0f}" if surge.usual >= 1.5 else "at most one"
    detail = f"{surge.count:,} {what}, against {usual} at that time in a usual week."
    noise = int(rows["noise"][surge.first : surge.last + 1].sum())
    if surge.kind == "volume" and 2 * noise > surge.count:
        detail += " Most are noise, such as a giveaway."
    if surge.kind == "volume" and len(top):
        negative = int(rows["negative"][surge.first : surge.last + 1].sum())
        detail += f" The topics are those of its {negative:,} complaints."
    return Alert(
        id=f"surge:{entity.id}:{start.timestamp():.0f}",
        kind=surge.kind,
        subject=entity.id,
        start=start.timestamp(),
        flagged_at=rows["start"][surge.flagged].timestamp(),
        end=end.timestamp(),
        detail=detail,
        topics={topic: round(count / len(complaints), 2) for topic, count in top.iter_rows()},
        is_live=rows["coverage"][surge.flagged] is not None,
        examples=posts.sort("score", "id")["id"].head(_EXAMPLES).to_list(),
    )
