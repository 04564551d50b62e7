"""Price exports: CSV and workbooks by their column names, Yahoo's chart JSON, and JSON rows."""

import json
import re
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from aggregator.prices.bars import BARS, KEY, PRICES, History
from aggregator.prices.labels import order_of_dates, place_bars, written_offsets
from aggregator.prices.markets import market_of, zone_with_offsets
from aggregator.prices.yahoo import history_from_chart
from tickertone_core.errors import UserError
from tickertone_core.input_file import InputFile, open_input
from tickertone_core.numbers import DecimalMark, read_numbers, settle_decimal_mark
from tickertone_core.tables import Header, Layout, Rows, Unreadable, column_key, table_rows
from tickertone_core.times import DateOrder, join_clock, read_times
from tickertone_core.watchlist import Entity

MAX_BARS = 2_000_000

_ADJUSTED = ("adj close", "adjusted close", "close adj")
_NAMES = {
    # yfinance heads its dates "Price", and pandas leaves an index unnamed.
    "time": "date, datetime, timestamp, trade date, trading date, price date, time, day, datum, "
    "fecha, data, period, price, ",
    "clock": "time",
    "close": "close, close/last, close price, closing price, closing, last, last price, price, "
    "schluss, schlusskurs, zuletzt, último, dernier, zamkniecie, " + ", ".join(_ADJUSTED),
    "open": "open, open price, opening price",
    "high": "high, high price",
    "low": "low, low price",
    "volume": "volume, vol",
    "split": "stock splits, split coefficient, split factor, split ratio",
    "symbol": "symbol, ticker",
}
_LAYOUT = Layout(
    {role: names.split(", ") for role, names in _NAMES.items()},
    required=("time", "close"),
    hint="A price file needs a column of dates and one of closing prices: see docs/prices.md.",
)
_NO_PRICE = r"(?i)^(?:null|nan|n/?a|none|-+)$"


@dataclass(frozen=True)
class PriceOptions:
    date_order: DateOrder | None = None
    decimal_mark: DecimalMark | None = None
    minutes: int | None = None


def read_prices(path: Path, entity: Entity, options: PriceOptions) -> tuple[History, Unreadable]:
    with open_input(path) as file:
        if not re.match(r"\{|\[\s*[{\]]", file.opening):
            return history_from_rows(_joined_rows(file), file.name, entity, options)
        try:
            content = json.loads(file.whole(as_text=True))
        except (ValueError, RecursionError):
            raise UserError(f"{file.name} is not valid JSON. Is it cut short?") from None
        if isinstance(content, dict) and "chart" in content:
            return history_from_chart(content, file.name, entity), []
        return history_from_rows(rows_from_json(content, file.name), file.name, entity, options)


def rows_from_json(records: Any, name: str) -> Rows:
    """A list of objects, as EODHD answers. `line` counts the objects."""
    is_rows = isinstance(records, list) and records and all(isinstance(r, dict) for r in records)
    names = list(records[0]) if is_rows else []
    if not (positions := _LAYOUT.find(names)):
        raise UserError(f"{name} is not a list of objects with 'date' and 'close'.")
    columns = {
        role: [None if (cell := r.get(names[at])) is None else str(cell) for r in records]
        for role, at in positions.items()
    }
    empty = {role: [None] * len(records) for role in _NAMES}
    cells = pl.DataFrame(empty | columns, schema=dict.fromkeys(_NAMES, pl.String))
    return Rows(cells.with_row_index("line", 1), Header(0, names, positions, None))


def _joined_rows(file: InputFile) -> Rows:
    parts: list[Rows] = []
    for rows in table_rows(file, _LAYOUT):
        parts.append(rows)
        if sum(len(part.cells) + len(part.unreadable) for part in parts) > MAX_BARS:
            raise UserError(f"{file.name} is past the limit of {MAX_BARS:,} bars. Use longer ones.")
    unreadable = [line for part in parts for line in part.unreadable]
    return Rows(pl.concat(part.cells for part in parts), parts[0].header, unreadable)


