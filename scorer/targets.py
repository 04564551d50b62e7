"""Finds the target in a text, and the part of a long text that is about it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

KINDS = ("none", "handle", "name", "cashtag")
GENRES = (*KINDS, "news")
"""What labels are calibrated by. News has no target, but a link, a cashtag or a headline's form."""

LONG_TEXT = 320
"""Bytes. Anything up to the length of an ordinary post is read whole."""

TARGET = "\ue000"
"""Stands in for the target. A private-use character, so no word can be mistaken for it."""

_EDGE = r"(?-u:\b)"
_HELP_DESK = r"_?(?:help|support|cares?|assist)"
_IN_SENTENCE = r"(?:[^.!?\n]|[.!?][^\s])"
_SENTENCE_END = r"[.!?\s]+"
# "It", "they" and the like carry the subject on into the next sentence.
_FOLLOW_UP = r"(?i:(?:it|its|they|their|you|your|the (?:bank|company|stock|shares|app))\b)"
_PASSAGE = f"{_IN_SENTENCE}*{TARGET}{_IN_SENTENCE}*(?:{_SENTENCE_END}{_FOLLOW_UP}{_IN_SENTENCE}*)*"
_LEAD_IN = 200
_READ = 600


def kinds_of(posts: pl.DataFrame) -> NDArray[np.int32]:
    """The kind of each row's target, as an index into `KINDS`."""
    target = pl.col("target").cast(pl.String)
    kind = (
        pl.when(target.str.starts_with("@"))
        .then(KINDS.index("handle"))
        .when(target.str.starts_with("$"))
        .then(KINDS.index("cashtag"))
        .when(target.str.len_bytes() > 0)
        .then(KINDS.index("name"))
        .otherwise(KINDS.index("none"))
    )
    return posts.select(kind).to_series().to_numpy()


def by_genre(table: dict[str, list[float]]) -> NDArray[np.float32]:
    """A manifest's table as an array in the order of `GENRES`."""
    return np.array([table[genre] for genre in GENRES], np.float32)


def _pattern(target: pl.Expr) -> pl.Expr:
    """Matches the usual spellings: `@AcmeBank_help` also finds `@acmebank` and `Acme Bank`."""
    company = (
        target.str.replace(r"^[@#]", "")
        .str.replace(f"(?i)^(.{{3,}}?){_HELP_DESK}$", "$1")
        .str.replace_all(r"([a-z])([A-Z])", "$1 $2")
        .str.replace(r"(?i)(\w)(bank)$", "$1 $2")
        .str.escape_regex()
        .str.replace_all(r"[\s_]+", "[ _]?")
    )
    start = pl.when(target.str.contains(r"^[@#]?[A-Za-z0-9]")).then(pl.lit(_EDGE))
    end = pl.when(target.str.contains(r"[A-Za-z0-9_]$")).then(pl.lit(_EDGE))
    name = pl.concat_str(
        pl.lit("@?"), start, company, pl.lit(f"(?:{_HELP_DESK})?"), ignore_nulls=True
    )
    body = pl.when(target.str.starts_with("$")).then(target.str.escape_regex()).otherwise(name)
    return pl.concat_str(pl.lit("(?i)"), body, end, ignore_nulls=True)


def mask_target(posts: pl.DataFrame) -> pl.Series:
    """The texts with each mention of the row's target replaced by `TARGET`."""
    target = pl.col("target").cast(pl.String).str.strip_chars().str.head(100)
    text = pl.col("text").fill_null("").str.replace_all(TARGET, " ", literal=True)
    pattern = pl.when(target.str.contains(r"\w")).then(_pattern(target)).otherwise(pl.lit(TARGET))
    # Sorted, each pattern is compiled once however many targets the batch holds.
    return (
        posts.select(text, pattern.alias("pattern"))
        .with_row_index()
        .sort("pattern")
        .select("index", pl.col("text").str.replace_all(pl.col("pattern"), TARGET))
        .sort("index")["text"]
    )


def focus(masked: pl.Series) -> pl.Series:
    """Cut each long text down to its sentences about the target, or else to its opening."""
    rows = (masked.str.len_bytes() > LONG_TEXT).arg_true()
    if rows.is_empty():
        return masked
    text = pl.col("text")
    passages = text.str.extract_all(_PASSAGE).list.join(". ")
    # Without full stops one "sentence" can run for pages before it reaches the target.
    skipped = passages.str.split(TARGET).list.first().str.len_chars().cast(pl.Int64) - _LEAD_IN
    part = (
        pl.when((text.str.len_chars() > LONG_TEXT) & text.str.contains(TARGET, literal=True))
        .then(passages.str.slice(skipped.clip(0), _READ))
        .otherwise(text.str.head(_READ))
    )
    return masked.clone().scatter(
        rows, masked.gather(rows).to_frame("text").select(part).to_series()
    )
