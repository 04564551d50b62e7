"""A file or standard input, unpacked and decoded, as blocks of whole lines."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import select
import sys
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from tickertone_core.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MB = 1 << 20
BLOCK_BYTES = 10 * MB
MAX_LINE_BYTES = 32 * MB
MAX_WHOLE_BYTES = 256 * MB
"""For JSON documents and workbooks, which cannot be read a line at a time."""
MAX_EXPANSION = 500
EXPANSION_ALLOWANCE = 64 * MB
PIPE_WAIT_SECONDS = 0.2

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh9": bz2.open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)


class WrongKindError(UserError):
    """The file is not of the kind that was asked for at all."""


@dataclass(frozen=True)
class Block:
    """Whole lines, in UTF-8."""

    first_line: int
    line_count: int
    data: bytes


class InputFile:
    def __init__(self, source: io.BufferedReader, name: str, block_bytes: int) -> None:
        self.name = name
        self.damage: list[tuple[int, str]] = []
        """The line at which a compressed file broke off, and why."""
        self._source = source
        self._block_bytes = block_bytes
        self._is_pipe = not source.seekable()
        magic = source.peek(8)
        unpack = next((u for start, u in _UNPACKERS.items() if magic.startswith(start)), None)
        self._stream = unpack(source) if unpack else source
        self._unpacked = 0
        self._next_line = 1
        self.head = self._read(MB).removeprefix(codecs.BOM_UTF8)
        """The first bytes, unpacked but not decoded."""
        self.encoding = _encoding_of(self.head)
        self._blocks = self._split()
        self._seen: deque[Block] = deque()

    @property
    def position(self) -> int:
        """How much of the file has been read, as it lies on disk."""
        return self._unpacked if self._is_pipe else self._source.tell()

    @property
    def opening(self) -> str:
        return self.head[:65_536].decode(self.encoding, "ignore").lstrip()

    def first_lines(self, limit: int = 100) -> Iterator[str]:
        """Look ahead, waiting for no more than is taken. `blocks` still starts at the top."""
        for index in range(limit):
            if index == len(self._seen):
                if not (block := next(self._blocks, None)):
                    return
                self._seen.append(block)
            for line in self._seen[index].data.split(b"\n", limit)[:-1]:
                yield line.decode(errors="replace").rstrip("\r")
            limit -= self._seen[index].line_count
            if limit <= 0:
                return

    def blocks(self) -> Iterator[Block]:
        while self._seen:
            yield self._seen.popleft()
        yield from self._blocks

    def whole(self, *, as_text: bool) -> bytes:
        """All of the file, in UTF-8 or as it is."""
        content = io.BytesIO()
        pieces = (block.data for block in self.blocks()) if self._seen else self._pieces(as_text)
        for piece in pieces:
            content.write(piece)
            if content.tell() > MAX_WHOLE_BYTES:
                raise UserError(
                    f"{self.name} is past the limit of {MAX_WHOLE_BYTES // MB} MB for a JSON "
                    "document or workbook. Save it as JSON Lines or CSV, which have none."
                )
        return content.getvalue()

    def _split(self) -> Iterator[Block]:
        rest = b""
        # Classic Mac OS line ends, which Excel still writes there.
        is_mac = re.match(r"[^\r\n]*\r+[^\r\n]", self.opening)
        for piece in self._pieces(as_text=True):
            if is_mac:
                piece = piece.replace(b"\r", b"\n")
            first_end = piece.find(b"\n")
            if len(rest) + (len(piece) if first_end < 0 else first_end) > MAX_LINE_BYTES:
                raise UserError(
                    f"{self.name}: line {self._next_line} is past the limit of "
                    f"{MAX_LINE_BYTES // MB} MB. Remove it, or split it into one record a line."
                )
            if end := piece.rfind(b"\n") + 1:
                yield self._block(rest + memoryview(piece)[:end])
                rest = b""
            rest += piece[end:]
        if rest and not self.damage:
            yield self._block(rest + b"\n")
        self.damage = [(self._next_line, reason) for _, reason in self.damage]

    def _block(self, data: bytes) -> Block:
        block = Block(self._next_line, data.count(b"\n"), data)
        self._next_line += block.line_count
        return block

    def _pieces(self, as_text: bool) -> Iterator[bytes]:
        decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        recode = as_text and self.encoding != "utf_8"
        size = min(self._block_bytes, MAX_LINE_BYTES)
        piece = self.head
        while piece:
            for start in range(0, len(piece), size):
                part = piece[start : start + size]
                yield decoder.decode(part).encode() if recode else part
            piece = self._read(size)

    def _read(self, size: int) -> bytes:
        """Up to `size` bytes; fewer if they are coming slowly."""
        parts: list[bytes] = []
        deadline = None
        while size > 0 and not self.damage and (deadline is None or self._has_more(deadline)):
            try:
                part = self._stream.read1(size)
            except _DAMAGE as error:
                self.damage.append((self._next_line, f"the file breaks off here ({error})"))
                break
            if not part:
                break
            parts.append(part)
            size -= len(part)
            self._unpacked += len(part)
            deadline = deadline or time.monotonic() + PIPE_WAIT_SECONDS
        if self._unpacked > EXPANSION_ALLOWANCE + MAX_EXPANSION * self.position:
            raise UserError(
                f"{self.name} unpacks to more than {MAX_EXPANSION} times its size, which is the "
                "limit. If you trust it, unpack it first."
            )
        return b"".join(parts)

    def _has_more(self, deadline: float) -> bool:
        if not self._is_pipe:
            return True
        wait = deadline - time.monotonic()
        # Windows cannot ask a pipe whether it has data.
        return os.name != "nt" and wait > 0 and bool(select.select([self._source], [], [], wait)[0])


def _encoding_of(head: bytes) -> str:
    end = len(head)
    while not head.endswith(b"\n") and (end % 2 or not head[end - 2 : end].isascii()):
        end -= 1  # The sample must not stop inside a character.
    known = ["utf_8", "utf_16", "cp1252"]
    best = charset_normalizer.from_bytes(head[:end], cp_isolation=known).best()
    return best.encoding if best else "utf_8"


@contextmanager
def open_input(path: Path, block_bytes: int = BLOCK_BYTES) -> Iterator[InputFile]:
    """`-` is standard input."""
    if str(path) == "-":
        yield InputFile(_standard_input(), "standard input", block_bytes)
        return
    try:
        source = path.open("rb")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    with source:
        yield InputFile(source, str(path), block_bytes)


def _standard_input() -> io.BufferedReader:
    # A buffer of our own: Python aborts on exit if a thread is waiting inside that of `sys.stdin`.
    try:
        return io.BufferedReader(io.FileIO(sys.stdin.fileno(), closefd=False))
    except io.UnsupportedOperation:  # Replaced by one in memory.
        return io.BufferedReader(io.BytesIO(sys.stdin.buffer.read()))
