"""Posts labelled by the built-in `best` model, from which `fast` learns what the sets leave out."""

import logging
from pathlib import Path

import polars as pl

from scorer.best import BestScorer
from scorer.model_folder import BUILT_IN
from scorer.training.corpus import COLUMNS, fingerprint, test_keys
from scorer.training.lessons import Lessons, sets_folder
from tickertone_core.text import prepare

log = logging.getLogger(__name__)

_MOST_ROWS = {"bank-stream": 20_000, "stock-stream": 50_000, "general": 80_000}
_OPENING = 40
"""Posts that agree in this many letters count as one, since reposts are often cut short."""


def with_taught_rows(lessons: Lessons, data: Path, seed: int) -> Lessons:
    """Draws on the recorded streams in the data folder, and on Sentiment140 without its labels."""
    folder = sets_folder(data)
    streams = folder.parent / "streams"
    texts = {
        "bank-stream": [
            _texts(pl.scan_csv(p, infer_schema=False)) for p in sorted(streams.glob("*-banks.csv"))
        ],
        "stock-stream": [
            _texts(pl.scan_ndjson(p, schema={"text": pl.String}))
            for p in streams.glob("stocknet-all.jsonl*")
        ],
        "general": [lessons.learn.filter(source="sentiment140")["text"]],
    }
    labelled = lessons.learn.filter(pl.col("source") != "sentiment140")
    known = pl.concat([test_keys(folder), lessons.check["key"], labelled["key"]]).str.head(_OPENING)
    parts = [
        pl.DataFrame({"text": part, "source": source})
        .sample(fraction=1, shuffle=True, seed=seed)
        .head(3 * _MOST_ROWS[source])
        .with_columns(key=fingerprint(pl.col("text")).str.head(_OPENING))
        .filter(~pl.col("key").is_in(known.implode()))
        .unique("key", keep="first", maintain_order=True)
        .head(_MOST_ROWS[source])
        for source, found in texts.items()
        for part in found
    ]
    rows = _with_targets(pl.concat(parts), labelled.filter(source="banks")["target"])
    log.info("Labelling %s posts with the built-in `best`.", f"{len(rows):,}")
    labels = BestScorer(BUILT_IN / "best").score(rows)["label"].cast(pl.String)
    taught = rows.with_columns(labels).select(COLUMNS.names())
    return Lessons(pl.concat([lessons.learn, taught]), lessons.check)


def _texts(table: pl.LazyFrame) -> pl.Series:
    return prepare(table.select("text").drop_nulls().collect().to_series())


def _with_targets(rows: pl.DataFrame, banks: pl.Series) -> pl.DataFrame:
    """The first known bank that a post names; its first cashtag for half of the stock posts."""
    names = sorted(banks.drop_nulls().unique(), key=lambda name: (-len(name), name))
    bank = "|".join([*map(pl.escape_regex, names), "@[a-z]*bank[a-z]*"])
    text, source = pl.col("text"), pl.col("source")
    return rows.with_columns(
        target=pl.when(source == "bank-stream")
        .then(text.str.extract(f"(?i){bank}", 0))
        .when((source == "stock-stream") & (pl.int_range(pl.len()) % 2 == 0))
        .then(text.str.extract(r"\$[A-Za-z]+", 0))
    ).filter((source != "bank-stream") | pl.col("target").is_not_null())
