"""Dates and times, however they are spelt."""

from collections.abc import Iterable
from typing import Literal

import polars as pl

from tickertone_core.errors import UserError
from tickertone_core.schemas import Time

DateOrder = Literal["day-first", "month-first"]
DATE_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
EARLIEST, LATEST = 365 * DAY, 47_847 * DAY
"""1971 to 2100, in milliseconds. Anything else is a placeholder or a misreading."""

SPELT_TIMES = pl.Schema(
    {
        # Milliseconds since 1970: in UTC if `zoned`, else as on the writer's clock.
        "ms": pl.Int64(),
        "zoned": pl.Boolean(),
        # A zone is named, but one like CST or IST that stands for several.
        "vague_zone": pl.Boolean(),
    }
)

_ZONE_HOURS = {
    **dict.fromkeys(["", "z", "utc", "gmt", "ut"], 0),
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"bst": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "wat": 1, "sast": 2, "eat": 3},
    **{"jst": 9, "hkt": 8, "sgt": 8, "aest": 10, "aedt": 11},
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_COMMON_FORMATS = {"%+": True, "%a %b %d %H:%M:%S %z %Y": True, "%Y-%m-%d %H:%M:%S": False}
_EXCEL_DAYS_TO_1970 = 25_569

_CLOCK = (
    r"^(?<before>.*?)(?:^|[\st,_-])(?<hour>\d{1,2}):(?<minute>\d\d)"
    r"(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?\s*(?:(?<half>[ap])\.?m\b\.?)?"
    r"(?:\s*(?<zone>[a-z][a-z /_]*?)?\s*(?:(?<sign>[+-])(?<zh>\d{1,2}):?(?<zm>\d\d)?)?"
    r"(?:\s*[(\[].*[)\]])?(?<after>\s+\d{4})?$|\s*[·,-]?\s(?<date_after>.*\d)$)"
)
_FILLER = r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(\d)(?:st|nd|rd|th)\b"
_NUMERIC_DATE = r"^\D*?\b(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(?:\d{4}|\d\d)(?:$|[\sT,])"
_YEAR = r"(?<y>\d{4}|\d\d)"
_DATES = (
    r"^(?<y>\d{4}) (?<m>\d{1,2}|[a-z]{3,9}) (?<d>\d{1,2})$",
    r"^(?<y>\d{4})(?<m>\d\d)(?<d>\d\d)$",
    rf"^(?<d>\d{{1,2}}) ?(?<m>[a-z]{{3,9}}) ?{_YEAR}$",
    rf"^(?<m>[a-z]{{3,9}}) (?<d>\d{{1,2}}) {_YEAR}$",
)
_ORDERED_DATES = {
    "day-first": rf"^(?<d>\d{{1,2}}) (?<m>\d{{1,2}}) {_YEAR}$",
    "month-first": rf"^(?<m>\d{{1,2}}) (?<d>\d{{1,2}}) {_YEAR}$",
}


class DateOrderError(UserError):
    """Only the user can say whether the day or the month comes first."""


def settle_date_order(columns: Iterable[pl.Series], name: str) -> DateOrder | None:
    """The order that the first date such as 13/01/2020 proves; None if no date depends on it."""
    doubtful = None
    for texts in columns:
        parts = texts.str.extract_groups(_NUMERIC_DATE).struct.unnest().cast(pl.Int64, strict=False)
        first, second = parts.get_columns()
        day_first = texts.filter((first > 12) & (second <= 12))
        month_first = texts.filter((second > 12) & (first <= 12))
        if len(day_first) and len(month_first):
            raise DateOrderError(
                f"{name} mixes day-first dates ({day_first[0]!r}) with month-first ones "
                f"({month_first[0]!r}).\nCorrect them, or read one kind only with "
                "--date-order day-first or --date-order month-first."
            )
        if len(day_first) or len(month_first):
            return "day-first" if len(day_first) else "month-first"
        doubtful = doubtful or texts.filter((first != second) & (first <= 12)).first()
    if doubtful:
        raise DateOrderError(
            f"{name}: {doubtful!r} could be day-first or month-first, and no other date tells.\n"
            "Add --date-order day-first or --date-order month-first."
        )
    return None


def join_clock(date: pl.Expr, clock: pl.Expr) -> pl.Expr:
    """One text from a column of dates and one of times, either of which may hold both."""
    # A workbook keeps a time of day as a moment in 1899, and a date as its midnight.
    time_of_day = clock.str.extract(r"^(?:1899-12-3\d )?(\d{1,2}:\d\d.*)")
    day = date.str.strip_suffix(" 00:00:00")
    return (
        pl.when(day.str.contains(":", literal=True))
        .then(date)
        .when(time_of_day.is_not_null())
        .then(day + " " + time_of_day)
        .when(clock.str.contains(r"\d:\d\d|^\d{9}"))
        .then(clock)
        .otherwise(pl.coalesce(date, clock))
    )


def read_common_times(texts: pl.Series) -> pl.DataFrame | None:
    """`SPELT_TIMES` quickly, if nearly all the texts are in one of the APIs' own spellings."""
    for pattern, zoned in _COMMON_FORMATS.items():
        if _strptime(texts.head(3), pattern).null_count() < min(3, len(texts)):
            times = pl.DataFrame({"ms": _strptime(texts, pattern)}).with_columns(
                ms=_in_range(pl.col("ms")), zoned=zoned, vague_zone=False
            )
            return times if times["ms"].null_count() == texts.null_count() else None
    return None


