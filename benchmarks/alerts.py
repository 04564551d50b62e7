"""How soon surges are flagged, and how often nothing is: `python -m benchmarks.alerts`.

Posts follow a daily rhythm (peak four times the trough) with weekends at 60%, and each hour's
rate is multiplied by a gamma factor of shape 10. Twice as many other posts come with the negative
ones, with a factor of their own. A surge multiplies the negative posts by five for two hours,
from a random minute of the fifth week. The detector looks once a minute.
"""

import argparse
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from aggregator.alerts.surges import Quarters, find_surges
from tickertone_core.settings import Settings

DAY = 24 * 60
WARM_UP_DAYS = 28
SURGE_MINUTES = 120
MIN_POSTS = Settings().alert_min_posts


@dataclass(frozen=True)
class Detection:
    within_30_minutes: float
    before_end: float
    median_delay: float


def usual_rates(mean_per_hour: float, days: int) -> np.ndarray:
    """Negative posts an hour, for each minute."""
    minute = np.arange(days * DAY)
    rhythm = 1 + 0.6 * np.cos(2 * np.pi * (minute / DAY - 14 / 24))
    week = np.where(minute // DAY % 7 >= 5, 0.6, 1.0) / (6.2 / 7)
    return mean_per_hour * rhythm * week


def with_noise(rates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Posts a minute."""
    return rates / 60 * rng.gamma(10, 0.1, len(rates) // 60).repeat(60)


def as_quarters(negative: np.ndarray, others: np.ndarray) -> Quarters:
    starts = np.arange(0, len(negative), 15)
    counts = {"negative": negative, "volume": negative + others}
    return Quarters(
        day=starts // DAY,
        hour=starts // 60 % 24,
        whole=dict.fromkeys(counts, np.ones(len(starts), bool)),
        counts={kind: np.add.reduceat(c, starts).astype(float) for kind, c in counts.items()},
    )


def delay_of_one_surge(rates: np.ndarray, start: int, rng: np.random.Generator) -> float:
    """Minutes until the detector, seeing only the posts so far, reports an episode."""
    end = start + SURGE_MINUTES
    intensity = with_noise(rates, rng)
    intensity[start:end] *= 5
    negative, others = rng.poisson(intensity), rng.poisson(with_noise(2 * rates, rng))

    def flagged_by(minute: int) -> bool:
        quarters = as_quarters(negative[:minute], others[:minute])
        surges = find_surges(quarters, MIN_POSTS, from_day=(start - SURGE_MINUTES) // DAY)
        return any(surge.flagged >= start // 15 for surge in surges)

    if not flagged_by(end):
        return np.inf
    # Once flagged, a surge stays flagged, so the first such minute can be found by halving.
    return bisect_left(range(start + 1, end), True, key=flagged_by) + 1


def detection(mean_per_hour: float, when: str, trials: int, seed: int) -> Detection:
    rng = np.random.default_rng(seed)
    rates = usual_rates(mean_per_hour, WARM_UP_DAYS + 8)
    minutes = np.arange(WARM_UP_DAYS * DAY, (WARM_UP_DAYS + 7) * DAY)
    eligible = {
        "busy": minutes[rates[minutes] >= 20],
        "night": minutes[minutes % DAY < 6 * 60],
        "any": minutes,
    }[when]
    delays = np.array([delay_of_one_surge(rates, s, rng) for s in rng.choice(eligible, trials)])
    return Detection((delays <= 30).mean(), np.isfinite(delays).mean(), float(np.median(delays)))


def false_alarms_a_month(mean_per_hour: float, months: int, seed: int, others: float = 2) -> float:
    """Each month is a new entity's first after the warm-up, when its baseline is least sure."""
    rng = np.random.default_rng(seed)
    rates = usual_rates(mean_per_hour, WARM_UP_DAYS + 30)
    alarms = 0
    for _ in range(months):
        posts = [rng.poisson(with_noise(share * rates, rng)) for share in (1, others)]
        alarms += len(find_surges(as_quarters(*posts), MIN_POSTS, from_day=WARM_UP_DAYS))
    return alarms / months


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--months", type=int, default=200)
    parser.add_argument("--seed", type=int, default=7)
    options = parser.parse_args()
    cases = {
        "Mean 20 an hour, usual rate 20 or more": (20, "busy"),
        "Mean 20 an hour, nights (00:00 to 06:00)": (20, "night"),
        "Quiet: mean 5 an hour, any time": (5, "any"),
        "Very quiet: mean 1 an hour, any time": (1, "any"),
    }
    alarms = {m: false_alarms_a_month(m, options.months, options.seed) for m in (20, 5, 1)}
    print("| Case | Within 30 min | Before the end | Median delay | False alarms a month |")
    print("|---|---|---|---|---|")
    for name, (mean, when) in cases.items():
        found = detection(mean, when, options.trials, options.seed)
        delay = f"{found.median_delay:.0f} min" if found.before_end > 0.5 else "most are missed"
        shares = f"{found.within_30_minutes:.1%} | {found.before_end:.1%}"
        print(f"| {name} | {shares} | {delay} | {alarms[mean]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
