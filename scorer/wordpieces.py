"""Turns posts into the token ids that the `best` transformer reads."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from scorer.targets import KINDS, TARGET, focus, kinds_of, mask_target
from tickertone_core.text import EMAIL_MASK, NUMBER_MASK

Rewrites = tuple[tuple[str, str], ...]

MAX_TOKENS = 96
# The vocabulary opens with one token for each kind of target, then these.
MARKS = ("xxtarget", "xxuser", "xxticker", "xxaccount", "xxamount")
TARGET_ID = len(KINDS)

_SPELLINGS = {
    "’": "'",
    "‘": "'",
    "“": '"',
    "”": '"',
    "…": "...",
    "\ufe0f": "",
    "\u200d": "",
    TARGET: " xxtarget ",
    NUMBER_MASK: " xxaccount ",
    EMAIL_MASK: " xxuser ",
}
_REWRITES = (
    (r"https?://\S+|pic\.twitter\.com/\S+", " http "),
    (r"^RT |[\x{1F3FB}-\x{1F3FF}]", " "),
    (r"@[A-Za-z0-9_]+(?:\.[a-z0-9-]+\.[a-z]+)?", " xxuser "),
    (r"\$[A-Za-z][A-Za-z0-9_]*(?:\.[A-Za-z]{1,2}(?-u:\b))?", " xxticker "),
    (r"[:;=]-?(?:\)|D(?-u:\b))", "🙂"),
    (r":'?-?\(", "🙁"),
    (r"(?:^|[\s(])[-−]\$?([0-9])", " minus $1"),
    (r"[0-9][0-9,.:]+[0-9]", " xxamount "),
    (r"([a-z])([A-Z])", "$1 $2"),  # #WorstBankEver
)
# Time goes with the number of tokens, so those that say little are left out.
_TERSE = (
    (r"(?i)n't", "nt"),
    (r"(?i)'(?:s|m|re|ve|ll|d)(?-u:\b)|[-'#:;()*/|_~^=\[\]–—•]|[.\s]+$", " "),
    (r"([\p{So}])", " $1 "),  # Emoji come in runs with no spaces.
)


@dataclass(frozen=True)
class Pieces:
    """The ids of all rows end to end. Each row opens with the kind of its target."""

    ids: NDArray[np.int32]
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]

    def matrix(self, rows: NDArray[np.int64]) -> NDArray[np.int32]:
        """The ids of rows that have one length."""
        return self.ids[self.starts[rows, None] + np.arange(self.lengths[rows[0]])]

    def groups(self, rows: NDArray[np.int64], most_rows: int) -> list[NDArray[np.int64]]:
        """The rows in groups of one length. With no padding, a row's group cannot affect it."""
        lengths = self.lengths[rows]
        alike = (rows[lengths == length] for length in np.unique(lengths))
        return [part for same in alike for part in np.array_split(same, -(-len(same) // most_rows))]


def summary_weights(ids: NDArray[np.int32]) -> NDArray[np.float32]:
    """How a row is summed up: half from all its tokens, half from the first and the target's."""
    marked = ids <= TARGET_ID
    weights = (marked / marked.sum(axis=1, keepdims=True) + 1 / ids.shape[1]) / 2
    return np.asarray(weights[:, None], np.float32)


def make_tokenizer(tokens: list[str]) -> Tokenizer:
    ids = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]", max_input_chars_per_word=30))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def spell(posts: pl.DataFrame, style: Rewrites = _TERSE) -> pl.Series:
    """The text as the tokenizer gets it: names and amounts masked, hashtags split into words."""
    text = pl.col("text").str.replace_many(_SPELLINGS)
    for pattern, replacement in (*_REWRITES, *style):
        text = text.str.replace_all(pattern, replacement)
    return focus(mask_target(posts)).to_frame("text").select(text).to_series()


def encode(posts: pl.DataFrame, tokenizer: Tokenizer, style: Rewrites = _TERSE) -> Pieces:
    kinds = kinds_of(posts).tolist()
    texts = spell(posts, style).to_list()
    encodings = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
    rows = [[kind, *encoding.ids] for kind, encoding in zip(kinds, encodings, strict=True)]
    ids = np.fromiter(chain.from_iterable(rows), np.int32)
    # A run of one token ("!!!!", ten handles, ten rockets) says little more than the first.
    opens = ids < len(KINDS)
    ids = ids[opens | (ids != np.roll(ids, 1))]
    starts = np.flatnonzero(ids < len(KINDS))
    return Pieces(ids, starts, np.minimum(np.diff(starts, append=len(ids)), MAX_TOKENS))
