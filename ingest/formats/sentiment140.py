"""Sentiment140's CSV, which has no header."""

import re

from ingest.formats.base import SheetFormat

_COLUMNS = ("polarity", "id", "date", "query", "user", "text")


def _columns_of(row: list[str]) -> tuple[str, ...] | None:
    cells = [cell.strip() for cell in row]
    fits = (
        len(cells) >= len(_COLUMNS)
        and cells[0] in ("0", "2", "4")
        and cells[1][:1].isdigit()
        and re.search(r"\d:\d\d", cells[2])
    )
    return _COLUMNS + ("",) * (len(cells) - len(_COLUMNS)) if fits else None


SHEET = SheetFormat(headerless=_columns_of)
