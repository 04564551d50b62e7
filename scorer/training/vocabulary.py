"""Extends the base model's vocabulary with our marks, emoji and the words that posts favour."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from tokenizers import Tokenizer

from scorer.dictionary import FOLDER as LEXICONS
from scorer.targets import KINDS
from scorer.wordpieces import MARKS, spell

_KIND_MEANINGS = ("", " you", " company", " stock")
_MARK_MEANINGS = ("company", "@", "$", "account number", "100")
_EMOJI = (
    *range(0x2190, 0x2200),
    *range(0x2300, 0x2400),
    *range(0x25A0, 0x27C0),
    *range(0x2B00, 0x2B60),
    *range(0x1F300, 0x1FB00),
)
_NEGATED = re.compile(r"^(do|does|did|is|was|are|were|has|have|had|could|would|should)nt$")
_IRREGULAR = {"cant": "cannot", "wont": "will not", "aint": "is not"}
_SIZE = 24_000
_COMMON = 30
_LABELLED_WORTH = 10
_LEANING_SETS = ("sentiment140", "stocktwits")
_SMOOTHING = 30


@dataclass(frozen=True)
class Vocabulary:
    tokens: list[str]
    meanings: list[list[int]]
    """For each token, the base model's tokens whose average it starts from."""

    polarities: NDArray[np.float32]
    """For each token, its VADER valence, that valence's size, and its leaning in two big sets."""


def own_tokens(opener: str) -> dict[str, str]:
    """The tokens that every vocabulary opens with, each with the words that it starts from."""
    kinds = {f"[{kind}]": opener + text for kind, text in zip(KINDS, _KIND_MEANINGS, strict=True)}
    return kinds | dict(zip(MARKS, _MARK_MEANINGS, strict=True))


def emoji_names() -> dict[str, str]:
    names = {chr(code): unicodedata.name(chr(code), "").lower() for code in _EMOJI}
    return {sign: name for sign, name in names.items() if name}


def extend(base: Tokenizer, rows: pl.DataFrame) -> Vocabulary:
    known = base.get_vocab()
    valences = dict(
        pl.read_parquet(LEXICONS / "vader.parquet", columns=["word", "strength"]).iter_rows()
    )
    labelled = rows.filter(~pl.col("source").is_in(_LEANING_SETS))
    counts = _counts(spell(labelled))
    words = [
        word
        for word, count in sorted(counts.items())
        if word.isascii() and count >= (2 if word in valences else _COMMON)
    ]
    seen = _counts(rows["text"]) + Counter(
        {word: _LABELLED_WORTH * n for word, n in counts.items()}
    )
    new = {word: _NEGATED.sub(r"\1 not", word) for word in words} | _IRREGULAR | emoji_names()
    added = own_tokens("[CLS]")
    added |= {
        token: text for token, text in new.items() if token not in known and token not in added
    }
    added = {token: text for token, text in added.items() if _is_needed(token, seen)}
    kept = _most_used(base, seen, _SIZE - len(added))
    tokens = [*added, *kept]
    meanings = [base.encode(text, add_special_tokens=False).ids for text in added.values()]
    valence = np.array([valences.get(token, 0) / 2 for token in tokens])
    leanings = [_leaning(rows.filter(source=name), tokens) for name in _LEANING_SETS]
    polarities = np.stack([valence, abs(valence), *leanings], axis=1).astype(np.float32)
    return Vocabulary(tokens, meanings + [[known[token]] for token in kept], polarities)


def _counts(texts: pl.Series) -> Counter[str]:
    plain = texts.str.replace_all(r"[@$]\w+|http\S+", "").str.to_lowercase()
    words = plain.str.extract_all(r"[a-z]+|[0-9]{1,2}|[^\sa-z0-9]").explode().drop_nulls()
    return Counter(dict(words.value_counts().iter_rows()))


def _is_needed(token: str, seen: Counter[str]) -> bool:
    """Pictures are kept even if unseen, since their names say what they mean; symbols are not."""
    return len(token) > 1 or token >= "\U0001f300" or token in seen


def _most_used(base: Tokenizer, seen: Counter[str], size: int) -> list[str]:
    """The base tokens most worth their 384 bytes. Any English word can still be spelt with them."""
    uses: Counter[str] = Counter()
    for encoding, count in zip(
        base.encode_batch(list(seen), add_special_tokens=False), seen.values(), strict=True
    ):
        uses.update(dict.fromkeys(encoding.tokens, count))
    ids = base.get_vocab()
    letters = {t for t in ids if t.isascii() and len(t.removeprefix("##")) == 1} | {"[UNK]"}
    return sorted(ids, key=lambda token: (token not in letters, -uses[token], ids[token]))[:size]


def _leaning(rows: pl.DataFrame, tokens: list[str]) -> NDArray[np.float64]:
    """Smoothed log odds of a positive label, given the token."""
    rates = []
    for label in ("positive", "negative"):
        texts = rows.filter(label=label)["text"]
        counts = _counts(texts)
        scale = len(rows) / 2 / max(len(texts), 1)
        rates.append(np.array([counts[token] for token in tokens]) * scale + _SMOOTHING)
    leaning: NDArray[np.float64] = np.log(rates[0] / rates[1])
    return leaning
