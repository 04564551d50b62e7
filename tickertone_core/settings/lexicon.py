"""Settings: the lexicon scorer."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_settings import NoDecode

Merge = Literal["rules", "union"]
Negation = Literal["off", "punctuation", "window"]
WordForm = Literal["word", "stem", "lemma"]


def _split(value: object) -> object:
    """Only commas separate, because a path may hold spaces."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip() not in ("", "none")]
    return value


def _pairs(value: object) -> object:
    items = _split(value)
    if not isinstance(items, list):
        return items
    if not all(isinstance(item, str) and "=" in item for item in items):
        raise ValueError("write each as NAME=PATH")
    return dict(item.split("=", 1) for item in items)


class LexiconSettings(BaseModel):
    """The lexicon scorer. What is unset comes from `lexicon_preset`."""

    lexicon_preset: Literal["default", "slides", "thesis"] = Field(
        "default", description="`default`, `slides` (needs MPQA) or `thesis` (its best set-up)."
    )
    lexicon_lists: Annotated[list[str] | None, NoDecode, BeforeValidator(_split)] = Field(
        None,
        min_length=1,
        description="The lexicons to merge, the one with parts of speech first: `sentiwordnet`, "
        "`pattern`, `opinion`, `afinn`, `vader`, `mpqa`, `nrc`, `loughran-mcdonald`, or the path "
        "of your own word list.",
    )
    lexicon_files: Annotated[dict[str, Path], NoDecode, BeforeValidator(_pairs)] = Field(
        {},
        description="Your copies of published lexicons, as a table or as `NAME=PATH,...`. Needed "
        "for `mpqa`, `nrc` and `loughran-mcdonald`.",
    )
    lexicon_merge: Merge | None = Field(
        None, description="`rules` (the five tie-breaking rules) or `union` (the lists pooled)."
    )
    lexicon_enrichment: Annotated[list[str] | None, NoDecode, BeforeValidator(_split)] = Field(
        None,
        description="Word lists that overrule the merge, the last first: `finance`, `learned`, "
        "the path of your own, or `none`.",
    )
    lexicon_negation: Negation | None = Field(
        None,
        description="How far a negator flips polarity: `off`, `punctuation` (to the next mark) or "
        "`window` (five words).",
    )
    lexicon_form: WordForm | None = Field(
        None, description="Match each `word` as written, its Porter `stem` or its `lemma`."
    )
    lexicon_stop_words: bool | None = Field(
        None, description="Drop stop words, except those that carry sentiment."
    )
    lexicon_threshold: float | None = Field(
        None, ge=0, lt=1, description="The SentiWordNet score that a word must exceed to count."
    )
