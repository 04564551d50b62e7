"""What a price file's dates mean: their order, their zone, and how long each bar lasts."""

import polars as pl

from aggregator.prices.bars import DAILY, MONTHLY, WEEKLY
from aggregator.prices.markets import Market
from tickertone_core.errors import UserError
from tickertone_core.times import (
    DATE_ORDERS,
    DAY,
    HOUR,
    MINUTE,
    DateOrder,
    DateOrderError,
    read_times,
    settle_date_order,
    to_utc,
)

_OFFSET = r"\d:\d\d(?:[.,]\d+)?\s*(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?$"
_MANY_ROWS = 20


def order_of_dates(texts: pl.Series, name: str) -> DateOrder | None:
    """When no date tells, the calendar may: only one reading is a run of trading days or months."""
    try:
        return settle_date_order([texts], name)
    except DateOrderError:
        readings = {order: read_times(texts, order)["ms"] for order in DATE_ORDERS}
        fitting = [order for order, ms in readings.items() if _is_a_series(ms)]
        if len(fitting) != 1 or len({ms.null_count() for ms in readings.values()}) > 1:
            raise
        return fitting[0]


def _is_a_series(ms: pl.Series) -> bool:
    days = (ms.drop_nulls() // DAY).unique().sort()
    gaps, dates = days.diff().drop_nulls(), days.cast(pl.Date)
    if len(days) < 2:
        return False
    is_daily = (gaps <= 7).all() and (dates.dt.weekday() <= 5).all()
    return bool(is_daily or ((gaps <= 31).all() and (dates.dt.day() == 1).all()))


def written_offsets(texts: pl.Series) -> pl.Series:
    """The `-05:00` at the end of each time, in milliseconds."""
    sign, hours, minutes = texts.str.extract_groups(_OFFSET).struct.unnest().get_columns()
    size = hours.cast(pl.Int64) * HOUR + minutes.cast(pl.Int64).fill_null(0) * MINUTE
    return size * (1 - 2 * (sign == "-").cast(pl.Int64))


def place_bars(times: pl.DataFrame, market: Market, minutes: int | None) -> pl.DataFrame:
    """`minutes` and `at`, from `SPELT_TIMES` and `offset`. Without `minutes`, spacing tells."""
    ms, zoned = pl.col("ms"), pl.col("zoned")
    written = ms + pl.col("offset").fill_null(0)
    times = times.with_columns(
        moment=pl.when(zoned).then(ms).otherwise(to_utc(ms, market.timezone).dt.epoch("ms")),
        is_date=written % DAY == 0,
    ).with_columns(
        date=pl.when(~zoned | pl.col("is_date"))
        .then(written // DAY * DAY)
        .otherwise(market.date_of(pl.col("moment")))
    )
    minutes = minutes or _length_of_bars(times)
    at = pl.col("moment") if minutes < DAILY else _closing_date(pl.col("date"), minutes)
    return times.select(minutes=pl.lit(minutes, pl.Int64), at=at)


def _length_of_bars(times: pl.DataFrame) -> int:
    times = times.unique("moment").sort("moment")
    steps = times["moment"].diff().filter(times["date"].diff() == 0)
    # A quote added after the day's bar makes one such step, and does not make a file hourly.
    if len(steps) * _MANY_ROWS > len(times):
        return max(1, int(steps.mode().sort()[0]) // MINUTE)
    clock = (times["moment"] - times["date"]).sort()
    is_same_clock = len(times) > 1 and clock[-1] - clock[0] <= HOUR
    if not (times["is_date"].all() or is_same_clock or len(times) >= _MANY_ROWS):
        return 60
    gaps = (times["date"].unique().sort().diff().drop_nulls() // DAY).sort()
    if len(gaps) < 2:
        return DAILY
    if gaps[len(gaps) // 4] > 33:
        raise UserError(
            "The bars are over a month apart, so it is not clear when each closed. "
            "Export monthly or shorter ones, or add --interval 1d if these are single days."
        )
    if gaps[len(gaps) // 4] >= 28:
        return MONTHLY
    return WEEKLY if 6 <= gaps[len(gaps) // 4] <= 7 and gaps[len(gaps) // 2] == 7 else DAILY


def _closing_date(midnight: pl.Expr, minutes: int) -> pl.Expr:
    """Most sites label a week or a month by its first day, but its close is that of the last."""
    if minutes == DAILY:
        return midnight
    label = (midnight // DAY).cast(pl.Date)
    if minutes == WEEKLY:
        return midnight + (12 - label.dt.weekday().cast(pl.Int64)) % 7 * DAY
    last_weekday = label.dt.month_end().dt.add_business_days(0, roll="backward")
    return pl.max_horizontal(label, last_weekday).cast(pl.Int64) * DAY
