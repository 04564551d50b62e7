"""Distinct posts for the benchmarks, from the public streams in `TICKERTONE_TEST_DATA`."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from ingest.files import read_posts

BANKS = ["alder", "birch", "cedar", "damson", "elm"]
WATCH_BANKS = [word for bank in BANKS for word in ("--watch", f"@{bank}")]
TICKERS = ["".join(chr(65 + n // 26**place % 26) for place in range(4)) for n in range(5000)]

_START_MS, _DAYS, _X_EPOCH_MS = 1_709_251_200_000, 23, 1_288_834_974_657
_AT_ONCE = 500_000


def data_folder() -> Path:
    folder = Path(os.environ.get("TICKERTONE_TEST_DATA", ""))
    if not (folder / "streams").is_dir():
        raise SystemExit(
            "Set TICKERTONE_TEST_DATA to a folder with streams/ (see CONTRIBUTING.md)."
        )
    return folder.resolve()


@cache
def real_texts() -> pl.Series:
    """Every distinct bank post, and as many about stocks, shuffled."""

    def distinct(*names: str) -> pl.Series:
        batches = read_posts([data_folder() / "streams" / name for name in names])
        return pl.concat([batch.posts["text"] for batch in batches]).unique().sort()

    banks = distinct("nigerian-banks.csv", "kenyan-banks.csv")
    stocks = distinct("stocknet-all.jsonl.zst").sample(len(banks), seed=1)
    return pl.concat([banks, stocks]).shuffle(1)


def write_real(path: Path, size: int) -> Path:
    """Whole real posts, each with its first handle or cashtag as the target."""
    target = pl.col("text").str.extract(r"([@$][A-Za-z]\w*)")
    real_texts().head(size).to_frame().with_columns(target=target).write_ndjson(path)
    return path


def write_posts(path: Path, size: int, terms: list[str], *, shuffled: bool = False) -> Path:
    """Posts over 23 days. Each names one term, and joins the halves of two real posts."""
    words = real_texts().str.replace_all(r"^RT |\$", "").str.split(" ").to_frame()
    middle = pl.col("text").list.len() // 2
    halves = words.select(
        head=pl.col("text").list.head(middle).list.join(" "),
        tail=pl.col("text").list.slice(middle).list.join(" "),
    )
    heads, tails = (half.unique(maintain_order=True) for half in halves)
    rng = np.random.default_rng(1)
    pairs = rng.choice(len(heads) * len(tails), size, replace=False)
    order = rng.permutation(size) if shuffled else np.arange(size)
    with path.open("wb") as file:
        for at in range(0, size, _AT_ONCE):
            pair, number = pairs[at : at + _AT_ONCE], order[at : at + _AT_ONCE]
            ms = _START_MS + number * (_DAYS * 86_400_000) // size
            target = pl.Series(terms).gather(rng.integers(len(terms), size=len(pair)))
            pl.select(
                id=pl.Series((ms - _X_EPOCH_MS) << 22 | number % 4096).cast(pl.String),
                text=target
                + " "
                + heads.gather(pair // len(tails))
                + " "
                + tails.gather(pair % len(tails)),
                created_at=pl.Series(ms).cast(pl.Datetime("ms")).dt.to_string("%FT%T%.3fZ"),
                author_id=pl.Series(rng.integers(10**6, size=len(pair))).cast(pl.String),
                target=target,
            ).write_ndjson(file)
    return path
