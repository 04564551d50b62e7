"""Does sentiment move with returns, ahead of them or after them?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtrit

Floats = NDArray[np.float64]

MAX_LAG = 5
MIN_PAIRS = 30
# The standard errors are themselves estimates, so aim below the 5% that is promised.
_FALSE_CLAIM_CHANCE = 0.04


@dataclass(frozen=True)
class Lag:
    """Sentiment in one session against the return `lag` sessions later."""

    lag: int
    pairs: int
    correlation: float
    low: float
    high: float

    @property
    def clearance(self) -> float:
        """How far the interval stays from zero; negative when it holds zero."""
        return max(self.low, -self.high)


@dataclass(frozen=True)
class Correlation:
    verdict: Literal["link", "no evidence", "too little data"]
    best_lag: int | None
    summary: str
    lags: list[Lag]


def correlate(sentiment: Floats, returns: Floats, max_lag: int = MAX_LAG) -> Correlation:
    """Rank correlations of two series with a value, or NaN, for each trading session.

    The intervals hold for all the lags at once (Bonferroni).
    """
    x, y = _centred_ranks(sentiment), _centred_ranks(returns)
    chance = _FALSE_CLAIM_CHANCE / (2 * max_lag + 1)
    lags = [found for lag in range(-max_lag, max_lag + 1) if (found := _at_lag(x, y, lag, chance))]
    if not lags:
        summary = (
            f"Too little data to say. It takes {MIN_PAIRS} trading days with both posts and a "
            "price, and both must vary."
        )
        return Correlation("too little data", None, summary, [])
    best = max(lags, key=lambda each: each.clearance)
    if best.clearance <= 0:
        summary = "No evidence of a link between sentiment and returns at any lead or lag."
        return Correlation("no evidence", None, summary, lags)
    return Correlation("link", best.lag, _describe(best), lags)


def _centred_ranks(values: Floats) -> Floats:
    """Ranks, so that one crash or one viral day cannot make a link by itself."""
    ranks = pl.Series(values, nan_to_null=True).rank()
    return (ranks - (ranks.count() + 1) / 2).to_numpy()


def _at_lag(x: Floats, y: Floats, lag: int, chance: float) -> Lag | None:
    size = max(len(x) - abs(lag), 0)
    x, y = x[max(-lag, 0) :][:size], y[max(lag, 0) :][:size]
    both = ~np.isnan(x + y)
    pairs = int(both.sum())
    if pairs < MIN_PAIRS or not (x[both].std() and y[both].std()):
        return None
    # Missing sessions stay in place as zeros, so that distances in time stay true.
    x, y = (np.where(both, (v - v[both].mean()) / v[both].std(), 0) for v in (x, y))
    r = float(np.clip(x @ y / pairs, -0.999999, 0.999999))
    effective = max(pairs / _variance_inflation(x, y, pairs, r), 4)
    margin = stdtrit(effective - 2, 1 - chance / 2) / np.sqrt(effective - 3)
    low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    return Lag(lag, pairs, round(r, 4), round(float(low), 4), round(float(high), 4))


def _variance_inflation(x: Floats, y: Floats, pairs: int, r: float) -> float:
    """Bartlett's factor for autocorrelation, times one for wild days that coincide."""
    reach = range(1, min(pairs // 5, 40) + 1)
    bartlett = 1 + 2 * sum((x[k:] @ x[:-k]) * (y[k:] @ y[:-k]) for k in reach) / pairs**2
    coinciding = ((x * y) ** 2).sum() / pairs - r**2
    return float(max(bartlett, 1) * max(coinciding, 1))


def _describe(best: Lag) -> str:
    days = f"{abs(best.lag)} trading day{'s' * (abs(best.lag) > 1)}"
    when = {1: f"{days} later", 0: "on the same day", -1: f"{days} earlier"}[int(np.sign(best.lag))]
    return (
        f"Better sentiment went with {'higher' if best.correlation > 0 else 'lower'} returns "
        f"{when} (correlation {best.correlation:.2f}, interval {best.low:.2f} to "
        f"{best.high:.2f}). That is an association, not proof of cause."
    )
