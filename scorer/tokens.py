"""Splits a whole batch of texts into tokens in a few NumPy passes over its bytes."""

from dataclasses import dataclass
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scorer.linear import Hashes

# A link is cut down to the word `http`.
_DROPPED = r"s?://[!-~]+|['’\x{FE0F}\x{1F3FB}-\x{1F3FF}]"
_FOLD = bytes.maketrans(
    (ascii_uppercase + digits).encode(), (ascii_lowercase + "0" * len(digits)).encode()
)
_FIRST_BYTES = np.array([256**length - 1 for length in range(9)], np.uint64)

# A token is a run of bytes of one class, and a byte that opens always starts a new one.
_GAP, _WORD, _SYMBOL, _CLASS_BITS, _OPENS, _LOWER, _UPPER = 0, 1, 2, 3, 4, 8, 16


def _byte_classes() -> bytes:
    classes = bytearray([_GAP] * 256)
    for members, value in (
        ((ascii_letters + digits + "_").encode(), _WORD),
        (ascii_lowercase.encode(), _WORD | _LOWER),
        (ascii_uppercase.encode(), _WORD | _UPPER),
        (b"@$", _WORD | _OPENS),
        (b'!?#%+-()"<>', _SYMBOL | _OPENS),
        (range(0x80, 0xE0), _SYMBOL),
        (range(0xE0, 0x100), _SYMBOL | _OPENS),  # The first byte of an emoji.
    ):
        for byte in members:
            classes[byte] = value
    return bytes(classes)


_CLASSES = _byte_classes()


@dataclass(frozen=True)
class Tokens:
    words: Hashes
    """Each token's first eight bytes, lower-cased, as a number. The cut doubles as stemming."""

    lengths: NDArray[np.int64]
    starts: NDArray[np.int64]
    """Where each text's tokens start, and where the last one's end."""


def word(spelling: str) -> np.uint64:
    return np.uint64(int.from_bytes(spelling.encode()[:8], "little"))


def tokenise(texts: pl.Series) -> Tokens:
    texts = texts.str.replace_all(_DROPPED, "")
    # The padding lets eight bytes be read at any token.
    data = b" " + texts.str.join(" ").cast(pl.Binary).item() + b" " * 8
    flags = np.frombuffer(data.translate(_CLASSES), np.uint8)
    before, after = flags[:-1], flags[1:]
    breaks = (((before ^ after) & _CLASS_BITS) | (after & _OPENS)) != 0
    edges = np.flatnonzero(breaks)

    # Inside a hashtag, and nowhere else, a capital after a small letter starts a word.
    humps = np.flatnonzero(((before << 1) & after & _UPPER) != 0)
    humps = humps[np.frombuffer(data, np.uint8)[edges[edges.searchsorted(humps) - 1]] == ord("#")]
    if len(humps):
        breaks[humps] = True
        edges = np.flatnonzero(breaks)

    kept = np.flatnonzero(after[edges] != _GAP)
    begins = edges[kept]
    lengths = edges[kept + 1] - begins
    windows = np.ndarray(len(data) - 8, "<u8", data.translate(_FOLD), offset=1, strides=(1,))
    offsets = np.concatenate([[0], (texts.str.len_bytes().to_numpy() + 1).cumsum(dtype=np.int64)])
    words = windows[begins] & _FIRST_BYTES.take(lengths, mode="clip")
    return Tokens(words, lengths, begins.searchsorted(offsets))
