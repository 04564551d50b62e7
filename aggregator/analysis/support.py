"""Support lines: the chartist's rising line under a run of higher lows."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


@dataclass(frozen=True)
class SupportLine:
    """From the first of `lows` (positions in the series) to the last."""

    lows: list[int]
    start_value: float
    end_value: float


def support_lines(values: NDArray[np.float64]) -> list[SupportLine]:
    """A line for each run of rising lows. No value in its span lies under it; NaN is skipped."""
    positions = np.flatnonzero(~np.isnan(values))
    # A price stands still while its market is shut. Such a stretch is one point, at its end.
    positions = positions[np.diff(values[positions], append=np.inf) != 0]
    lows = positions[_swing_lows(values[positions])]
    runs = np.split(lows, np.flatnonzero(np.diff(values[lows]) <= 0) + 1)
    return [line for run in runs if (line := _longest_line(values, run.tolist()))]


def _longest_line(values: NDArray[np.float64], lows: list[int]) -> SupportLine | None:
    for first, last in sorted(combinations(lows, 2), key=lambda pair: pair[0] - pair[1]):
        line = np.linspace(values[first], values[last], last - first + 1)
        if not (values[first : last + 1] < line - 1e-9).any():
            between = [low for low in lows if first <= low <= last]
            return SupportLine(between, float(values[first]), float(values[last]))
    return None


def _swing_lows(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Points that are the lowest for some way on both sides."""
    reach = max(len(values) // 50, 2)
    if len(values) <= 2 * reach:
        return np.array([], np.intp)
    windows = sliding_window_view(values, 2 * reach + 1)
    return np.flatnonzero(windows.argmin(axis=1) == reach) + reach
