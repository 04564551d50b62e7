"""Where buckets start and end in a time zone."""

from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import polars as pl

from tickertone_core.schemas import Time

EARLIEST, LATEST = date(1970, 1, 3), date(2101, 1, 1)


def local_day(moment: datetime | float, zone: str) -> date:
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(ZoneInfo(zone)).date()


@lru_cache(8)
def clock_buckets(zone: str, by: str, first: date, last: date) -> pl.DataFrame:
    """The `day`, `start` and `end` of every day, hour or quarter from `first` to `last`.

    Walking UTC by quarter hours needs no special case for clock changes or odd offsets.
    """
    start, margin = pl.col("start"), timedelta(2)
    local = start.dt.convert_time_zone(zone).dt.replace_time_zone(None)
    new_day = pl.col("day") != pl.col("day").shift()
    begins = {"day": new_day, "hour": new_day | (pl.col("minute") == 0), "quarter": pl.lit(True)}
    quarters = pl.datetime_range(first - margin, last + margin, "15m", time_unit="ms")
    return (
        pl.select(start=quarters.cast(Time))
        .with_columns(local=local)
        .select(start, day=pl.col("local").dt.date(), minute=pl.col("local").dt.minute())
        .filter(begins[by])
        .select("day", start, end=start.shift(-1))
        .filter(pl.col("day").is_between(first, last))
    )
