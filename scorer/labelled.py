"""Reads files of labelled texts, for training and evaluation."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import polars as pl

from tickertone_core.errors import UserError
from tickertone_core.input_file import InputFile, open_input
from tickertone_core.schemas import LABELS
from tickertone_core.tables import Layout, Unreadable, table_rows
from tickertone_core.text import prepare

LABELLED = pl.Schema(
    {
        "text": pl.String(),
        "label": pl.String(),
        "target": pl.String(),
        "score": pl.Float64(),
        "spans": pl.List(pl.String()),
    }
)
"""Only `text` and `label` are never null."""

SPAN_SEPARATOR = "|"
_SENTIMENT140_COLUMNS = ("label", "id", "date", "query", "user", "text")
_SENTIMENT140_START = re.compile(r"[024],\d+,\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}")
_SENTIMENT140_LABELS = {"0": "negative", "2": "neutral", "4": "positive"}
_SYNONYMS = {"bullish": "positive", "bearish": "negative", "pos": "positive", "neg": "negative"}
_RAW = {"row": pl.Int64(), **LABELLED, "score": pl.String()}


class _Row(msgspec.Struct, gc=False):
    text: str | None = None
    label: str | int | None = None
    target: str | None = None
    score: float | str | None = None
    spans: list[str] | None = None


def read_labelled(
    path: Path, labels: tuple[str, ...] = LABELS, needs: Literal["label", "score"] = "label"
) -> pl.DataFrame:
    """The rows of a JSON Lines, CSV, Excel or Sentiment140 file, with texts as scorers see them.

    In a file of scores without labels, each row is labelled by its score's sign.
    """
    with open_input(path) as file:
        read = _json_lines if file.opening.startswith("{") else _table
        chunks = [_checked(chunk, path, labels, needs) for chunk in read(file)]
    rows = pl.concat([LABELLED.to_frame(), *chunks])
    if rows.is_empty():
        raise UserError(f"{path} has no rows. Each needs a `text` and a `label`.")
    return rows


def require_two_classes(rows: pl.DataFrame, path: Path | str) -> None:
    found = rows["label"].unique()
    if len(found) < 2:
        held = f"all {len(rows):,} rows are '{found[0]}'" if len(found) else "no row is usable"
        raise UserError(f"In {path}, {held}. At least two classes are needed.")


def signed_and_balanced(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the label as a `sign`, and a `weight` under which every sign weighs the same."""
    signs = {"positive": 1, "negative": -1, "neutral": 0, "noise": 0}
    return rows.with_columns(sign=pl.col("label").replace_strict(signs)).with_columns(
        weight=pl.len() / pl.len().over("sign") / pl.col("sign").n_unique()
    )


def number(text: pl.Expr) -> pl.Expr:
    """A small number, with a decimal point or comma. Null if it is none."""
    plain = text.str.strip_chars().str.replace_many([",", "−"], [".", "-"])
    return plain.cast(pl.Float64, strict=False)


def refuse_unreadable(name: str, unreadable: Unreadable) -> None:
    """A model trained or judged on part of a file would mislead, so no row is passed over."""
    for row, cause in unreadable:
        raise UserError(f"{name}, row {row}: {cause.rstrip('.')}.")


def _json_lines(file: InputFile) -> Iterator[pl.DataFrame]:
    decode = msgspec.json.Decoder(_Row).decode
    for block in file.blocks():
        numbers, rows = [], []
        for row, line in enumerate(block.data.split(b"\n"), block.first_line):
            if line.strip():
                try:
                    rows.append(decode(line))
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                    refuse_unreadable(file.name, [(row, str(error))])
                numbers.append(row)
        columns = {name: [getattr(row, name) for row in rows] for name in LABELLED}
        yield pl.DataFrame({"row": numbers, **columns}, _RAW, strict=False)
    refuse_unreadable(file.name, file.damage)


def _table(file: InputFile) -> Iterator[pl.DataFrame]:
    layout = Layout(
        {
            "text": ("text", "tweet", "message", "sentence"),
            "label": ("label", "sentiment", "class"),
            "target": ("target", "cashtag"),
            "score": ("score", "sentiment score"),
            "spans": ("spans",),
        },
        required=("text",),
        headerless=_sentiment140_columns,
        hint="Name the columns `text` and `label`, or use JSON Lines.",
    )
    for rows in table_rows(file, layout):
        refuse_unreadable(file.name, rows.unreadable)
        codes = _SENTIMENT140_LABELS if rows.header.names == _SENTIMENT140_COLUMNS else {}
        yield rows.cells.rename({"line": "row"}).with_columns(
            pl.col("label").replace(codes),
            pl.col("spans").str.split(SPAN_SEPARATOR).list.eval(pl.element().str.strip_chars()),
        )


def _sentiment140_columns(row: list[str]) -> tuple[str, ...] | None:
    is_sentiment140 = len(row) == 6 and _SENTIMENT140_START.fullmatch(",".join(row[:3]))
    return _SENTIMENT140_COLUMNS if is_sentiment140 else None


def _checked(chunk: pl.DataFrame, path: Path, labels: tuple[str, ...], needs: str) -> pl.DataFrame:
    written = pl.col("score").str.strip_chars().replace("", None)
    score = number(written)
    sign = score.fill_nan(None).sign().cast(pl.Int8, strict=False)
    by_sign = sign.replace_strict({1: "positive", 0: "neutral", -1: "negative"}, default=None)
    label = pl.col("label").str.strip_chars().str.to_lowercase().replace({**_SYNONYMS, "": None})
    rows = chunk.with_columns(
        written=written,
        score=score,
        label=pl.when(label.is_null().all()).then(by_sign).otherwise(label),
        target=pl.col("target").str.strip_chars().replace("", None),
    )
    choices = ", ".join(labels)
    faults = {
        "there is no `text`": pl.col("text").is_null(),
        "the score '{written}' is not a number from -1 to 1": pl.col("written").is_not_null()
        & ~pl.col("score").is_between(-1, 1).fill_null(False),
        "there is no `score`. Give a number from -1 to 1": pl.col("score").is_null()
        & (needs == "score"),
        f"there is no `label`. Give one of {choices}": pl.col("label").is_null(),
        f"unknown label '{{label:.40}}'. Use one of {choices}": ~pl.col("label").is_in(labels),
    }
    for cause, is_faulty in faults.items():
        for row in rows.filter(is_faulty).head(1).iter_rows(named=True):
            raise UserError(f"{path}, row {row['row']}: {cause.format(**row)}.")
    rows = rows.with_columns(text=prepare(rows["text"]))
    if rows["spans"].null_count() < len(rows):
        prepared = pl.element().map_batches(prepare, pl.String, is_elementwise=True)
        rows = rows.with_columns(pl.col("spans").list.eval(prepared))
    return rows.select(LABELLED.names())
