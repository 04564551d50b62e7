"""Support lines: the chartist's rising line under a run of higher lows."""

from dataclasses import dataclass
from itertools import pairwise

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
    lines = [_longest_line(values, run.tolist()) for run in runs if len(run) > 1]
    return [line for line in lines if line.end_value > line.start_value]


def _longest_line(values: NDArray[np.float64], lows: list[int]) -> SupportLine:
    """The longest straight piece of a string pulled tight under the series."""
    corners = [lows[0]]
    while (at := corners[-1]) < lows[-1]:
        slopes = (values[at + 1 : lows[-1] + 1] - values[at]) / np.arange(1, lows[-1] - at + 1)
        corners.append(lows[-1] - int(np.nanargmin(slopes[::-1])))
    first, last = max(pairwise(corners), key=lambda piece: piece[1] - piece[0])
    between = [low for low in lows if first < low < last]
    return SupportLine([first, *between, last], float(values[first]), float(values[last]))


def _swing_lows(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Points that are the lowest for some way on both sides."""
    reach = max(len(values) // 50, 2)
    if len(values) <= 2 * reach:
        return np.array([], np.intp)
    windows = sliding_window_view(values, 2 * reach + 1)
    return np.flatnonzero(windows.argmin(axis=1) == reach) + reach
