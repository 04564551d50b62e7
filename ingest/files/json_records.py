"""JSON Lines and whole JSON documents, whose records may each be in any known format."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from ingest.files.columns import ColumnReader
from ingest.files.options import Drafted
from ingest.formats import JSON_FORMATS
from ingest.formats.base import DRAFTS
from ingest.formats.payloads import UNDECODABLE, Sorter, drafts_of
from tickertone_core.input_file import Block, InputFile, WrongKindError
from tickertone_core.lax_json import mended
from tickertone_core.tables import Layout, Unreadable, column_key

_RECORDS_A_BATCH = 50_000
_WRAPPERS = ("data", "statuses", "results", "messages", "tweets", "posts", "items", "records")
_NOTICES = {"meta", "errors", "delete", "limit", "scrub_geo", "status_withheld", "user_withheld"}
_NOTICES |= {"warning", "disconnect", "noResults"}
_ASSIGNMENT = re.compile(rb"\s*(?:window\.YTD|Grailbird)\.[\w.]+\s*=")

_VALUES = msgspec.json.Decoder(msgspec.Raw)
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_ANYTHING = msgspec.json.Decoder(float_hook=str)


def starts_a_document(opening: str) -> bool:
    """An array, an object spread over lines, or the script that an X archive keeps one in."""
    # The last alternative leaves out JSON Lines whose first line is cut off after a comma.
    pattern = r"\[\s*(?:[{\[\]]|$)|\{\s*?\n|\{.*[\[{,]\s*?\n(?!\{)"
    return bool(re.match(pattern, opening) or _ASSIGNMENT.match(opening.encode()))


def is_a_record(line: str) -> bool:
    line = line.strip()
    return line.startswith("{") and line.endswith(("}", "},"))


class JsonReader:
    def __init__(self, name: str, layout: Layout, *, columns_are_named: bool) -> None:
        self._layout = layout
        self._columns_are_named = columns_are_named
        self._sorter = Sorter(JSON_FORMATS)
        self._columns = ColumnReader(name)
        self._positions: dict[tuple[str, ...], dict[str, int] | None] = {}
        self._plain: list[dict[str, Any]] = []
        self._unreadable: Unreadable = []
        self._skipped = 0

    def lines(self, file: InputFile) -> Iterator[Drafted]:
        for block in file.blocks():
            if drafted := self._at_once(block):
                yield drafted
            elif not block.data.isspace():
                yield from self._one_by_one(enumerate(block.data.split(b"\n"), block.first_line))
        if file.damage:
            yield Drafted(DRAFTS.to_frame(), file.damage)

    def document(self, file: InputFile) -> Iterator[Drafted]:
        content = file.whole(as_text=True)
        if assignment := _ASSIGNMENT.match(content):
            content = content[assignment.end() :].rstrip(b"; \r\n")
        try:
            try:
                values = _VALUES.decode_lines(content)
            except UNDECODABLE:
                values = _VALUES.decode_lines(content := mended(content, indent=1))
        except (ValueError, *UNDECODABLE) as error:
            raise WrongKindError(
                f"{file.name} is not valid JSON: {_syntax_error(error, with_line=True)}. "
                "Is it cut short?"
            ) from None
        yield from self._one_by_one(_numbered_items(content, values))

    def _at_once(self, block: Block) -> Drafted | None:
        """The usual case: every line is in the same format as the last."""
        if self._columns_are_named:
            return None
        latest = self._sorter.formats[0]
        try:
            records = latest.decoder.decode_lines(block.data)
        except UNDECODABLE:
            return None
        if len(records) != block.line_count:
            return None
        numbers = range(block.first_line, block.first_line + block.line_count)
        drafts, skipped = drafts_of(latest, numbers, records)
        return Drafted(drafts, [], skipped)

    def _one_by_one(self, records: Iterable[tuple[int, bytes]]) -> Iterator[Drafted]:
        records = (record for record in records if record[1].strip())
        while chunk := list(islice(records, _RECORDS_A_BATCH)):
            for line, payload in chunk:
                try:
                    try:
                        self._add(line, payload)
                    except UNDECODABLE:
                        self._add(line, mended(payload))
                except (ValueError, *UNDECODABLE) as error:
                    self._unreadable.append((line, f"not valid JSON ({_syntax_error(error)})"))
            yield self._take()

    def _add(self, line: int, payload: bytes, *, is_inner: bool = False) -> None:
        if not self._columns_are_named and self._sorter.add(line, payload):
            return
        value = _ANYTHING.decode(payload)
        if isinstance(value, dict) and (cells := self._cells(value)):
            self._plain.append(cells | {"line": line})
        elif self._columns_are_named and self._sorter.add(line, payload):
            pass
        elif not is_inner and (items := _wrapped_items(value)) is not None:
            self._skipped += not items
            for item in items:
                self._add(line, msgspec.json.encode(item), is_inner=True)
        elif isinstance(value, dict) and "data" not in value and not _NOTICES.isdisjoint(value):
            self._skipped += 1
        else:
            self._unreadable.append((line, "not a post in a known format"))

    def _cells(self, record: dict[str, Any]) -> dict[str, str | None] | None:
        """A record in no known format is read by its keys, as a CSV row is."""
        flat = dict(_flattened(record))
        keys, values = tuple(flat), list(flat.values())
        if keys not in self._positions:
            self._positions[keys] = self._layout.find(keys)
        positions = self._positions[keys]
        return (positions and {role: _cell(values[at]) for role, at in positions.items()}) or None

    def _take(self) -> Drafted:
        groups = self._sorter.take()
        frames = [DRAFTS.to_frame(), *(drafts for drafts, _ in groups)]
        if self._plain:
            schema = {"line": pl.Int64} | dict.fromkeys(self._layout.columns, pl.String)
            frames.append(self._columns.drafts(pl.DataFrame(self._plain, schema=schema)))
        drafted = Drafted(
            pl.concat(frames).sort("record", maintain_order=True),
            self._unreadable,
            self._skipped + sum(skipped for _, skipped in groups),
        )
        self._positions, self._plain, self._unreadable, self._skipped = {}, [], [], 0
        return drafted


def _numbered_items(content: bytes, values: list[msgspec.Raw]) -> Iterator[tuple[int, bytes]]:
    """Each top-level object, or item of a top-level array, with the line that it starts on."""
    line, position = 1, 0
    for value in values:
        for item in _ITEMS.decode(value) if memoryview(value)[0] == ord("[") else [value]:
            payload = bytes(item)
            start = content.index(payload, position)
            line += content.count(b"\n", position, start)
            yield line, payload
            line += payload.count(b"\n")
            position = start + len(payload)


def _wrapped_items(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        lists = {column_key(key): item for key, item in value.items() if isinstance(item, list)}
        value = next((lists[key] for key in _WRAPPERS if key in lists), None)
    return value if isinstance(value, list) else None


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if not isinstance(value, dict):
            yield prefix + key, value
        elif prefix.count(".") < 2:
            yield from _flattened(value, f"{prefix}{key}.")


def _cell(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def _syntax_error(error: BaseException, *, with_line: bool = False) -> str:
    if isinstance(error, json.JSONDecodeError):
        line = f"line {error.lineno}, " if with_line else ""
        return f"{error.msg.removesuffix(' at').lower()} at {line}column {error.colno}"
    return "nested too deeply" if isinstance(error, RecursionError) else str(error)[:80]
