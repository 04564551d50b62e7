"""What is kept of each day besides its counts: topics, authors and example posts.

Each is bounded. Samples are the items with the lowest hash ranks, which come out the same in
whatever order posts arrive.
"""

import re
from collections.abc import Collection, Mapping

import polars as pl

from aggregator.tables import Table
from tickertone_core.keys import name_ranks, scramble

AUTHOR_SAMPLE = 256
COMPLAINT_SAMPLE = 128
EXTREMES = 10
TEXT_CHARACTERS = 280
NO_TOPIC = "other"

_NEGATIVE = pl.col("column") == "negative"


def with_reasons(
    scores: pl.DataFrame, topics: Mapping[str, list[str]], stored_at: int
) -> pl.DataFrame:
    complaints = scores["column"] == "negative"
    texts = scores["text"].filter(complaints).str.to_lowercase().to_frame()
    found = [
        pl.when(pl.col("text").str.contains(_pattern(phrases))).then(pl.lit(topic))
        for topic, phrases in topics.items()
        if phrases
    ]
    joined = pl.concat_str(*found, pl.lit(None, pl.String), separator="|", ignore_nulls=True)
    named = texts.with_columns(joined.replace("", NO_TOPIC).alias("text")).to_series()
    return scores.with_columns(
        topics=pl.lit(named).gather(pl.when(complaints).then(complaints.cum_sum() - 1)),
        rank=scramble(scores["key"]),
        stored_at=pl.lit(stored_at, pl.Int64),
    )


def without_text(rows: pl.DataFrame, which: pl.Expr) -> pl.DataFrame:
    return rows.with_columns(pl.when(~which).then(pl.col("text", "author")))


def forgetting(mentions: pl.DataFrame, post_ids: Collection[str]) -> pl.DataFrame:
    if not post_ids:
        return mentions
    return mentions.with_columns(pl.when(~pl.col("id").is_in(list(post_ids))).then("text"))


def in_sample() -> pl.Expr:
    return _NEGATIVE & (_place(pl.col("rank")) <= COMPLAINT_SAMPLE)


def _place(order: pl.Expr) -> pl.Expr:
    return order.rank("min").over("cell", "column")


def _pattern(phrases: list[str]) -> str:
    def one(phrase: str) -> str:
        words = r"\s+".join(map(re.escape, phrase.lower().removesuffix("*").split()))
        start = r"(?-u:\b)" if re.match(r"\w", phrase, re.ASCII) else ""
        end = r"(?-u:\b)" if re.search(r"\w$", phrase, re.ASCII) else ""
        return start + words + end

    return "|".join(map(one, phrases))


def _topic_rows(mentions: pl.DataFrame) -> pl.DataFrame:
    complaints = mentions.select("cell", topic=pl.col("topics")).drop_nulls()
    return (
        complaints.group_by("cell", "topic")
        .len("count")
        .with_columns(pl.col("topic").str.split("|"))
        .explode("topic")
    )


def _merge_topics(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("cell", "topic").sum().sort("cell", "topic")


def _author_rows(mentions: pl.DataFrame) -> pl.DataFrame:
    authors = mentions.select("cell", "column", "author").filter(
        pl.col("column") != "own", pl.col("author").is_not_null()
    )
    return authors.select("cell", rank=name_ranks(authors["author"]))


def _merge_authors(rows: pl.DataFrame) -> pl.DataFrame:
    both = (pl.col("cell").cast(pl.Int64) * 2**32 + pl.col("rank")).sort().unique().sort()
    distinct = rows.select(both).select(cell=pl.first() // 2**32, rank=pl.first() % 2**32)
    return distinct.filter((pl.col("cell") != pl.col("cell").shift(AUTHOR_SAMPLE)).fill_null(True))


def _worth_keeping(rows: pl.DataFrame) -> pl.DataFrame:
    mildness = pl.when(_NEGATIVE).then(pl.col("score")).otherwise(-pl.col("score"))
    return rows.filter(in_sample() | (_place(mildness * 2**32 + pl.col("rank")) <= EXTREMES))


def _example_rows(mentions: pl.DataFrame) -> pl.DataFrame:
    polar = mentions.select("cell", *EXAMPLES.schema).filter(
        pl.col("column").is_in(["positive", "negative"])
    )
    text = pl.col("text")
    clipped = text.str.head(TEXT_CHARACTERS) + "…"
    return (
        _worth_keeping(polar)
        .with_columns(
            pl.when(text.str.len_chars() > TEXT_CHARACTERS)
            .then(clipped)
            .otherwise(text)
            .alias("text")
        )
        .with_columns(
            pl.col("id", "text").str.replace_all(r"[\t\r\n]+", " "),
            pl.col("created_at").dt.epoch("ms"),
            author=pl.when(text.is_not_null()).then(
                pl.col("author").str.head(64).str.replace_all(r"[\t\r\n]+", " ")
            ),
        )
    )


def _merge_examples(rows: pl.DataFrame) -> pl.DataFrame:
    return _worth_keeping(rows).sort("cell", "rank", "id")


TOPICS = Table(
    "topics", pl.Schema({"topic": pl.String(), "count": pl.Int64()}), _topic_rows, _merge_topics
)
AUTHORS = Table("authors", pl.Schema({"rank": pl.Int64()}), _author_rows, _merge_authors, True)
EXAMPLES = Table(
    "examples",
    pl.Schema(
        {
            "rank": pl.Int64(),
            "id": pl.String(),
            "created_at": pl.Int64(),
            "column": pl.String(),
            "score": pl.Int64(),
            "topics": pl.String(),
            "stored_at": pl.Int64(),
            "author": pl.String(),
            "text": pl.String(),
        }
    ),
    _example_rows,
    _merge_examples,
    bulky=True,
)