def read_times(texts: pl.Series, order: DateOrder | None = None) -> pl.DataFrame:
    """`SPELT_TIMES`, with a null `ms` for what is no time."""
    if (times := read_common_times(texts)) is not None:
        return times
    text = texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    numbers = _read_numbers(text)
    if numbers["ms"].null_count() == texts.null_count():
        return numbers
    words = _read_words(text, order or "day-first")
    return pl.DataFrame(
        words[name].zip_with(words["ms"].is_not_null(), numbers[name]) for name in SPELT_TIMES
    )


def to_utc(local_ms: pl.Expr, zone: str) -> pl.Expr:
    """A clock time in `zone` as `Time`. An hour that happens twice is taken as the first."""

    def placed(ms: pl.Expr) -> pl.Expr:
        clock = ms.cast(pl.Datetime("ms"))
        return clock.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")

    return pl.coalesce(
        placed(local_ms).dt.epoch("ms"), placed(local_ms - HOUR).dt.epoch("ms") + HOUR
    ).cast(Time)


def _strptime(texts: pl.Series, pattern: str) -> pl.Series:
    parsed = texts.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)
    return parsed.to_physical()


def _in_range(ms: pl.Expr) -> pl.Expr:
    return pl.when(ms.is_between(EARLIEST, LATEST, closed="left")).then(ms)


def _read_numbers(text: pl.Series) -> pl.DataFrame:
    """Spreadsheet serial days, and seconds to nanoseconds since 1970."""
    plain = pl.col("text").str.extract(r"^(\d+(?:[.,]\d+)?)$").str.replace(",", ".", literal=True)
    number = pl.col("number")
    is_serial = number < 1e5
    ms = (
        pl.when(is_serial)
        .then(((number - _EXCEL_DAYS_TO_1970) * 86_400).round() * 1000)
        .when(number.is_between(1e8, 1e10))
        .then(number * 1000)
        .when(number.is_between(1e11, 1e13))
        .then(number)
        .when(number.is_between(1e14, 1e16))
        .then(number / 1000)
        .when(number > 1e17)
        .then(number / 1e6)
    )
    return (
        text.to_frame("text")
        .select(number=plain.cast(pl.Float64, strict=False))
        .select(
            ms=_in_range(ms.cast(pl.Int64, strict=False)),
            zoned=~is_serial,
            vague_zone=False,
        )
    )


def _read_words(text: pl.Series, order: DateOrder) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False).fill_null(0)

    parts = text.str.extract_groups(_CLOCK).struct.unnest().with_columns(text=text)
    has_clock = pl.col("hour").is_not_null()
    dates = parts.select(
        pl.when(has_clock)
        .then(pl.concat_str("before", "after", "date_after", separator=" ", ignore_nulls=True))
        .otherwise("text")
    ).to_series()
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "p"))
    )
    fraction = (pl.col("fraction") + "00").str.head(3).cast(pl.Int64, strict=False).fill_null(0)
    clock = hour * HOUR + number("minute") * MINUTE + number("second") * 1000 + fraction
    written = number("zh") * HOUR + number("zm") * MINUTE
    offset = (
        pl.when(pl.col("sign").is_not_null())
        .then(pl.when(pl.col("sign") == "-").then(-written).otherwise(written))
        .otherwise(pl.col("zone").replace_strict(_ZONE_HOURS, default=None) * HOUR)
    )
    is_valid = (clock <= DAY) & (number("minute") < 60) & (number("second") < 61)
    return parts.with_columns(day=_read_dates(dates, order), offset=offset).select(
        ms=_in_range(
            pl.when(is_valid & (written < 15 * HOUR)).then(
                pl.col("day") * DAY + clock - pl.col("offset").fill_null(0)
            )
        ),
        zoned=pl.col("offset").is_not_null(),
        vague_zone=pl.col("offset").is_null() & pl.col("zone").is_not_null(),
    )


def _read_dates(texts: pl.Series, order: DateOrder) -> pl.Series:
    """Days since 1970. A file has few different dates, so each is read once."""
    distinct = texts.unique().drop_nulls()
    words = distinct.str.replace_all(_FILLER, "$1").str.replace_all(r"[\s,./'·-]+", " ")
    found = [
        words.str.strip_chars().str.extract_groups(pattern).struct
        for pattern in (*_DATES, _ORDERED_DATES[order])
    ]
    year, month, day = (pl.coalesce(groups.field(name) for groups in found) for name in "ymd")
    century = pl.when(year.str.len_chars() > 2).then(pl.lit("")).when(year < "70")
    days = pl.select(
        pl.concat_str(
            century.then(pl.lit("20")).otherwise(pl.lit("19")) + year,
            month.str.head(3).replace({name: str(n) for n, name in enumerate(_MONTHS, 1)}),
            day,
            separator="-",
        ).str.to_date("%Y-%m-%d", strict=False)
    ).to_series()
    return texts.replace_strict(distinct, days.cast(pl.Int64), default=None, return_dtype=pl.Int64)
