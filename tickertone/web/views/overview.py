"""Every entity side by side."""

from datetime import UTC, date, datetime, timedelta

import polars as pl

from aggregator.analysis.usual import USUAL_DAYS, share_of_day_so_far, usual_levels
from aggregator.buckets import WITH_SENTIMENT
from tickertone.web.selection import Payload, Selection, describe, today
from tickertone_core.schemas import COLUMNS

_NO_USUAL = {"positive": None, "negative": None}


def day_figures(chosen: Selection, daily: pl.DataFrame) -> dict[str, Payload]:
    """Each entity's counts on the last day, and its usual ones by the same time of day."""
    figures: dict[str, Payload] = {}
    # Where the last day has not begun yet, the entity's own today stands in.
    groups: dict[tuple[date, bool], list[str]] = {}
    for entity in chosen.entities:
        now = today(entity)
        day = now if chosen.last == now + timedelta(1) else chosen.last
        groups.setdefault((day, day == now), []).append(entity.id)
    for (day, unfinished), ids in groups.items():
        recent = daily.filter(pl.col("entity").is_in(ids))
        usual = usual_levels(recent, day)
        if unfinished:
            hourly = chosen.counts("hour", day - timedelta(7), day - timedelta(1))
            usual = usual.join(share_of_day_so_far(hourly, datetime.now(UTC)), on="entity").select(
                "entity", pl.col("positive", "negative") * pl.col("share")
            )
        levels = usual.rows_by_key("entity", named=True, unique=True)
        rows = recent.filter(pl.col("day") == day).rows_by_key("entity", named=True, unique=True)
        for each in ids:
            row = rows.get(each, dict.fromkeys(COLUMNS, 0))
            figures[each] = {
                "day": day,
                "counts": {column: row[column] for column in COLUMNS},
                "coverage": row.get("coverage"),
                "usual": levels.get(each, _NO_USUAL),
            }
    return figures


def overview(chosen: Selection) -> Payload:
    heading = chosen.heading() | {
        "day": chosen.last,
        "is_today": any(today(entity) == chosen.last for entity in chosen.entities),
        "days": chosen.days,
    }
    if not chosen.entities:
        return heading | {"entities": []}
    daily = chosen.counts("day", min(chosen.first, chosen.last - timedelta(USUAL_DAYS + 1)))
    figures = day_figures(chosen, daily)
    voices = {each: sum(f["counts"][c] or 0 for c in WITH_SENTIMENT) for each, f in figures.items()}
    all_voices = sum(voices.values())
    in_range = daily.filter(pl.col("day") >= chosen.first).group_by("entity")
    totals = in_range.agg(pl.col(COLUMNS).sum()).rows_by_key("entity", named=True, unique=True)
    series = in_range.agg("positive", "negative").rows_by_key("entity", named=True, unique=True)
    entities = [
        describe(entity)
        | figures[entity.id]
        | {
            "share_of_voice": voices[entity.id] / all_voices if all_voices else None,
            "totals": totals.get(entity.id, dict.fromkeys(COLUMNS, 0)),
            "daily": series.get(entity.id, {"positive": [], "negative": []}),
        }
        for entity in chosen.entities
    ]
    return heading | {"entities": entities}
