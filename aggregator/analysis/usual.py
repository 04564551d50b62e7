"""What a day's counts would ordinarily be."""

from datetime import date, datetime

import polars as pl

USUAL_DAYS = 28
_FEWEST_DAYS = 3
_SIDES = ("positive", "negative")


def usual_levels(daily: pl.DataFrame, day: date) -> pl.DataFrame:
    """For each entity, the median of the same weekday in the four weeks before `day`.

    `daily` has a local `day` column. With fewer than two such days, every earlier day stands in.
    Days that were not read in full, or that precede the first post, are left out.
    """
    age = (pl.lit(day) - pl.col("day")).dt.total_days()
    started = pl.sum_horizontal(*_SIDES, "neutral").cum_sum().over("entity") > 0
    read = pl.col("negative").is_not_null() & (pl.col("coverage").fill_null(1) >= 0.95)
    same_weekday = age % 7 == 0
    return (
        daily.filter(started, read, age.is_between(1, USUAL_DAYS))
        .filter(pl.len().over("entity") >= _FEWEST_DAYS)
        .filter(same_weekday | (same_weekday.sum().over("entity") < 2))
        .group_by("entity")
        .agg(pl.col(*_SIDES).median())
    )


def share_of_day_so_far(hourly: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """The `share` of each entity's posts in `hourly` that came by this time of day."""
    day_ms, hour_ms = 86_400_000, 3_600_000
    clock = (pl.col("local") - pl.col("local").dt.truncate("1d")).dt.total_milliseconds()
    offset = (pl.col("local") - pl.col("start").dt.replace_time_zone(None)).last().over("entity")
    clock_now = (offset.dt.total_milliseconds() + now.timestamp() * 1000) % day_ms
    passed = ((clock_now - clock) / hour_ms).clip(0, 1)
    # A trace of a post in every hour lets a silent week fall back on the clock.
    posts = pl.sum_horizontal(*_SIDES) + 0.01
    return (
        hourly.with_columns(posts=posts, passed=passed)
        .group_by("entity")
        .agg(share=pl.col("posts").dot("passed") / pl.col("posts").sum())
    )
