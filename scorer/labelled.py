"""Reads files of labelled texts, for training and evaluation."""

import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import msgspec
import polars as pl

from tickertone_core.errors import UserError
from tickertone_core.schemas import LABELS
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
_CHUNK_BYTES = 2**24
_SENTIMENT140_ROW = re.compile(rb'"?[024]"?,"?\d+"?,"?\w{3} \w{3} \d\d ')
_SENTIMENT140_LABELS = {"0": "negative", "2": "neutral", "4": "positive"}
_SYNONYMS = {"bullish": "positive", "bearish": "negative", "pos": "positive", "neg": "negative"}
_RAW = {"row": pl.Int64(), **LABELLED, "score": pl.String()}


class _Row(msgspec.Struct, gc=False):
    text: str | None = None
    label: str | int | None = None
    target: str | None = None
    score: float | str | None = None
    spans: list[str] | None = None


def read_labelled(path: Path, labels: tuple[str, ...] = LABELS) -> pl.DataFrame:
    """The rows of a JSON Lines, CSV or Sentiment140 file, with texts as scorers see them.

    A row with a `score` and no `label` is labelled by the score's sign.
    """
    try:
        chunks = [_checked(chunk, path, labels) for chunk in _chunks(path)]
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UserError(f"{path} is cut short or damaged. Copy or download it again.") from None
    rows = pl.concat([LABELLED.to_frame(), *chunks])
    if rows.is_empty():
        raise UserError(f"{path} has no rows. Each needs a `text` and a `label`.")
    return rows


def require_two_classes(rows: pl.DataFrame, path: Path | str) -> None:
    found = rows["label"].unique()
    if len(found) < 2:
        held = f"all {len(rows):,} rows are '{found[0]}'" if len(found) else "no row is usable"
        raise UserError(f"In {path}, {held}. At least two classes are needed.")


def _chunks(path: Path) -> Iterator[pl.DataFrame]:
    with path.open("rb") as file:
        zipped = file.peek(2).startswith(b"\x1f\x8b")
        stream: Any = gzip.GzipFile(fileobj=file) if zipped else file
        if stream.peek(3).startswith(b"\xef\xbb\xbf"):
            stream.read(3)
        start = stream.peek(256).lstrip()
        if start.startswith(b"{"):
            yield from _json_lines(stream, path)
        elif _SENTIMENT140_ROW.match(start):
            yield from _sentiment140(stream, path)
        elif start:
            yield _table(path)


def _json_lines(stream: IO[bytes], path: Path) -> Iterator[pl.DataFrame]:
    decode = msgspec.json.Decoder(_Row).decode
    number = 0
    while lines := stream.readlines(_CHUNK_BYTES):
        numbers, rows = [], []
        for line in lines:
            number += 1
            if line.isspace():
                continue
            try:
                rows.append(decode(line))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise UserError(f"{path}, row {number}: {error}.") from None
            numbers.append(number)
        columns = {name: [getattr(row, name) for row in rows] for name in LABELLED}
        yield pl.DataFrame({"row": numbers, **columns}, _RAW, strict=False)


def _sentiment140(stream: IO[bytes], path: Path) -> Iterator[pl.DataFrame]:
    first = 1
    while lines := stream.readlines(_CHUNK_BYTES):
        # Only the last of the six columns can hold a comma, and none holds a line break.
        fields = pl.col("line").str.strip_chars_end().str.splitn(",", 6).struct
        text = fields[5].str.strip_prefix('"').str.strip_suffix('"')
        yield (
            pl.DataFrame({"line": b"".join(lines).decode("latin-1").split("\n")})
            .with_row_index("row", first)
            .filter(pl.col("line").str.contains(r"[^\s,]"))
            .select(
                "row",
                text=text.str.replace_all('""', '"', literal=True),
                label=fields[0].str.strip_chars('"').replace(_SENTIMENT140_LABELS),
            )
        )
        first += len(lines)


def _table(path: Path) -> pl.DataFrame:
    table = pl.read_csv(path, infer_schema=False).rename(lambda name: name.strip().lower())
    return table.with_row_index("row", 2)


def _checked(chunk: pl.DataFrame, path: Path, labels: tuple[str, ...]) -> pl.DataFrame:
    absent = {name: pl.lit(None, dtype) for name, dtype in _RAW.items() if name not in chunk}
    written = pl.col("score").str.strip_chars().replace("", None)
    score = written.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
    by_sign = score.fill_nan(None).sign().cast(pl.Int8, strict=False)
    label = pl.col("label").str.strip_chars().str.to_lowercase().replace({**_SYNONYMS, "": None})
    rows = chunk.with_columns(**absent).with_columns(
        written=written,
        score=score,
        label=label.fill_null(
            by_sign.replace_strict({1: "positive", 0: "neutral", -1: "negative"}, default=None)
        ),
        target=pl.col("target").str.strip_chars().replace("", None),
    )
    choices = ", ".join(labels)
    faults = {
        "there is no `text`": pl.col("text").is_null(),
        "the score '{written}' is not a number from -1 to 1": pl.col("written").is_not_null()
        & ~pl.col("score").is_between(-1, 1).fill_null(False),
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