def history_from_rows(
    rows: Rows, name: str, entity: Entity, options: PriceOptions
) -> tuple[History, Unreadable]:
    cells = _dated_cells(_of_one_security(rows, name, entity))
    order = options.date_order or order_of_dates(cells["time"], name)
    mark = options.decimal_mark or settle_decimal_mark(
        pl.concat(cells[role] for role in PRICES),
        name,
        comma_separated=rows.header.separator in (",", None),
    )
    parsed = read_times(cells["time"], order).with_columns(
        *(read_numbers(cells[role], mark).alias(role) for role in (*PRICES, "split")),
        volume=read_numbers(cells["volume"], mark).fill_null(read_numbers(cells["volume"])),
        offset=written_offsets(cells["time"]),
        line=cells["line"],
    )
    is_sound = (parsed["ms"].is_not_null() & (parsed["close"] > 0)).fill_null(False)
    unsound = cells.filter(~is_sound)["line", "time", "close"].iter_rows()
    unreadable = sorted(
        rows.unreadable
        + [
            (line, f"{t[:40]!r} and {c[:40]!r} are not a date and a price")
            for line, t, c in unsound
        ]
    )
    parsed = parsed.filter(is_sound)
    if parsed.is_empty():
        cause = "; line {}: {}".format(*unreadable[0]) if unreadable else ""
        raise UserError(f"{name} holds no prices{cause}.")
    zone = zone_with_offsets(parsed["ms"], parsed["offset"], entity)
    market = market_of(entity, zone)
    parsed = parsed.hstack(place_bars(parsed, market, options.minutes))
    history = History(_distinct(parsed, name), zone, _is_dividend_adjusted(rows.header))
    splits = market.with_ends(parsed.filter(pl.col("split") > 0, pl.col("split") != 1))
    declared: dict[date, float] = dict(
        splits.select(pl.from_epoch("date", "ms").dt.date(), "split").iter_rows()
    )
    # yfinance lists splits under this name, beside prices that already allow for them.
    is_adjusted = "stocksplits" in map(column_key, rows.header.names)
    return replace(history, splits=declared, split_adjusted=is_adjusted), unreadable


def _dated_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Leave out what only dresses the table: units, tickers, totals and days without trading."""
    clock = pl.col("clock").str.replace(r"^(\d\d?)(\d\d)(\d\d)$", "$1:$2:$3")
    # Some sites name only the month of a monthly bar.
    time = (
        pl.col("time")
        .str.replace(r"^(\d{4}-\d\d)$", "$1-01")
        .str.replace(r"^([A-Za-z]{3,9})[ -](\d{4})$", "1 $1 $2")
    )
    return cells.with_columns(time=join_clock(time, clock)).filter(
        pl.col("time").str.contains(r"\d"),
        ~pl.col("time").str.contains(r"^\p{L}[\p{L} ]*:"),
        ~pl.col("close").str.contains(_NO_PRICE),
    )


def _of_one_security(rows: Rows, name: str, entity: Entity) -> pl.DataFrame:
    keys = [column_key(column) for column in rows.header.names]
    if keys.count(keys[rows.header.positions["close"]]) > 1:
        raise UserError(f"{name} has closing prices of several tickers. Export one at a time.")
    symbols = rows.cells["symbol"].str.to_uppercase()
    if symbols.drop_nulls().n_unique() < 2:
        return rows.cells
    for own in (entity.price and entity.price.symbol, *entity.cashtags, entity.id):
        if own and own.upper() in symbols:
            return rows.cells.filter(symbols == own.upper())
    raise UserError(
        f"{name} has prices of several tickers, and none is a cashtag of '{entity.id}'."
    )


def _distinct(bars: pl.DataFrame, name: str) -> pl.DataFrame:
    bars = bars.unique([*KEY, "close"], keep="first", maintain_order=True)
    twice = bars.filter(pl.col("at").is_duplicated()).sort("at", "line")["line"]
    if len(twice):
        raise UserError(
            f"{name}: lines {twice[0]} and {twice[1]} give different closes for the same time. "
            "Remove one."
        )
    return bars.select(BARS.names())


def _is_dividend_adjusted(header: Header) -> bool:
    """yfinance adjusts by default, and shows it only by leaving out `Adj Close`."""
    keys = [column_key(name) for name in header.names]
    adjusted = set(map(column_key, _ADJUSTED))
    is_yfinance = keys[header.positions["time"]] == "price" or "stocksplits" in keys
    return keys[header.positions["close"]] in adjusted or (
        is_yfinance and adjusted.isdisjoint(keys)
    )
