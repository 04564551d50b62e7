"""One reader for each lexicon's file format. Each gives `word`, `pos` and a signed `strength`."""

import logging
import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from scorer.dictionary import PartOfSpeech
from scorer.labelled import number, refuse_unreadable
from tickertone_core.errors import UserError
from tickertone_core.input_file import open_input
from tickertone_core.tables import Layout, read_table

log = logging.getLogger(__name__)

PENN_TAGS = {"NN": "noun", "VB": "verb", "JJ": "adjective", "RB": "adverb"}
_PARTS = {
    **{name: name for name in PENN_TAGS.values()},
    **{"n": "noun", "v": "verb", "a": "adjective", "adj": "adjective"},
    **{"r": "adverb", "adv": "adverb"},
}
_POLARITIES = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
_ONE_WORD = r"^\p{L}[\p{L}\p{M}0-9]*(?:-[\p{L}\p{M}0-9]+)*$"
_POLARITY_CELL = r"positive|negative|neutral|[+-]?\d{1,2}(?:\.\d+)?"
_LINE = pl.col("line")
_WORD = pl.col("word").str.strip_chars().str.to_lowercase().str.replace_all("['’]", "")
_WORD_LIST = Layout(
    {
        "word": ("word", "term", "token"),
        "polarity": ("polarity", "sentiment", "label", "score", "valence"),
        "pos": ("pos", "part of speech"),
    },
    required=("word", "polarity"),
    headerless=lambda row: (
        ("word", "polarity")
        if len(row) == 2 and re.fullmatch(_POLARITY_CELL, row[1].strip().lower())
        else None
    ),
    hint="Give each word a polarity: positive, negative, neutral or a number.",
)


def opinion(folder: Path) -> pl.DataFrame:
    """Hu and Liu's folder, with `positive-words.txt` and `negative-words.txt`."""
    lists = [
        _lines(folder / f"{label}-words.txt").select(word=_LINE, strength=_POLARITIES[label])
        for label in ("positive", "negative")
    ]
    return _entries(pl.concat(lists), folder, "the Opinion Lexicon")


def mpqa(path: Path) -> pl.DataFrame:
    """Lines of `key=value`, in which keys may repeat or be out of place."""

    def value(key: str) -> pl.Expr:
        return _LINE.str.extract(rf"\b{key}=(\S+)")

    polarities = {**_POLARITIES, "both": 0.0, "weakneg": -1.0}
    rows = _lines(path).select(
        word=value("word1"),
        pos=value("pos1"),
        strength=value("priorpolarity").replace_strict(polarities, default=None),
    )
    return _entries(rows, path, "MPQA's subjectivity lexicon")


def sentiwordnet(path: Path) -> pl.DataFrame:
    """Positive minus negative score, averaged over a word's senses; the nth sense weighs 1/n."""
    sense = pl.col("term").str.extract(r"#(\d+)$").cast(pl.Int32)
    score = number(_field(2)) - number(_field(3))
    rows = (
        _lines(path)
        .select(pos=_field(0), score=score, term=_field(4).str.split(" "))
        .drop_nulls()
        .explode("term")
        .group_by("pos", word=pl.col("term").str.replace(r"#\d+$", ""))
        .agg(strength=((pl.col("score") / sense).sum() / (1 / sense).sum()).round(3))
        .filter(pl.col("strength") != 0)
    )
    return _entries(rows, path, "SentiWordNet")


def pattern(path: Path) -> pl.DataFrame:
    """Pattern's XML, averaged over a word's senses. Its own scorer's threshold of 0.1 applies."""
    try:
        senses = [
            (word.get("form"), PENN_TAGS.get(word.get("pos", "")[:2]), word.get("polarity"))
            for word in ElementTree.parse(path).iter("word")
        ]
    except ElementTree.ParseError:
        senses = []
    rows = (
        pl.DataFrame(senses, dict.fromkeys(("word", "pos", "polarity"), pl.String), orient="row")
        .group_by("word", "pos")
        .agg(strength=number(pl.col("polarity")).mean().round(3))
        .filter(pl.col("strength").abs() >= 0.1)
    )
    return _entries(rows, path, "Pattern's lexicon")


