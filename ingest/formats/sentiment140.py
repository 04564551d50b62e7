"""Sentiment140's CSV, which has no header."""

import re

from ingest.formats.base import SheetFormat

_COLUMNS = ("polarity", "id", "date", "query", "user", "text")


def _columns_of(row: list[str]) -> tuple[str, ...] | None:
    if len(row) < len(_COLUMNS) or "".join(row[len(_COLUMNS) :]).strip():
        return None
    polarity, post_id, date, query, user, text = (cell.strip() for cell in row[: len(_COLUMNS)])
    signs = [
        polarity[:1] in ("0", "2", "4"),
        post_id[:1].isdigit(),
        re.search(r"\d:\d\d", date),
        re.fullmatch(r"\w+", user),
        query == "NO_QUERY" or " " in text,
    ]
    # One damaged cell must not turn the first post into a title.
    fits = signs[-1] and sum(map(bool, signs)) >= len(signs) - 1
    return _COLUMNS + ("",) * (len(row) - len(_COLUMNS)) if fits else None


SHEET = SheetFormat(headerless=_columns_of)
