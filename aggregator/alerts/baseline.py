"""An entity's own pattern: how many posts each hour of a day should bring, and how surely."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

Floats = NDArray[np.float64]

HISTORY_DAYS = 56
MIN_HOURS = 72
_OUTLIER_CHANCE = 2e-4


@dataclass(frozen=True)
class Baseline:
    """Counts are negative binomial: variance = mean + spread * mean ** 2."""

    rate: Floats
    spread: Floats


def tail_chance(count: Floats, mean: Floats, spread: Floats | float) -> Floats:
    """The chance of `count` posts or more."""
    chance: Floats = betainc(count, 1 / spread, mean * spread / (1 + mean * spread))
    return chance


def fit_baseline(history: Floats) -> Baseline | None:
    """The 24 hours that follow `history`, which has a row a day and NaN for unread hours."""
    seen = ~np.isnan(history)
    if seen.sum() < MIN_HOURS:
        return None
    counts = np.where(seen, history, 0.0)
    weekday = np.arange(-len(history), 0) % 7  # 0 is the weekday being predicted
    ordinary = seen
    for last_round in (False, False, True):
        week = _weekly_pattern(counts * ordinary, ordinary, weekday)
        mean = week[weekday]
        spread = _spread(counts[ordinary], mean[ordinary])
        if last_round:
            break
        # Past surges must not teach the pattern that surges are normal.
        high = counts > 2 * mean
        ordinary = seen.copy()
        ordinary[high] = tail_chance(counts[high], mean[high], spread) > _OUTLIER_CHANCE
    rate = _with_weekly_peaks(week[0], history[weekday == 0], spread)
    # A short or thin history leaves the rate itself in doubt, which widens the range.
    doubt = (1 / rate + spread) / np.maximum(ordinary.sum(axis=0), 1)
    same_weekdays = ordinary[weekday == 0].sum() / 24
    return Baseline(rate, spread + doubt + (0.25 if same_weekdays < 0.5 else 0.0))


def _weekly_pattern(counts: Floats, seen: NDArray[np.bool_], weekday: NDArray[np.int_]) -> Floats:
    """Weekday times hour, each pulled toward the average by one imagined post."""
    level = (counts.sum() + 1) / seen.sum()
    hours = (counts.sum(axis=0) + 1) / (seen.sum(axis=0) + 1 / level)
    posts = np.bincount(weekday, counts.sum(axis=1), 7)
    expected = np.bincount(weekday, seen @ hours, 7)
    return np.outer((posts + 5) / (expected + 5), hours)


def _spread(counts: Floats, mean: Floats) -> float:
    """Variation beyond Poisson's, by moments, allowing for the 30 fitted numbers."""
    squares = (counts - mean) ** 2 * len(counts) / max(len(counts) - 30, len(counts) / 2)
    weight = 1 / (1 + mean / 10) ** 2
    return max(float((weight * (squares - mean)).sum() / (weight * mean**2).sum()), 0.02)


def _with_weekly_peaks(rate: Floats, same_weekday: Floats, spread: float) -> Floats:
    """An hour that is busy on this weekday in most weeks, such as Monday at nine, is usual."""
    weeks = (~np.isnan(same_weekday)).sum(axis=0)
    if weeks.max(initial=0) < 2:
        return rate
    lower_median = np.sort(same_weekday, axis=0)[(weeks - 1) // 2, np.arange(24)]
    error = np.sqrt((rate + spread * rate**2) / np.maximum(weeks, 1))
    return np.where((weeks >= 2) & (lower_median > rate + 3 * error), lower_median, rate)
