"""Merges lexicons into one verdict for each word and part of speech, ahead of any scoring."""

from collections.abc import Mapping

import polars as pl

from scorer.dictionary import PARTS_OF_SPEECH, PartOfSpeech
from tickertone_core.settings.lexicon import Merge

RULES = (
    "1: only lexicon",
    "2: part of speech",
    "3: all agree",
    "4: majority",
    "5: tie",
    "union",
    "enrichment",
)
ONLY, PART_OF_SPEECH, AGREED, MAJORITY, TIE, UNION, ENRICHMENT = RULES
_POLARITY = pl.col("polarity")
_NET = _POLARITY.sum().sign()


def merge_lexicons(
    lexicons: Mapping[str, pl.DataFrame], merge: Merge, enrichments: Mapping[str, pl.DataFrame]
) -> pl.DataFrame:
    """`word`, `pos`, `polarity`, `rule` and the `lexicons` that decided.

    Each word has a row for every part of speech, in the order of `PARTS_OF_SPEECH`.
    """
    general = _by_vote(lexicons) if merge == "rules" else _by_union(lexicons)
    for name, entries in enrichments.items():
        added = _verdicts(entries.group_by("word").agg(_NET), ENRICHMENT, name)
        general = pl.concat([general.join(added, "word", "anti"), added])
    parts = pl.DataFrame({"pos": PARTS_OF_SPEECH}, {"pos": PartOfSpeech})
    table = general.sort("word").join(parts, how="cross", maintain_order="left_right")
    if merge == "union":
        return table
    first, entries = next(iter(lexicons.items()))
    if entries["pos"].is_null().all():
        return table
    return _with_parts_of_speech(table, first, entries)


def _verdicts(polarities: pl.DataFrame, rule: str, lexicons: str) -> pl.DataFrame:
    return polarities.select(
        "word",
        _POLARITY.cast(pl.Int8),
        rule=pl.lit(rule, pl.Enum(RULES)),
        lexicons=pl.lit(lexicons),
    )


def _votes(lexicons: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """A row for each word, and a column for each lexicon's vote: 1, 0, -1 or null."""
    votes = pl.concat(entries.select("word") for entries in lexicons.values()).unique()
    for position, entries in enumerate(lexicons.values()):
        own = entries.unique().group_by("word").agg(_NET.alias(f"vote {position}"))
        votes = votes.join(own, "word", "left")
    return votes


def _named(lexicons: Mapping[str, pl.DataFrame], backs: list[pl.Expr]) -> pl.Expr:
    names = (pl.when(b).then(pl.lit(name)) for name, b in zip(lexicons, backs, strict=True))
    return pl.concat_str(names, separator=", ", ignore_nulls=True)


def _by_vote(lexicons: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Rules 1, 3, 4 and 5, which need no tagger."""
    votes = [pl.col(f"vote {position}") for position in range(len(lexicons))]
    positive, neutral, negative = (pl.sum_horizontal(v == p for v in votes) for p in (1, 0, -1))
    voters, most = positive + neutral + negative, pl.max_horizontal(positive, neutral, negative)
    is_tie = pl.sum_horizontal(count == most for count in (positive, neutral, negative)) > 1
    polarity = pl.when(is_tie | (neutral == most)).then(0).when(positive == most).then(1)
    rule = (
        pl.when(voters == 1)
        .then(pl.lit(ONLY))
        .when(most == voters)
        .then(pl.lit(AGREED))
        .when(is_tie)
        .then(pl.lit(TIE))
        .otherwise(pl.lit(MAJORITY))
    )
    backs = [(vote == _POLARITY) | (vote.is_not_null() & (pl.col("rule") == TIE)) for vote in votes]
    return (
        _votes(lexicons)
        .with_columns(polarity=polarity.otherwise(-1).cast(pl.Int8), rule=rule.cast(pl.Enum(RULES)))
        .select("word", "polarity", "rule", lexicons=_named(lexicons, backs))
    )


def _by_union(lexicons: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """One positive list and one negative list. A word on both cancels itself."""
    votes = [pl.col(f"vote {position}") for position in range(len(lexicons))]
    positive, negative = (pl.any_horizontal(v.eq_missing(p) for v in votes) for p in (1, -1))
    return _votes(lexicons).select(
        "word",
        polarity=positive.cast(pl.Int8) - negative.cast(pl.Int8),
        rule=pl.lit(UNION, pl.Enum(RULES)),
        lexicons=_named(lexicons, [vote.is_not_null() for vote in votes]),
    )


def _with_parts_of_speech(table: pl.DataFrame, name: str, entries: pl.DataFrame) -> pl.DataFrame:
    """Rule 2. An entry with no part of speech, such as MPQA's `anypos`, matches every one."""
    own = entries.unique().group_by("word", "pos").agg(_NET.cast(pl.Int8))
    exact = own.drop_nulls("pos").rename({"polarity": "exact"})
    anywhere = own.filter(pl.col("pos").is_null()).select("word", anywhere="polarity")
    matched = pl.coalesce("exact", "anywhere")
    decides = matched.is_not_null() & (pl.col("rule") != ENRICHMENT)
    return (
        table.join(exact, ["word", "pos"], "left", maintain_order="left")
        .join(anywhere, "word", "left", maintain_order="left")
        .select(
            "word",
            polarity=pl.when(decides).then(matched).otherwise("polarity"),
            rule=pl.when(decides & (pl.col("rule") != ONLY))
            .then(pl.lit(PART_OF_SPEECH, pl.Enum(RULES)))
            .otherwise("rule"),
            lexicons=pl.when(decides).then(pl.lit(name)).otherwise("lexicons"),
            pos="pos",
        )
    )