def valences(path: Path) -> pl.DataFrame:
    """AFINN and VADER: a word, a tab and a number."""
    rows = _lines(path).select(word=_field(0), strength=number(_field(1)))
    return _entries(rows, path, "a list of words, tabs and numbers")


def nrc(path: Path) -> pl.DataFrame:
    """A word, an emotion or polarity, and 0 or 1, with tabs between."""
    rows = (
        _lines(path)
        .filter(_field(2) == "1")
        .select(word=_field(0), strength=_field(1).replace_strict(_POLARITIES, default=None))
    )
    return _entries(rows, path, "NRC's word-level lexicon")


def loughran_mcdonald(path: Path) -> pl.DataFrame:
    """The master dictionary. A cell holds the year of entry, negated if the word has left."""
    columns = ("word", "positive", "negative")
    table = _table(path, Layout({name: (name,) for name in columns}, columns))
    positive, negative = (
        number(pl.col(name)).fill_null(0) > 0 for name in ("positive", "negative")
    )
    rows = table.filter(positive | negative).select(
        "word", strength=positive.cast(pl.Float64) - negative.cast(pl.Float64)
    )
    return _entries(rows, path, "Loughran and McDonald's master dictionary")


def word_list(path: Path) -> pl.DataFrame:
    """A user's table: `word`, `polarity` (a label or a signed number) and optionally `pos`."""
    table = _table(path, _WORD_LIST)
    polarity = pl.col("polarity").str.strip_chars().str.to_lowercase()
    rows = table.with_columns(
        strength=polarity.replace_strict(_POLARITIES, default=number(polarity)).fill_nan(None)
    )
    for row in rows.filter(pl.col("strength").is_null()).head(1).iter_rows(named=True):
        raise UserError(
            f"{path}, row {row['line']}: the polarity '{row['polarity'] or ''}' is not "
            f"{', '.join(_POLARITIES)} or a number."
        )
    if len(unusable := rows.filter(~_WORD.str.contains(_ONE_WORD))):
        first = unusable.row(0, named=True)
        log.warning(
            "%s: only single words can match, so %d entries are skipped, such as '%s' in row %d.",
            *(path, len(unusable), first["word"], first["line"]),
        )
    return _entries(rows, path, "a word list")


def _table(path: Path, layout: Layout) -> pl.DataFrame:
    parts = [pl.DataFrame(schema={"line": pl.Int64} | dict.fromkeys(layout.columns, pl.String))]
    for rows in read_table(path, layout):
        refuse_unreadable(str(path), rows.unreadable)
        parts.append(rows.cells)
    return pl.concat(parts, how="diagonal")


def _lines(path: Path) -> pl.DataFrame:
    with open_input(path) as file:
        # The few entries that are not UTF-8 in the originals are not English words either.
        lines = file.whole(as_text=True).decode(errors="replace").splitlines()
        refuse_unreadable(file.name, file.damage)
    return pl.DataFrame({"line": lines}, {"line": pl.String})


def _field(position: int) -> pl.Expr:
    return _LINE.str.split("\t").list.get(position, null_on_oob=True).str.strip_chars()


def _entries(rows: pl.DataFrame, path: Path, expected: str) -> pl.DataFrame:
    """Spell words as cleaning does, and leave out what no token can match, such as phrases."""
    pos = pl.col("pos").str.to_lowercase() if "pos" in rows else pl.lit(None, pl.String)
    entries = rows.select(
        word=_WORD,
        pos=pos.replace_strict(_PARTS, default=None).cast(PartOfSpeech),
        strength="strength",
    ).filter(pl.col("word").str.contains(_ONE_WORD), pl.col("strength").is_not_null())
    if entries.is_empty():
        raise UserError(f"{path} holds no words. It should be {expected}.")
    return entries
