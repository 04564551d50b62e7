"""The Python API. Both functions return Polars data frames."""

from collections.abc import Iterable
from datetime import date, datetime
from os import PathLike, fspath
from pathlib import Path

import polars as pl

from scorer.registry import counts_name
from tickertone_core.errors import UserError
from tickertone_core.settings import load_settings

Where = str | PathLike[str] | None


def score(
    texts: str | Iterable[str],
    target: str | Iterable[str | None] | None = None,
    *,
    scorer: Where = None,
    config: Where = None,
) -> pl.DataFrame:
    """Each text with its `label` and its `score` from -1 to 1.

    `target` is the mention as it stands in the text (`@gtbank_help`, `$JPM`): one for all the
    texts, or one for each. Without it the score is the text's overall sentiment.
    """
    from tickertone.scoring import cached_scorer, score_raw

    text = pl.Series("text", [texts] if isinstance(texts, str) else list(texts), pl.String)
    targets = [target] * len(text) if isinstance(target, str | None) else list(target)
    if len(targets) != len(text):
        raise UserError(f"There are {len(text)} texts but {len(targets)} targets.")
    posts = pl.DataFrame([text, pl.Series("target", targets, pl.String)])
    settings = load_settings(Path(config) if config else None, scorer=scorer and fspath(scorer))
    return posts.hstack(score_raw(posts, cached_scorer(settings)))


def counts(
    ids: str | Iterable[str] | None = None,
    *,
    by: str = "day",
    start: str | date | None = None,
    end: str | date | None = None,
    store: Where = None,
    scorer: Where = None,
    config: Where = None,
) -> pl.DataFrame:
    """The rows of `tickertone counts`, from day `start` to day `end`, both included.

    Times are in the entities' own zone if they share one, and otherwise in UTC.
    """
    from aggregator.counts import read_counts
    from aggregator.store import open_store

    settings = load_settings(
        Path(config) if config else None,
        store=store and fspath(store),
        scorer=scorer and fspath(scorer),
    )
    chosen = [ids] if isinstance(ids, str) else list(ids or ())
    with open_store(settings, create=False) as opened:
        name = settings.scorer and counts_name(settings.scorer)
        rows = read_counts(opened, chosen, by, parse_day(start), parse_day(end), name)
    if rows["timezone"].n_unique() == 1:
        return rows.with_columns(pl.col("start", "end").dt.convert_time_zone(rows["timezone"][0]))
    return rows


def parse_day(day: str | date | None) -> date | None:
    if isinstance(day, datetime):
        return day.date()
    if not isinstance(day, str):
        return day
    try:
        return date.fromisoformat(day.strip().replace("/", "-"))
    except ValueError:
        raise UserError(f"'{day}' is not a date. Write it as 2020-01-31.") from None
