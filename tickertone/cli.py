"""The `tickertone` command."""

import logging
import os
import sys

import typer

from tickertone.commands import (
    backfill,
    counts,
    demo,
    prices,
    replay,
    score,
    serve,
    services,
    status,
    transfer,
)
from tickertone_core.errors import UserError

app = typer.Typer(
    help="Sentiment counts for banks and tickers, beside their prices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    replay.replay,
    counts.counts,
    serve.serve,
    serve.report,
    score.score,
    services.run,
    backfill.backfill,
    status.status,
    counts.reset,
    counts.forget,
    transfer.export,
    transfer.import_,
    services.ingest,
    services.scorer,
    services.aggregator,
    services.dead_letters,
):
    app.command(command.__name__.strip("_").replace("_", "-"))(command)
app.add_typer(prices.app, name="prices")


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    for package in ("aggregator", "ingest", "scorer", "tickertone", "tickertone_core"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app(prog_name="tickertone")
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}.")
