"""Adding bars to an entity's series without mixing prices that stand on different bases."""

import math
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta

import polars as pl

from aggregator.prices.bars import BARS, DAILY, KEY, PRICES, History, load, save
from aggregator.prices.markets import Market, market_of
from aggregator.prices.reading import one_for_each_end
from tickertone_core.errors import UserError
from tickertone_core.state import State
from tickertone_core.times import DAY
from tickertone_core.watchlist import Entity

JUMP = 1.4
"""A move by this factor, up or down, is more often a split than news. 3-for-2 gives 1.5."""
_DISAGREEMENT = 1.02
_RUN = 3
_NEAR = timedelta(days=35)


@dataclass(frozen=True)
class Merged:
    bars: pl.DataFrame
    """The ones that were handed over and have ended, each with its `end`."""
    market: Market
    notes: list[str]


def add_history(
    state: State,
    entity: Entity,
    new: History,
    *,
    replace_stored: bool = False,
    now: datetime | None = None,
) -> Merged:
    """New bars overwrite those of the same time. Nothing is written if the two disagree."""
    stored = load(state, entity.id)
    kept = History(BARS.to_frame()) if replace_stored else stored
    zone = new.timezone or kept.timezone
    market = market_of(entity, zone)
    # A bar that has not ended is still changing.
    bars = (
        market.with_ends(new.bars).filter(pl.col("end") <= (now or datetime.now(UTC))).sort("end")
    )
    if bars.is_empty():
        return Merged(bars, market, [])
    old = market.with_ends(kept.bars).sort("end")
    bars, old, notes = _apply_splits(bars, old, new)
    others = old.join(bars, on=KEY, how="anti")
    if not others.is_empty():
        _refuse_other_basis(market, entity, replace(kept, bars=old), replace(new, bars=bars))
    merged = pl.concat([others.select(BARS.names()), bars.select(BARS.names())])
    is_adjusted = new.dividend_adjusted or (kept.dividend_adjusted and not others.is_empty())
    save(state, entity.id, History(merged, zone, is_adjusted), before=stored)
    return Merged(bars, market, notes + _jumps(market, bars))


def _apply_splits(
    bars: pl.DataFrame, old: pl.DataFrame, new: History
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """A split is applied only to bars that still show it, so that none is applied twice."""
    notes = []
    for day, ratio in sorted(new.splits.items(), reverse=True):
        is_before = pl.col("date") < (day - date(1970, 1, 1)).days * DAY
        before, old_before = bars.filter(is_before), old.filter(is_before)
        later = pl.concat([bars.remove(is_before), old.remove(is_before)]).sort("end")
        # An ordinary day's move can pass for a small split, so there the source is believed.
        is_small = 1 / JUMP < ratio < JUMP
        may_be_raw = len(before) and len(later) and not (new.split_adjusted and is_small)
        adjusted = False
        if may_be_raw and _shows(ratio, before["close"][-1], later["close"][0]):
            bars, adjusted = _divided(bars, is_before, ratio), True
        if len(old_before):
            end, close = old_before["end", "close"].row(-1)
            sound = pl.concat([bars, old.remove(is_before)])
            nearest = sound.row((sound["end"] - end).abs().arg_min() or 0, named=True)
            is_telling = nearest["end"] == end or not (new.split_adjusted and is_small)
            if is_telling and _shows(ratio, close, nearest["close"]):
                old, adjusted = _divided(old, is_before, ratio), True
        if adjusted:
            notes.append(f"Adjusted the bars before {day} for a split of {ratio:g} for 1.")
    return bars, old, notes


def _shows(ratio: float, earlier: float, later: float) -> bool:
    move = math.log(earlier / later)
    return abs(move - math.log(ratio)) < abs(move)


def _divided(bars: pl.DataFrame, rows: pl.Expr, ratio: float) -> pl.DataFrame:
    factor = pl.when(rows).then(ratio).otherwise(1.0)
    return bars.with_columns(pl.col(PRICES) / factor, pl.col("volume") * factor)


def _apart(a: str, b: str) -> pl.Expr:
    """The larger over the smaller."""
    return (pl.col(a) / pl.col(b)).log().abs().exp()


def _refuse_other_basis(market: Market, entity: Entity, old: History, new: History) -> None:
    stored, arriving = (one_for_each_end(market, h.bars)["end", "close"] for h in (old, new))
    both = stored.join(arriving, on="end", how="full", coalesce=True, suffix="_new").sort("end")
    shared = both.drop_nulls()
    apart = _apart("close", "close_new")
    if len(shared):
        # One corrected price is a revision. Several in a row are another basis.
        is_run = (apart > _DISAGREEMENT).cast(pl.Int8).rolling_sum(_RUN) == _RUN
        clashes = shared.filter(is_run | (apart > JUMP).all())
    else:
        is_seam = pl.col("close").is_null() != pl.col("close").is_null().shift()
        clashes = both.with_columns(
            pl.col("close", "close_new").forward_fill(),
            near=is_seam & (pl.col("end").diff() < _NEAR),
        ).filter("near", apart > JUMP)
    if len(clashes):
        end, close, close_new = clashes["end", "close", "close_new"].row(0)
        cause = f"around {end:%Y-%m-%d} they give {close_new:g} and the store has {close:g}"
    elif shared.is_empty() and old.dividend_adjusted != new.dividend_adjusted:
        cause = f"only the {'new' if new.dividend_adjusted else 'stored'} ones allow for dividends"
    else:
        return
    raise UserError(
        f"These bars do not fit those stored for '{entity.id}': {cause}.\nAdjusted and raw prices "
        "are never mixed. Add --replace to drop the stored bars, or import with --split DATE=RATIO."
    )


def _jumps(market: Market, bars: pl.DataFrame) -> list[str]:
    closes = one_for_each_end(market, bars).with_columns(previous=pl.col("close").shift())
    # A week or a month can move that far by itself.
    limit = pl.when(pl.col("minutes") > DAILY).then(JUMP**1.5).otherwise(JUMP)
    jumps = closes.filter(_apart("close", "previous") > limit).select(
        pl.from_epoch("date", "ms").dt.date(), "previous", "close"
    )
    return [
        f"Large jump on {day}, from {previous:g} to {close:g}, left as it is. "
        f"If it is a split, import with --split {day}={previous / close:.2g}."
        for day, previous, close in jumps.iter_rows()
    ]
