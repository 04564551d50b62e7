"""Files, folders and standard input as batches of posts."""

import logging
import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

import polars as pl

from ingest.files.columns import ColumnReader, layout_for
from ingest.files.json_records import JsonReader, is_a_record, starts_a_document
from ingest.files.options import Batch, Drafted, ReadOptions
from ingest.formats.finishing import finish
from tickertone_core.errors import UserError
from tickertone_core.input_file import InputFile, WrongKindError, open_input
from tickertone_core.tables import Unreadable, header_in, is_workbook, table_rows
from tickertone_core.times import DateOrder, read_common_times, read_times, settle_date_order

log = logging.getLogger(__name__)

MAX_UNREADABLE_AT_START = 10_000


def read_posts(paths: Sequence[Path], options: ReadOptions | None = None) -> Iterator[Batch]:
    """`-` is standard input. In a folder, files of other kinds are passed over with a warning."""
    for path in paths:
        if str(path) != "-" and not path.exists():
            raise UserError(f"Cannot read {path}: there is no such file or folder.")
    return _read_each(paths, options or ReadOptions())


def _read_each(paths: Sequence[Path], options: ReadOptions) -> Iterator[Batch]:
    for path in paths:
        if str(path) != "-" and path.is_dir():
            yield from _read_folder(path, options)
        else:
            yield from _read_file(path, options)


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below the folder, by name, leaving out hidden ones and Excel's lock files."""

    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from filter(Path.is_file, paths)


def _read_folder(folder: Path, options: ReadOptions) -> Iterator[Batch]:
    found = False
    for path in files_in(folder):
        try:
            yield from _read_file(path, options)
            found = True
        except WrongKindError as error:
            log.warning("Passed over: %s", str(error).splitlines()[0])
    if not found:
        raise UserError(f"{folder} holds no file of posts. docs/files.md lists the formats.")


def _read_file(path: Path, options: ReadOptions) -> Iterator[Batch]:
    with open_input(path, options.batch_bytes) as file:
        clock = _TimeReader(path, file.name, options)
        # Nothing is handed on until the file has proved to be one of posts.
        is_proved, reported = False, 0
        unreadable: Unreadable = []
        for part in _drafted(file, options):
            posts, refused = finish(part.drafts, clock.read(part.drafts["time"]), options.timezone)
            unreadable += sorted(part.unreadable + refused)
            is_proved = is_proved or bool(len(posts) or part.skipped)
            if is_proved:
                yield Batch(path, posts, unreadable, part.skipped, file.position - reported)
                unreadable, reported = [], file.position
            elif len(unreadable) >= MAX_UNREADABLE_AT_START:
                break
        if not is_proved:
            cause = "; line {}: {}".format(*unreadable[0]) if unreadable else ""
            raise WrongKindError(f"{file.name} holds no readable post{cause}.")


def _drafted(file: InputFile, options: ReadOptions) -> Iterator[Drafted]:
    layout = layout_for(options)
    named = options.id_column, options.time_column, options.text_column, options.author_column
    json = JsonReader(file.name, layout, columns_are_named=any(named))
    if starts_a_document(file.opening):
        return json.document(file)
    for number, line in enumerate(() if is_workbook(file) else file.first_lines(), 1):
        if is_a_record(line):
            return json.lines(file)
        if not line.startswith("{") and header_in(line, number, layout):
            break
    if file.opening.startswith("{"):
        return json.lines(file)
    columns = ColumnReader(file.name)
    return (Drafted(columns.drafts(r.cells), r.unreadable) for r in table_rows(file, layout))


class _TimeReader:
    """Reads one file's times, holding all of them to one order of day and month."""

    def __init__(self, path: Path, name: str, options: ReadOptions) -> None:
        self._path, self._name, self._options = path, name, options
        self._order = cast(DateOrder | None, options.date_order)

    def read(self, texts: pl.Series) -> pl.DataFrame:
        if (times := read_common_times(texts)) is not None:
            return times
        if self._order is None:
            try:
                self._order = settle_date_order([texts], self._name)
            except UserError:
                self._order = settle_date_order(chain([texts], self._all_times()), self._name)
        return read_times(texts, self._order)

    def _all_times(self) -> Iterator[pl.Series]:
        """A date further down may settle it. A pipe cannot be read twice."""
        if str(self._path) != "-" and self._path.is_file():
            with open_input(self._path) as file:
                yield from (part.drafts["time"] for part in _drafted(file, self._options))
