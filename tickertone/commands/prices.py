"""`prices import`, `prices list` and `prices fetch`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from tickertone.commands import options

if TYPE_CHECKING:
    from datetime import date

    from aggregator.store import Store
    from tickertone_core.watchlist import Entity

app = Typer(help="Import, fetch and list price bars.", no_args_is_help=True, rich_markup_mode=None)

Id = Annotated[str, Argument(metavar="ID", help="The entity, as the watchlist names it.")]
Replace = Annotated[bool, Option("--replace", help="Drop the entity's stored bars first.")]

_NOTES_SHOWN = 10


@app.command("import")
def import_prices(
    entity_id: Id,
    file: Annotated[Path, Argument(metavar="FILE", help="CSV, Excel or JSON; - for stdin.")],
    replace: Replace = False,
    split: Annotated[
        list[str] | None,
        Option(metavar="DATE=RATIO", help="A split to adjust for, as 2014-06-09=7. Repeatable."),
    ] = None,
    interval: Annotated[
        str | None, Option(metavar="30m|1h|1d|1wk|1mo", help="The bars' length, if misjudged.")
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2020.")
    ] = None,
    decimal_mark: Annotated[
        Literal["point", "comma"] | None, Option(help="How to read 1,234.")
    ] = None,
    store: options.Store = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Add the bars of a price export to an entity."""
    import dataclasses

    from aggregator.prices.bars import interval_of, minutes_in
    from aggregator.prices.files import PriceOptions, read_prices
    from aggregator.prices.merging import add_history
    from aggregator.store import open_store
    from tickertone_core.errors import UserError

    splits = dict(map(_parse_split, split or []))
    spelling = PriceOptions(date_order, decimal_mark, minutes_in(interval) if interval else None)
    settings = options.settings_from(config, store=store, preset=preset, watch=watch)
    with open_store(settings) as opened:
        entity = _entity(opened, entity_id)
        history, unreadable = read_prices(file, entity, spelling)
        history = dataclasses.replace(history, splits={**history.splits, **splits})
        opened.remember([entity])
        merged = add_history(opened, entity, history, replace_stored=replace)
    if merged.bars.is_empty():
        raise UserError(f"{file} holds no bar that has ended yet. Check its dates.")
    _warn([f"Line {line} was left out: {reason}." for line, reason in unreadable])
    _warn(merged.notes)
    market = merged.market
    if market.is_assumed:
        close = f"{market.closes_at:%H:%M} in {market.closing_zone}"
        _warn([f"Taking the market to close at {close}. Set price.closes_at if it does not."])
    days = merged.bars["end"].dt.convert_time_zone(market.closing_zone).dt.date()
    length = interval_of(merged.bars["minutes"][0])
    print(f"Imported {len(days):,} bars of {length} for {entity.id}, {days[0]} to {days[-1]}.")


@app.command("list")
def list_prices(
    entity_id: Id,
    output_format: options.OutputFormat = "table",
    first: options.From = None,
    last: options.To = None,
    store: options.Store = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Print an entity's bars, oldest first. `end` is when the close became known."""
    import polars as pl

    from aggregator.prices import known_bars
    from aggregator.prices.bars import interval_of
    from aggregator.store import open_store
    from tickertone.api import parse_day
    from tickertone.output import print_frame

    settings = options.settings_from(config, store=store, preset=preset, watch=watch)
    with open_store(settings, create=False) as opened:
        entity = _entity(opened, entity_id)
        bars = known_bars(opened, entity)
    end = pl.col("end").dt.convert_time_zone(entity.timezone)
    if first:
        bars = bars.filter(end.dt.date() >= parse_day(first))
    if last:
        bars = bars.filter(end.dt.date() <= parse_day(last))
    if bars.is_empty():
        _warn([f"No prices for {entity.id}. Add some with `prices import` or `prices fetch`."])
    intervals = {minutes: interval_of(minutes) for minutes in bars["minutes"].unique()}
    rows = bars.select(
        end.dt.to_string("%Y-%m-%dT%H:%M:%S%:z"),
        pl.col("close", "open", "high", "low"),
        pl.col("volume").round().cast(pl.Int64, strict=False),
        interval=pl.col("minutes").replace_strict(intervals, return_dtype=pl.String),
    )
    print_frame(rows, output_format)


@app.command()
def fetch(
    ids: options.Ids = None,
    replace: Replace = False,
    store: options.Store = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Fetch the latest bars from Yahoo or EODHD now."""
    from datetime import UTC, datetime

    from aggregator.prices.fetching import fetch_now, is_fetched
    from aggregator.store import open_store
    from tickertone_core.errors import UserError

    settings = options.settings_from(config, store=store, preset=preset, watch=watch)
    failed = False
    with open_store(settings) as opened:
        known = settings.watchlist or opened.watchlist()
        entities = [_entity(opened, i) for i in ids] if ids else list(filter(is_fetched, known))
        if not entities:
            raise UserError(
                "No entity has a symbol to fetch. Use a --preset, or add to a [[watch]] table: "
                'price = { source = "yahoo", symbol = "JPM" }.'
            )
        opened.remember(entities)
        for entity in entities:
            try:
                count = fetch_now(
                    opened, entity, settings, datetime.now(UTC), replace_stored=replace
                )
                print(f"{entity.id}: {count:,} bars.")
            except UserError as error:
                print(f"Error: {entity.id}: {error}", file=sys.stderr)
                failed = True
    if failed:
        raise Exit(1)


def _entity(store: "Store", entity_id: str) -> "Entity":
    """As the options and settings give it, or else as the store remembers it."""
    from tickertone_core.errors import UserError

    wanted = entity_id.lstrip("@$").lower()
    given = next((entity for entity in store.settings.watchlist if entity.id == wanted), None)
    if given is None and wanted not in store.entity_ids():
        known = sorted({*store.entity_ids(), *(entity.id for entity in store.settings.watchlist)})
        raise UserError(
            f"No entity '{entity_id}' is watched (there is {', '.join(known[:20]) or 'none'}). "
            f"Add --watch '${wanted.upper()}', a --preset, or a [[watch]] table."
        )
    return given or store.entity(wanted)


def _parse_split(text: str) -> tuple["date", float]:
    import re
    from datetime import date

    from tickertone_core.errors import UserError

    try:
        day, *parts = re.split("[=:/]", text)
        new, old = map(float, parts if len(parts) == 2 else [*parts, "1"])
        if not 1e-4 <= new / old <= 1e4:
            raise ValueError
        return date.fromisoformat(day), new / old
    except (ValueError, ZeroDivisionError):
        raise UserError(
            f"--split '{text}': give the first day at the new price and the ratio, "
            "as 2014-06-09=7 or 2011-05-09=1:10."
        ) from None


def _warn(notes: list[str]) -> None:
    for note in notes[:_NOTES_SHOWN]:
        print(note, file=sys.stderr)
    if more := len(notes[_NOTES_SHOWN:]):
        print(f"And {more:,} more like it.", file=sys.stderr)
