"""Numbers as spreadsheets and sites spell them: `$1,234.50`, `1 234,5`, `25.57M`."""

from typing import Literal

import polars as pl

from tickertone_core.errors import UserError

DecimalMark = Literal["point", "comma"]

_NUMBER = (
    r"^(?<open>\()?(?<minus>[-−])?(?:[A-Za-z]{0,3}\p{Sc}?)(?<inner_minus>[-−])?\+?"
    r"(?<digits>[\d.,]*\d[.,]?(?:[eE][+-]?\d+)?)(?<scale>[KMBk]\b)?(?:[A-Za-z]{0,3}\p{Sc}?)"
    r"(?<last_minus>-)?\)?$"
)
_SCALES = {"K": 1e3, "k": 1e3, "M": 1e6, "B": 1e9}
_GROUPS = {
    "point": r"^(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?(?:[eE].*)?$",
    "comma": r"^(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:[eE].*)?$",
}


def settle_decimal_mark(texts: pl.Series, name: str, *, comma_separated: bool) -> DecimalMark:
    """The mark under which more of the numbers make sense. `1,234` alone proves nothing."""
    digits = _parts(texts)["digits"].drop_nulls()
    point, comma = (digits.str.contains(_GROUPS[mark]).sum() for mark in ("point", "comma"))
    if point != comma:
        return "point" if point > comma else "comma"
    doubtful = digits.filter(digits.str.contains("," if comma_separated else "[.,]"))
    if doubtful.is_empty():
        return "point"
    raise UserError(
        f"{name}: in {doubtful[0]!r} the mark could stand before decimals or between thousands.\n"
        "Add --decimal-mark point or --decimal-mark comma."
    )


def read_numbers(texts: pl.Series, mark: DecimalMark = "point") -> pl.Series:
    """Floats, with null for what is no number."""
    digits = pl.col("digits")
    plain = digits.str.replace_many({",": ""} if mark == "point" else {".": "", ",": "."})
    is_negative = pl.any_horizontal(pl.col("open", "^.*minus$").is_not_null())
    number = (
        pl.when(digits.str.contains(_GROUPS[mark])).then(plain.cast(pl.Float64, strict=False))
        * pl.col("scale").replace_strict(_SCALES, default=1.0)
        * pl.when(is_negative).then(-1).otherwise(1)
    )
    return _parts(texts).select(pl.when(number.is_finite()).then(number)).to_series()


def _parts(texts: pl.Series) -> pl.DataFrame:
    compact = texts.str.normalize("NFKC").str.replace_all(r"[\s'’]", "")
    return compact.str.extract_groups(_NUMBER).struct.unnest()
