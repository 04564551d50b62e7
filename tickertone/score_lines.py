"""JSON Lines in, the same lines out with their scores added."""

import json
import logging
from operator import attrgetter
from pathlib import Path
from typing import IO

import msgspec
import polars as pl

from scorer.base import Scorer
from tickertone.scoring import score_raw
from tickertone_core.errors import UserError
from tickertone_core.input_file import Block, open_input

log = logging.getLogger(__name__)

_BLOCK_BYTES = 4 * 2**20


class _Post(msgspec.Struct, gc=False):
    text: str
    target: str | None = None


_decode_post = msgspec.json.Decoder(_Post).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def score_lines(path: Path, scorer: Scorer, output: IO[bytes], *, explain: bool) -> None:
    """A line that cannot be scored keeps its place, with an `error` and a null label."""
    failed = scored = 0
    with open_input(path, _BLOCK_BYTES) as file:
        for block in file.blocks():
            lines, posts, errors = _parse(block)
            scored += len(lines) - len(errors)
            if errors and not scored:
                raise UserError(f"{file.name}, {errors[0]}.\nEach line must be JSON with a `text`.")
            answers = score_raw(_frame(posts), scorer, explain=explain)
            if errors:
                answers = _with_errors(answers, errors, len(lines))
                failed += len(errors)
                log.warning("\n".join(f"{file.name}, {error}" for error in errors.values()))
            if any(f'"{name}"'.encode() in block.data for name in answers.columns):
                lines = _without(lines, answers.columns)
            _write(lines, answers, output)
        if file.damage:
            raise UserError("{}, line {}: {}.".format(file.name, *file.damage[0]))
    if failed:
        raise UserError(f"{failed:,} lines could not be scored; they have a null label.")


def _parse(block: Block) -> tuple[list[bytes], list[_Post], dict[int, str]]:
    lines = block.data.split(b"\n")[:-1]
    try:
        return lines, list(map(_decode_post, lines)), {}
    except (ValueError, RecursionError):
        pass
    kept: list[bytes] = []
    posts, errors = [], {}
    for number, line in enumerate(lines, block.first_line):
        if not line.strip():
            continue
        fields = None
        try:
            # Texts cut in the middle of an emoji are common, and only `json` reads them.
            fields = json.loads(line.decode(errors="replace"))
            line = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
            posts.append(_decode_post(line))
        except (ValueError, RecursionError) as error:
            errors[len(kept)] = f"line {number}: {getattr(error, 'msg', error)}"
        kept.append(line if isinstance(fields, dict) else b"{}")
    return kept, posts, errors


def _frame(posts: list[_Post]) -> pl.DataFrame:
    names = ("text", "target")
    return pl.DataFrame([pl.Series(n, list(map(attrgetter(n), posts)), pl.String) for n in names])


def _with_errors(answers: pl.DataFrame, errors: dict[int, str], rows: int) -> pl.DataFrame:
    error = pl.Series("error", [errors.get(row) for row in range(rows)], pl.String)
    places = pl.when(error.is_null()).then(error.is_null().cum_sum() - 1)
    return answers.select(pl.all().gather(places)).with_columns(error)


def _without(lines: list[bytes], names: list[str]) -> list[bytes]:
    """Drop the fields that are about to be added. The others stay as they were written."""
    rows = list(map(_decode_fields, lines))
    for name in set(names) - {"error"}:
        for row in rows:
            row.pop(name, None)
    return list(map(msgspec.json.encode, rows))


def _write(lines: list[bytes], answers: pl.DataFrame, output: IO[bytes]) -> None:
    line = pl.lit(pl.Series(lines, dtype=pl.Binary)).cast(pl.String)
    opening = line.str.strip_chars().str.strip_suffix("}")
    added = pl.struct(pl.all()).struct.json_encode().str.strip_prefix("{")
    if "error" in answers.columns:
        added = added.str.replace(',"error":null', "", literal=True)
    comma = pl.when(opening == "{").then(pl.lit("")).otherwise(pl.lit(","))
    joined = answers.select(pl.concat_str(opening, comma, added))
    joined.write_csv(output, include_header=False, quote_style="never")
    output.flush()
