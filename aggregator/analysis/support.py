"""Support lines: the chartist's rising line under a run of higher lows."""

from dataclasses import dataclass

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
    lows = positions[_swing_lows(values[positions])]
    lines = []
    for run in np.split(lows, np.flatnonzero(np.diff(values[lows]) <= 0) + 1):
        if len(run) < 2:
            continue
        first, last = run[0], run[-1]
        slopes = (values[first + 1 : last + 1] - values[first]) / np.arange(1, last - first + 1)
        slope = np.nanmin(slopes)
        if slope > 0:
            end_value = float(values[first] + slope * (last - first))
            lines.append(SupportLine(run.tolist(), float(values[first]), end_value))
    return lines


def _swing_lows(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """Points that are the lowest for some way on both sides. A flat bottom counts once."""
    reach = max(len(values) // 30, 2)
    if len(values) <= 2 * reach:
        return np.array([], np.intp)
    windows = sliding_window_view(values, 2 * reach + 1)
    return np.flatnonzero(windows.argmin(axis=1) == reach) + reach
