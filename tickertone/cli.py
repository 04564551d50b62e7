"""The `tickertone` command."""

import logging
import os
import sys

import typer

from tickertone_core.errors import UserError

app = typer.Typer(
    help="Sentiment counts for banks and tickers, beside their prices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
