"""Moves a whole store through one file, marks included, between SQLite and Redis either way."""

import gzip
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import msgspec

from aggregator.backends import TOKEN, Backend, begin, key_in, tag_of
from aggregator.documents import Documents
from aggregator.store import FORMAT_VERSION, IMPORTING
from tickertone_core.errors import UserError

_FIELDS_AT_ONCE = 200
_BYTES_A_COMMIT = 8 * 2**20
_LONGEST_LINE = 512 * 2**20
_ATTEMPTS = 5
_END = b'"end"\n'


class _Header(msgspec.Struct):
    tickertone_export: int


class _Cell(msgspec.Struct, array_like=True):
    key: str
    field: str
    value: bytes


def export_store(backend: Backend, path: Path) -> None:
    """Each tag is copied as it stood at one moment, so its counts and marks agree."""
    if path.is_dir() or str(path) == "-":
        raise UserError(f"Export to a file, not to '{path}'.")
    if path.exists() and path.resolve() == Path(backend.location).resolve():
        raise UserError(f"{path} is the store itself. Export to another file.")
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open("wb") as file:
            tags = sorted(set(map(tag_of, backend.keys())))
            file.write(gzip.compress(msgspec.json.encode(_Header(FORMAT_VERSION)) + b"\n"))
            for tag in tags:
                start = file.tell()
                for _ in range(_ATTEMPTS):
                    (before,) = begin(backend, [tag])
                    with gzip.GzipFile("", "wb", 1, file) as member:
                        member.writelines(_lines(backend, tag))
                    if begin(backend, [tag])[0].expected_token == before.expected_token:
                        break
                    file.truncate(file.seek(start))
                else:
                    raise UserError("The store keeps changing. Stop its writers, then export.")
            file.write(gzip.compress(_END))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def import_store(backend: Backend, path: Path) -> None:
    """Until it finishes, the store refuses to be opened. Running it again completes it."""
    checksum = 0
    for cell in _cells(path):  # A damaged file is found before anything is written.
        checksum = zlib.crc32(cell.value, checksum)
    meta = Documents(backend, "meta")
    if backend.keys() and meta.get(IMPORTING) != checksum:
        raise UserError(f"{backend.location} is not empty. Import into a new store.")
    meta.put({IMPORTING: checksum})
    for tag, cells in groupby(_cells(path), lambda cell: tag_of(cell.key)):
        while chunk := list(_about(_BYTES_A_COMMIT, cells)):
            (change,) = begin(backend, [tag])
            for cell in chunk:
                change.set(cell.key, cell.field, cell.value)
            if not all(backend.commit([change])):
                raise UserError(f"Something else is writing to {backend.location}. Stop it first.")
    meta.put({IMPORTING: None})


def _lines(backend: Backend, tag: str) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    for key in backend.keys(key_in(tag)):
        fields = [f for f in backend.fields(key) if (key, f) != (key_in(tag, "head"), TOKEN)]
        for at in range(0, len(fields), _FIELDS_AT_ONCE):
            some = fields[at : at + _FIELDS_AT_ONCE]
            values = backend.read([key] * len(some), some)
            yield encoder.encode_lines(map(_Cell, [key] * len(some), some, values))


def _cells(path: Path) -> Iterator[_Cell]:
    try:
        with gzip.open(path) as file:
            version = msgspec.json.decode(file.readline(1000), type=_Header).tickertone_export
            if version > FORMAT_VERSION:
                raise UserError(f"{path} has the newer format {version}. Upgrade tickertone.")
            while (line := file.readline(_LONGEST_LINE)) != _END:
                cell = msgspec.json.decode(line, type=_Cell)
                if not cell.key.startswith(key_in(tag_of(cell.key))):
                    raise ValueError("a key is not ours")
                yield cell
            file.read(1)  # Checks the last checksum.
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError) as error:
        raise UserError(f"{path} is not a whole file from `tickertone export`: {error}.") from None


def _about(size: int, cells: Iterator[_Cell]) -> Iterator[_Cell]:
    for cell in cells:
        yield cell
        size -= len(cell.value) + 100
        if size <= 0:
            return
