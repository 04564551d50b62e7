"""The export formats that are known by their content. A new one is a module and a line here."""

from typing import Any

from ingest.formats import apify, bluesky, sentiment140, snscrape, stocktwits, twarc_csv, x_v1, x_v2
from ingest.formats.base import JsonFormat, SheetFormat

JSON_FORMATS: list[JsonFormat[Any]] = [
    x_v2.POST,
    x_v2.PAGE,
    x_v1.STATUS,
    x_v1.ARCHIVED,
    bluesky.EVENT,
    bluesky.FRAME,
    bluesky.POST_VIEW,
    snscrape.TWEET,
    apify.TWEET,
    stocktwits.MESSAGE,
]

SHEET_FORMATS: list[SheetFormat] = [
    sentiment140.SHEET,
    twarc_csv.SHEET,
]
