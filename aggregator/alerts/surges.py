"""Finding surges in 15-minute counts.

A quarter that is still filling is held to the limit of a whole one. Counts only grow, so a surge
is flagged the moment it passes that limit, and a replay finds the same episodes as a live run.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aggregator.alerts.baseline import HISTORY_DAYS, Floats, fit_baseline, tail_chance

Series = Literal["negative", "volume"]

WINDOWS = (1, 2, 3, 4, 8)
"""How many quarters are summed: short windows are quick, long ones catch slow builds."""

QUIET_QUARTERS = 8
"""An episode is over after this long back at the usual level."""

TRIGGER_CHANCE: dict[Series, float] = {"negative": 1.5e-4, "volume": 2e-5}
"""How unlikely a window must be. Together these give under one false alarm a month."""

_STILL_HIGH_CHANCE = 5e-3
_MIN_RATIO = 2


@dataclass(frozen=True)
class Quarters:
    """Consecutive 15-minute buckets, with the entity's local day (from 0) and hour of each."""

    day: NDArray[np.int64]
    hour: NDArray[np.int64]
    whole: dict[str, NDArray[np.bool_]]
    """For each series, which are known in full, and so may shape the baseline."""
    counts: dict[str, Floats]


@dataclass(frozen=True)
class Surge:
    """Positions in the quarters: the first, the one that raised the alarm, and the last."""

    first: int
    flagged: int
    last: int
    kind: Series
    count: int
    usual: float


@dataclass(frozen=True)
class Judgement:
    """For each quarter, what the windows that end with it say."""

    expected: Floats
    limit_passed: NDArray[np.bool_]
    """A row for each of `WINDOWS`."""
    still_high: NDArray[np.bool_]


def _expect(quarters: Quarters, kind: str, days_wanted: Iterable[int]) -> tuple[Floats, Floats]:
    """Each quarter's mean and spread, from earlier days alone. NaN until there are enough."""
    days = int(quarters.day[-1]) + 1
    cell = quarters.day * 24 + quarters.hour
    read = np.bincount(cell, quarters.whole[kind], days * 24)
    posts = np.bincount(cell, quarters.counts[kind] * quarters.whole[kind], days * 24)
    hourly = np.where(read == 4, posts, np.nan).reshape(days, 24)
    rate, spread = np.full((2, days, 24), np.nan)
    for day in days_wanted:
        if baseline := fit_baseline(hourly[max(day - HISTORY_DAYS, 0) : day]):
            rate[day], spread[day] = baseline.rate, baseline.spread
    return rate.ravel()[cell] / 4, spread.ravel()[cell]


def _window_sums(values: Floats, width: int) -> Floats:
    return np.convolve(values, np.ones(width))[: len(values)]


def _unlikely(count: Floats, mean: Floats, spread: Floats, chance: float) -> NDArray[np.bool_]:
    result = count >= _MIN_RATIO * mean
    result[result] = tail_chance(count[result], mean[result], spread[result]) < chance
    return result


def _judge(quarters: Quarters, kind: Series, from_day: int, min_posts: int) -> Judgement:
    # A day with too few posts in and around it cannot be part of a surge, so it needs no baseline.
    nearby = _window_sums(np.append(np.bincount(quarters.day, quarters.counts[kind]), 0), 3)[1:]
    days = np.flatnonzero(nearby >= min_posts)
    expected, spread = _expect(quarters, kind, days[days >= from_day])
    sums = {w: (_window_sums(quarters.counts[kind], w), _window_sums(expected, w)) for w in WINDOWS}
    passed = [
        (count >= min_posts) & _unlikely(count, mean, spread, TRIGGER_CHANCE[kind])
        for count, mean in sums.values()
    ]
    return Judgement(expected, np.array(passed), _unlikely(*sums[4], spread, _STILL_HIGH_CHANCE))


def find_surges(quarters: Quarters, min_posts: int, from_day: int = 0) -> list[Surge]:
    """One surge an episode, even when both negative posts and volume are high."""
    judged = {kind: _judge(quarters, kind, from_day, min_posts) for kind in TRIGGER_CHANCE}
    alarms = {kind: each.limit_passed.max(axis=0) for kind, each in judged.items()}
    alarm = alarms["negative"] | alarms["volume"]
    high = np.flatnonzero(alarm | judged["negative"].still_high | judged["volume"].still_high)
    surges: list[Surge] = []
    for run in np.split(high, np.flatnonzero(np.diff(high) > QUIET_QUARTERS) + 1):
        if not alarm[run].any():
            continue
        flagged = int(run[alarm[run]][0])
        windows = np.any([each.limit_passed[:, flagged] for each in judged.values()], axis=0)
        kind: Series = "negative" if alarms["negative"][run].any() else "volume"
        first = max(flagged - WINDOWS[int(windows.argmax())] + 1, 0)
        counts, expected = quarters.counts[kind], np.nan_to_num(judged[kind].expected)
        # Windows stay high for a while after the posts stop; that tail is not the surge.
        excess = np.cumsum((counts - 1.5 * expected)[flagged : run[-1] + 1])
        span = slice(first, flagged + int(excess.argmax()) + 1)
        count, usual = int(counts[span].sum()), float(expected[span].sum())
        surges.append(Surge(first, flagged, span.stop - 1, kind, count, usual))
    return surges
