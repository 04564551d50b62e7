"""What happens to every text before anything else sees it."""

import polars as pl

NUMBER_MASK = "[number]"
EMAIL_MASK = "[email]"

_EMAIL = r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}"
# A name that ends in digits ("@N26 1234567") is not part of the number after it.
_NUMBER = r"([A-Za-z_][0-9]{1,3} )?\d(?:[ \t\u00a0-]{0,2}\d){6,}"
_HANDLE_BEFORE_DIGITS = r"([@$][A-Za-z0-9_]*[A-Za-z_][0-9]{1,6})[ \t\u00a0-]{1,2}(\d)"
_MAYBE_PRIVATE = r"\d(?:[ \t\u00a0-]{0,2}\d){6}|[A-Za-z0-9._%+-]@[A-Za-z0-9-]+\."
_ESCAPES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'"}


def unescape(text: pl.Expr) -> pl.Expr:
    """Undo the platforms' HTML escaping, exactly once."""
    return text.str.replace_many(_ESCAPES)


def escape(text: pl.Expr) -> pl.Expr:
    """Escape as X does, so that `unescape` gives the text back."""
    return text.str.replace_many({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def mask_private(texts: pl.Series) -> pl.Series:
    """Hide account numbers and e-mail addresses. Masking twice changes nothing."""
    # Replacing with groups is slow, so only the few texts that need it pay.
    rows = texts.str.contains(_MAYBE_PRIVATE).arg_true()
    if rows.is_empty():
        return texts
    masked = (
        texts.gather(rows)
        .str.replace_all(_EMAIL, EMAIL_MASK)
        .str.replace_all(_HANDLE_BEFORE_DIGITS, "${1}   ${2}")
        .str.replace_all(_NUMBER, "${1}" + NUMBER_MASK)
    )
    return texts.clone().scatter(rows, masked)


def prepare(texts: pl.Series) -> pl.Series:
    """Raw text as scorers see it: the same in the pipeline, `score` and training."""
    return mask_private(texts.to_frame("text").select(unescape(pl.col("text"))).to_series())
