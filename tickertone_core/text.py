"""What happens to every text before anything else sees it."""

import polars as pl

NUMBER_MASK = "[number]"
EMAIL_MASK = "[email]"

_MAILBOX_END = r"[\p{Latin}0-9_%+-]"
_LABEL = r"[\p{Latin}0-9-]+"
_EMAIL = rf"(?:{_MAILBOX_END}|\.)*{_MAILBOX_END}@{_LABEL}(?:\.{_LABEL})*\.[A-Za-z]{{2,}}"
_GAP = r"[\s\p{Pd}()]{0,3}"
# Dots count only between three or more long groups, so that prices survive.
_DIGITS = rf"(?:\d{{3,4}}(?:\.\d{{3,4}}){{2,}}|\d(?:{_GAP}\d){{6,}})"
# A name that ends in digits ("N26 1234567", "@N26 50000") is not part of the number after it.
_NUMBER = rf"([A-Za-z_][0-9]{{1,3}} )?{_DIGITS}"
_HANDLE_ENDING_IN_DIGITS = r"[@$][A-Za-z0-9_]*[A-Za-z_][0-9]{1,6}(?-u:\b)"
_FENCE = "\uffff"  # Not a character, so no text needs it.
_MAYBE_PRIVATE = rf"{_DIGITS}|{_MAILBOX_END}@{_LABEL}\."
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
        .str.replace_all(_HANDLE_ENDING_IN_DIGITS, "${0}" + _FENCE)
        .str.replace_all(_NUMBER, "${1}" + NUMBER_MASK)
        .str.replace_all(_FENCE, "", literal=True)
    )
    return texts.clone().scatter(rows, masked)


def prepare(texts: pl.Series) -> pl.Series:
    """Raw text as scorers see it: the same in the pipeline, `score` and training."""
    return mask_private(texts.str.replace_many(_ESCAPES | {"\u00a0": " "}))
