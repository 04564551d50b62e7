"""The one reader of CSV files and workbooks, as people save them.

layout = Layout({"text": ("text", "tweet"), "label": ("label",)}, required=("text", "label"))
for rows in read_table(path, layout):
    rows.cells  # `line`, `text` and `label`
"""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import polars as pl

from tickertone_core.errors import UserError
from tickertone_core.input_file import (
    BLOCK_BYTES,
    MAX_LINE_BYTES,
    MAX_WHOLE_BYTES,
    MB,
    InputFile,
    WrongKindError,
    open_input,
)

SEPARATORS = ",;\t|\x1f"
MAX_TITLE_LINES = 100
MAX_RECORD_LINES = 1000

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

csv.field_size_limit(MAX_LINE_BYTES)

Unreadable = list[tuple[int, str]]
"""Line numbers, each with the reason."""


def column_key(name: str) -> str:
    """`Created At`, `created_at` and `createdAt` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).lower())


@dataclass(frozen=True)
class Layout:
    """The columns to look for: each role with the names it goes by, the likeliest first."""

    columns: Mapping[str, Sequence[str]]
    required: Sequence[str]
    headerless: Callable[[list[str]], Sequence[str] | None] = lambda row: None
    """The names of the columns, if the row shows a kind of file that has no header."""
    hint: str = "Rename the columns."
    one_of: Sequence[str] = ()
    """Roles of which one is needed too, so that a title such as "Tweets" is not the header."""

    def find(self, header: Sequence[str]) -> dict[str, int] | None:
        """The position of each role, or None if this is not the header."""
        positions: dict[str, int] = {}
        for position, name in enumerate(header):
            positions.setdefault(column_key(name), position)
        for position, name in enumerate(header):  # `Close (USD)`
            positions.setdefault(column_key(re.split(r"[(\[]", name)[0]), position)
        found = {}
        for role, names in self.columns.items():
            key = next((key for key in map(column_key, names) if key in positions), None)
            if key is not None:
                found[role] = positions[key]
        needed = {found.get(role) for role in self.required}
        if None in needed or len(needed) < len(self.required):
            return None
        return None if self.one_of and found.keys().isdisjoint(self.one_of) else found


@dataclass(frozen=True)
class Header:
    line: int
    """The last line before the data."""
    names: Sequence[str]
    positions: dict[str, int]
    separator: str | None
    """None in a workbook."""


@dataclass(frozen=True)
class Rows:
    cells: pl.DataFrame
    """`line`, and a column of trimmed text for every role: null if empty or not in the file."""
    header: Header
    unreadable: Unreadable = field(default_factory=list)


def read_table(path: Path, layout: Layout, block_bytes: int = BLOCK_BYTES) -> Iterator[Rows]:
    with open_input(path, block_bytes) as file:
        yield from table_rows(file, layout)


def is_workbook(file: InputFile) -> bool:
    return file.head.startswith(_WORKBOOK_MAGIC)


def table_rows(file: InputFile, layout: Layout) -> Iterator[Rows]:
    if is_workbook(file):
        yield from _workbook_rows(file, layout)
        return
    for number, line in enumerate(file.first_lines(MAX_TITLE_LINES), 1):
        if header := header_in(line, number, layout):
            yield from _csv_rows(file, header, layout)
            return
    raise _no_header(file, layout, next(filter(str.strip, file.first_lines()), ""))


def header_in(line: str, number: int, layout: Layout) -> Header | None:
    """The header that this line of a text file holds, under whichever separator gives one."""
    line = line[:100_000].replace("\r", "")
    for separator in sorted(SEPARATORS, key=line.count, reverse=True):
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if header := _header_of(row, number, layout, separator):
            return header
    return None


def _header_of(row: list[str], number: int, layout: Layout, separator: str | None) -> Header | None:
    if (names := layout.headerless(row)) and (positions := layout.find(names)):
        return Header(number - 1, names, positions, separator)
    positions = layout.find(row)
    return Header(number, row, positions, separator) if positions else None


def _no_header(file: InputFile, layout: Layout, first_line: str) -> WrongKindError:
    if not file.opening:
        return WrongKindError(f"{file.name} is {'damaged' if file.damage else 'empty'}.")
    roles = dict.fromkeys([*layout.required, *layout.one_of[:1]])
    wanted = " and ".join(f"'{layout.columns[role][0]}'" for role in roles)
    return WrongKindError(
        f"{file.name} has no header row with {wanted}; it starts {first_line[:80]!r}.\n"
        + layout.hint
    )


def _csv_rows(file: InputFile, header: Header, layout: Layout) -> Iterator[Rows]:
    lines: list[str] = []
    first_line = header.line + 1
    for block in file.blocks():
        if not lines and block.data.isspace():
            first_line = max(first_line, block.first_line + block.line_count)
            continue
        text = block.data.decode(errors="replace")
        lines += islice(io.StringIO(text), max(0, first_line - block.first_line), None)
        rows, used = _parse(lines, first_line, header, layout, is_last=False)
        yield rows
        del lines[:used]
        first_line += used
    if lines or file.damage:
        rows, _ = _parse(lines, first_line, header, layout, is_last=True)
        yield Rows(rows.cells, header, rows.unreadable + file.damage)


def _parse(
    lines: list[str], first_line: int, header: Header, layout: Layout, *, is_last: bool
) -> tuple[Rows, int]:
    """The rows, and how many lines they took: the last record may go on in the next block."""
    separator, width = header.separator or ",", len(header.names)
    records, numbers, unreadable = [], [], []
    for index, record in (reader := _Records(lines, separator, is_last)):
        if len(record) > width and "".join(record[width:]).strip():
            reason = f"{len(record)} cells under a header of {width}; is a quote missing?"
            unreadable.append((first_line + index, reason))
        elif record:
            if len(record) < width:
                record += [""] * (width - len(record))
            records.append(record)
            numbers.append(first_line + index)
    cells = pl.DataFrame(
        {"line": numbers}
        | {role: [record[at] for record in records] for role, at in header.positions.items()},
        schema={"line": pl.Int64} | dict.fromkeys(header.positions, pl.String),
    )
    return Rows(_tidy(cells, header, layout), header, unreadable), reader.used


class _Records:
    """CSV records with the index of their first line. A stray quote spoils no other line."""

    def __init__(self, lines: list[str], separator: str, is_last: bool) -> None:
        self.used = 0
        self._lines = lines
        self._separator = separator
        self._is_last = is_last

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        while (start := self.used) < len(self._lines):
            reader = csv.reader(
                self._feed(), delimiter=self._separator, skipinitialspace=True, strict=True
            )
            try:
                for record in reader:
                    yield self.used, record
                    self.used = start + reader.line_num
            except csv.Error as error:
                ran_out = start + reader.line_num == len(self._lines) and "end of" in str(error)
                if ran_out and not self._is_last and self._is_short(self._lines[self.used :]):
                    return
                yield self.used, self._alone(self._lines[self.used])
                self.used += 1

    def _feed(self) -> Iterator[str]:
        for index in range(self.used, len(self._lines)):
            if index - self.used >= MAX_RECORD_LINES:
                return
            yield self._lines[index]

    @staticmethod
    def _is_short(lines: list[str]) -> bool:
        return sum(map(len, lines)) < MAX_LINE_BYTES

    def _alone(self, line: str) -> list[str]:
        line = line.rstrip("\r\n").replace("\r", " ")
        if line.count('"') % 2:
            return line.split(self._separator)
        return next(csv.reader([line], delimiter=self._separator, skipinitialspace=True))


def _tidy(cells: pl.DataFrame, header: Header, layout: Layout) -> pl.DataFrame:
    """Trim the cells, and drop empty rows and the repeated headers of joined files."""
    roles = list(header.positions)
    trimmed = pl.col(roles).str.strip_chars()
    is_header = pl.all_horizontal(
        pl.col(role).str.strip_prefix("\ufeff").eq_missing(header.names[at].strip())
        for role, at in header.positions.items()
    )
    return (
        cells.with_columns(pl.when(trimmed != "").then(trimmed))
        .filter(pl.any_horizontal(pl.col(roles).is_not_null()), ~is_header)
        .with_columns(pl.lit(None, pl.String).alias(r) for r in layout.columns if r not in roles)
    )


def _workbook_rows(file: InputFile, layout: Layout) -> Iterator[Rows]:
    """Every sheet that has the header."""
    found, first_row = False, ""
    for sheet in _sheets(file):
        for number, row in enumerate(sheet.head(MAX_TITLE_LINES).fill_null("").rows(), 1):
            first_row = first_row or ",".join(row).strip(",")
            if header := _header_of(list(row), number, layout, None):
                cells = sheet.select(
                    pl.int_range(1, pl.len() + 1).alias("line"),
                    *(pl.nth(at).alias(role) for role, at in header.positions.items()),
                )
                yield Rows(_tidy(cells.slice(header.line), header, layout), header)
                found = True
                break
    if not found:
        raise _no_header(file, layout, first_row)


def _sheets(file: InputFile) -> Iterator[pl.DataFrame]:
    import fastexcel

    content = file.whole(as_text=False)
    try:
        if content.startswith(b"PK"):
            members = zipfile.ZipFile(io.BytesIO(content)).infolist()
            if sum(member.file_size for member in members) > 2 * MAX_WHOLE_BYTES:
                raise UserError(
                    f"{file.name} unpacks to more than the limit of {2 * MAX_WHOLE_BYTES // MB} "
                    "MB. Save a workbook as CSV; unpack a ZIP archive."
                )
        workbook = fastexcel.read_excel(content)
        for name in workbook.sheet_names:
            text, numeric = (
                workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
                for dtype in ("string", "boolean")
            )
            yield pl.DataFrame(map(_show_rounding, text, numeric))
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise WrongKindError(
            f"{file.name} is not a readable workbook. If it is a ZIP archive, unpack it first."
        ) from None


def _show_rounding(text: pl.Series, numeric: pl.Series) -> pl.Series:
    """A number cell holds 15 digits. Longer ones are spelt `1.2e+18`, so as not to look exact."""
    rounded = (numeric.is_not_null() & text.str.contains(r"^\d{17,}$")).fill_null(False)
    return text.cast(pl.Float64, strict=False).cast(pl.String).zip_with(rounded, text)
