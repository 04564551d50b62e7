"""`serve` and `report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tickertone.commands import options


def serve(
    host: options.Host = None,
    port: options.Port = None,
    store: options.Store = None,
    scorer: options.Scorer = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Serve the dashboard and the JSON API."""
    from aggregator.store import open_store
    from tickertone.web.selection import choose_scorer
    from tickertone.web.server import listen, serve_dashboard

    settings = options.settings_from(
        config, host=host, port=port, store=store, scorer=scorer, preset=preset, watch=watch
    )
    with listen(settings) as listener, open_store(settings) as opened:
        # Only the option is checked: a scorer newly set for every service has no counts yet.
        choose_scorer(opened, scorer)
        serve_dashboard(opened, settings, listener=listener)


def report(
    ids: options.Ids = None,
    first: options.From = None,
    last: options.To = None,
    output: Annotated[
        Path, Option("--output", "--out", "-o", metavar="FILE", help="- for standard output.")
    ] = Path("report.html"),
    store: options.Store = None,
    scorer: options.Scorer = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Write one self-contained HTML report for a range of days."""
    import sys

    from aggregator.store import open_store
    from tickertone.api import parse_day
    from tickertone.web.report import render_report
    from tickertone.web.selection import select
    from tickertone_core.errors import UserError

    settings = options.settings_from(config, store=store, scorer=scorer, preset=preset, watch=watch)
    if not ids and (preset or watch):
        ids = [entity.id for entity in settings.watchlist]
    days = parse_day(first), parse_day(last)
    with open_store(settings, create=False) as opened:
        if not opened.scorers():
            raise UserError("The store has no counts yet. Fill it with `tickertone replay FILE`.")
        if output.exists() and Path(settings.store).exists() and output.samefile(settings.store):
            raise UserError(f"{output} is the store itself. Give --output another name.")
        page = render_report(select(opened, ids, settings.scorer, *days), settings).encode()
    if output == Path("-"):
        sys.stdout.buffer.write(page)
    else:
        output.write_bytes(page)
        print(output)
