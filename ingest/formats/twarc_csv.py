"""twarc-csv, which keeps some of X API v2's JSON inside its cells."""

import json

import polars as pl

from ingest.formats.base import SheetFormat

_JSON_STRING = r'^"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"$'


def _tidy(cells: pl.DataFrame) -> pl.DataFrame:
    if not cells["twarc_author"].count():
        return cells
    text = cells["text"]
    # Early versions wrote every text as a JSON string; later ones escape only line breaks.
    is_json = text.str.contains(_JSON_STRING) & cells["twarc_version"].is_null()
    if len(rows := is_json.arg_true()):
        plain = [json.loads(cell).encode(errors="replace").decode() for cell in text.gather(rows)]
        text = text.clone().scatter(rows, plain)
    is_repost = pl.col("twarc_references").str.contains("retweeted").fill_null(False)
    return cells.with_columns(
        text=text.zip_with(is_json, text.str.replace_many({r"\n": "\n", r"\r": ""})),
        repost_of=pl.when(is_repost).then("twarc_references").otherwise("repost_of"),
    )


SHEET = SheetFormat(
    columns={
        "twarc_author": ("author.public_metrics.followers_count", "public_metrics.like_count"),
        "twarc_version": ("__twarc.version",),
        "twarc_references": ("referenced_tweets",),
    },
    tidy=_tidy,
)
