"""The `tickertone` command."""

import gc
import logging
import os
import sys

import typer

from tickertone.commands import (
    backfill,
    counts,
    demo,
    evaluate,
    prices,
    replay,
    score,
    serve,
    services,
    status,
    train,
    train_methods,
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
    evaluate.evaluate,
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
train.app.command()(train_methods.regression)
train.app.command()(train_methods.lexicon)
app.add_typer(train.app, name="train")
app.add_typer(prices.app, name="prices")


def main() -> None:
    # A full collection walks every loaded library, and stalls a request or a batch for 0.1 s.
    gc.set_threshold(20_000, 20, 100)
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
