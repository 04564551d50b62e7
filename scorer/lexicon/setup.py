"""Every choice that the lexicon method leaves open, and the presets that make them."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from scorer.cleaning import Cleaning
from scorer.stop_words import ENGLISH, NEGATORS, SENTIMENT_BEARING
from tickertone_core.settings.lexicon import LexiconSettings, Merge, Negation, WordForm

CLAUSE_MARKS = ".,;:!?"


@dataclass(frozen=True)
class Setup:
    """The fields are the `lexicon_` settings, which describe them."""

    lists: tuple[str, ...]
    merge: Merge = "rules"
    enrichment: tuple[str, ...] = ()
    negation: Negation = "off"
    form: WordForm = "word"
    stop_words: bool = False
    threshold: float = 0.3
    files: dict[str, Path] = field(default_factory=dict)
    cleaned_as: Literal["tweets", "news"] = "tweets"

    @property
    def cleaning(self) -> Cleaning:
        return Cleaning(
            digits="drop_leading" if self.cleaned_as == "tweets" else "strip",
            shorten_runs=self.cleaned_as == "tweets",
            keep_hyphens=True,
            keep_marks=CLAUSE_MARKS if self.negation == "punctuation" else "",
            stop_words=ENGLISH - SENTIMENT_BEARING - NEGATORS if self.stop_words else frozenset(),
            form=self.form,
        )


PRESETS = {
    "default": Setup(
        ("pattern", "opinion", "afinn", "vader"),
        enrichment=("finance", "learned"),
        negation="punctuation",
    ),
    "slides": Setup(("mpqa", "afinn", "opinion")),
    "thesis": Setup(
        ("afinn", "opinion", "sentiwordnet"),
        merge="union",
        enrichment=("finance",),
        form="stem",
        stop_words=True,
        cleaned_as="news",
    ),
}


def setup_from(settings: LexiconSettings) -> Setup:
    """The preset, changed by each `lexicon_` setting that is set."""
    given = {f.name: getattr(settings, f"lexicon_{f.name}", None) for f in fields(Setup)}
    changes: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in given.items()
        if value is not None
    }
    return replace(PRESETS[settings.lexicon_preset], **changes)
