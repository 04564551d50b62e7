"""A store in one SQLite file."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from aggregator.backends import TOKEN, Change
from tickertone_core.errors import UnavailableError, UserError

_TABLE = """CREATE TABLE IF NOT EXISTS cells (
    key TEXT NOT NULL, field TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (key, field))"""
_GET = "SELECT value FROM cells WHERE key = ? AND field = ?"
_SET = "INSERT INTO cells VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
_OUTER_FIELDS = """SELECT (SELECT min(field) FROM cells WHERE key = :key),
    (SELECT max(field) FROM cells WHERE key = :key)"""
_DELETE = "DELETE FROM cells WHERE key = ? AND field = ?"


class SqliteBackend:
    def __init__(self, path: Path) -> None:
        self.location = str(path)
        self._lock = RLock()
        with self._errors():
            self._db = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
            tables = {name for (name,) in self._db.execute("SELECT name FROM sqlite_master")}
            if tables and "cells" not in tables:
                raise UserError(f"{path} is another program's database. Choose another --store.")
            if not tables:
                self._create()
            # Expired and forgotten text must not linger in free pages.
            self._db.execute("PRAGMA secure_delete = ON")
            self._db.execute("PRAGMA cache_size = -32768")

    def read(self, keys: Sequence[str], fields: Sequence[str]) -> list[bytes]:
        with self._transaction("DEFERRED"):
            get = self._db.cursor().execute
            rows = [get(_GET, cell).fetchone() for cell in zip(keys, fields, strict=True)]
        return [row[0] if row else b"" for row in rows]

    def read_all(self, keys: Sequence[str]) -> list[dict[str, bytes]]:
        query = "SELECT field, value FROM cells WHERE key = ?"
        with self._transaction("DEFERRED"):
            return [dict(self._db.execute(query, (key,))) for key in keys]

    def fields(self, key: str) -> list[str]:
        with self._errors():
            return [f for (f,) in self._db.execute("SELECT field FROM cells WHERE key = ?", (key,))]

    def outer_fields(self, keys: Sequence[str]) -> list[str]:
        with self._transaction("DEFERRED"):
            pairs = [self._db.execute(_OUTER_FIELDS, {"key": key}).fetchone() for key in keys]
        return [field for pair in pairs for field in pair if field]

    def keys(self, prefix: str = "tt:{") -> list[str]:
        with self._errors():
            rows = self._db.execute("SELECT DISTINCT key FROM cells ORDER BY key")
            return [key for (key,) in rows if key.startswith(prefix)]

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        with self._transaction("IMMEDIATE"):
            return [self._apply(change) for change in changes]

    def close(self) -> None:
        with self._errors():
            self._db.close()

    def _create(self) -> None:
        # Unlike other statements, this one does not wait for a second process that is starting.
        for attempts_left in reversed(range(100)):
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                    raise
                time.sleep(0.05)
        self._db.execute(_TABLE)

    def _apply(self, change: Change) -> bool:
        (token,) = self._db.execute(_GET, (change.head_key, TOKEN)).fetchone() or (b"",)
        if token != change.expected_token:
            return bool(token == change.token)
        cells = list(zip(change.keys, change.fields, change.values, strict=True))
        self._db.execute(_SET, (change.head_key, TOKEN, change.token))
        self._db.executemany(_SET, cells)
        self._db.executemany(_DELETE, [cell[:2] for cell in cells if not cell[2]])
        return True

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        with self._errors(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise UnavailableError(
                f"Cannot use {self.location}: {error}. Check its folder, permissions and free "
                "space, then run this again: nothing is counted twice."
            ) from None
        except sqlite3.DatabaseError as error:
            raise UserError(f"{self.location} is not a usable store: {error}.") from None
