"""Prints frames as a table, as CSV that is safe in a spreadsheet, or as JSON."""

import sys

import polars as pl

_FORMULA_START = r"^([=+\-@\t\r])"
_CONTROL_CHARACTER = r"\p{Cc}"


def print_frame(frame: pl.DataFrame, output_format: str) -> None:
    render = {"table": to_table, "csv": to_csv, "json": to_json}[output_format]
    sys.stdout.write(render(frame))


def to_json(frame: pl.DataFrame) -> str:
    return frame.write_json() + "\n"


def to_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return (
        _flat(frame).with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1")).write_csv()
    )


def to_table(frame: pl.DataFrame) -> str:
    columns = []
    for series in _flat(frame):
        cells = series.cast(pl.String).str.replace_all(_CONTROL_CHARACTER, " ").fill_null("-")
        cells = pl.concat([pl.Series(series.name, [series.name]), cells])
        pad = cells.str.pad_start if series.dtype.is_numeric() else cells.str.pad_end
        columns.append(pad(cells.str.len_chars().top_k(1).item()))
    lines = pl.select(pl.concat_str(columns, separator="  ").str.strip_chars_end().str.join("\n"))
    return f"{lines.item()}\n"


def readable_counts(rows: pl.DataFrame, by: str) -> pl.DataFrame:
    """One short time column, and none that would be empty or the same all the way down."""
    when = pl.col("end" if by == "session" else "start")
    label = when.str.head(16 if by == "hour" else 10).str.replace("T", " ")
    is_repeated = pl.struct("entity", label).is_duplicated()  # The clocks went back.
    label = pl.when(is_repeated).then(label + when.str.tail(6)).otherwise(label)
    rows = rows.select("entity", label.alias(by), pl.exclude("entity", "start", "end"))
    hidden = [name for name in ("close", "coverage") if rows[name].is_null().all()]
    if rows["models"].explode().drop_nulls().n_unique() < 2:
        hidden.append("models")
    return rows.drop(hidden)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.List(pl.String)).list.join(" ").replace("", None))
