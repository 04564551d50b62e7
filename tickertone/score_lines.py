"""JSON Lines in, the same lines out with their scores added."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec
import polars as pl

from scorer.base import Scorer
from tickertone.scoring import score_raw
from tickertone_core.errors import UserError
from tickertone_core.input_file import Block, open_input
from tickertone_core.lax_json import mended

log = logging.getLogger(__name__)

_BLOCK_BYTES = 4 * 2**20
_POST = pl.Schema({"text": pl.String(), "target": pl.String()})
_ROW = pl.Schema({**_POST, "line": pl.String(), "error": pl.String()})
_NESTED_FIELD = r'"(?:text|target)"\s*:\s*[\[{]'
_PLAIN_VALUE = r'(?:"[^"\\]*"|[-+.0-9a-zA-Z]+)'


class _Post(msgspec.Struct):
    text: str | int | float
    target: str | int | float | None = None


def score_lines(path: Path, scorer: Scorer, output: IO[bytes], *, explain: bool) -> None:
    """A line that cannot be scored keeps its place, with an `error` and a null label."""
    failed = scored = 0
    with open_input(path, _BLOCK_BYTES) as file:
        for rows in map(_parse, file.blocks()):
            errors = rows["error"].drop_nulls()
            failed, scored = failed + len(errors), scored + len(rows) - len(errors)
            if failed and not scored:
                raise UserError(f"{file.name}, {errors[0]}.\nEach line must be JSON with a `text`.")
            answers = score_raw(rows, scorer, explain=explain)
            lines = _without(rows["line"], answers.columns)
            if len(errors):
                bad = rows["error"].is_not_null().arg_true()
                lines = lines.clone().scatter(bad, _without(lines.gather(bad), ["error"]))
                log.warning("\n".join(f"{file.name}, {error}" for error in errors))
                answers = answers.select(pl.when(rows["error"].is_null()).then(pl.all()))
                answers = answers.with_columns(rows["error"])
            _write(lines, answers, output)
        if file.damage:
            raise UserError("{}, line {}: {}.".format(file.name, *file.damage[0]))
    if failed:
        raise UserError(f"{failed:,} of the lines could not be scored, and have a null label.")


def _parse(block: Block) -> pl.DataFrame:
    with suppress(pl.exceptions.PolarsError):
        posts = pl.read_ndjson(block.data, schema=_POST)
        lines = pl.read_lines(block.data).to_series().str.strip_chars()
        lines = lines if len(lines) == len(posts) else lines.filter(lines != "")
        if len(lines) == len(posts) and _all_plain(posts, lines):
            return posts.with_columns(line=lines, error=pl.lit(None, pl.String))
    numbered = enumerate(block.data.split(b"\n"), block.first_line)
    return pl.DataFrame([_parse_one(n, line) for n, line in numbered if line.strip()], _ROW)


def _all_plain(posts: pl.DataFrame, lines: pl.Series) -> bool:
    """Polars reads a list or an object as its text, where we want an error."""
    opens = (pl.all().str.starts_with(bracket) for bracket in "[{")
    suspects = lines.filter(posts.select(pl.any_horizontal(opens)).to_series())
    return not (posts["text"].has_nulls() or suspects.str.contains(_NESTED_FIELD).any())


def _parse_one(number: int, line: bytes) -> dict[str, str | None]:
    kept = "{}"
    try:
        line = _as_strict_json(line.strip())
        if line.startswith(b"{"):
            kept = line.decode()
        post = msgspec.json.decode(line, type=_Post)
    except (ValueError, RecursionError) as error:
        return {"line": kept, "error": f"line {number}: {getattr(error, 'msg', error)}"}
    target = None if post.target is None else str(post.target)
    return {"line": kept, "text": str(post.text), "target": target}


def _as_strict_json(line: bytes) -> bytes:
    try:
        msgspec.json.decode(line)
    except ValueError:
        return mended(line)
    return line


def _without(lines: pl.Series, names: list[str]) -> pl.Series:
    """Drop the fields that are about to be added. The others stay as they were written."""
    key = '"(?:{})"\\s*:'.format("|".join(names))
    if not lines.str.contains(key).any():
        return lines
    if not lines.str.contains(r'[:\[,]\s*\{\s*"').any():  # No inner object has keys of its own.
        lines = lines.str.replace_all(rf",\s*{key}\s*{_PLAIN_VALUE}", "")
    rows = lines.str.contains(key).arg_true()
    objects = map(msgspec.json.Decoder(dict[str, msgspec.Raw]).decode, lines.gather(rows))
    rest = ({name: raw for name, raw in fields.items() if name not in names} for fields in objects)
    return lines.clone().scatter(rows, [msgspec.json.encode(fields).decode() for fields in rest])


def _write(lines: pl.Series, answers: pl.DataFrame, output: IO[bytes]) -> None:
    added = pl.struct(pl.all()).struct.json_encode().str.strip_prefix("{")
    if "error" in answers.columns:
        added = added.str.replace(',"error":null', "", literal=True)
    halves = answers.select(lines.str.strip_suffix("}"), added=added)
    if "error" in answers.columns:
        halves = halves.select(pl.concat_str(pl.all(), separator=",").str.replace(r"^\{\s*,", "{"))
    halves.write_csv(output, include_header=False, quote_style="never")  # A comma joins the two.
    output.flush()
