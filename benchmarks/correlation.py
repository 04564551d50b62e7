"""False and true claims of the correlation view: `python -m benchmarks.correlation`."""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from aggregator.analysis.correlation import MAX_LAG, correlate

Pair = tuple[np.ndarray, np.ndarray]


def persistent(rng: np.random.Generator, size: int, memory: float) -> np.ndarray:
    """An AR(1) series of variance 1."""
    shocks = rng.normal(size=size + 200) * np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)[200:]


def shared_volatility(rng: np.random.Generator, size: int) -> Pair:
    scale = np.exp(0.7 * persistent(rng, size, 0.95))
    return scale * rng.normal(size=size), scale * rng.standard_t(4, size)


def sparse(rng: np.random.Generator, size: int) -> Pair:
    sentiment = persistent(rng, size, 0.6).round()
    return np.where(rng.random(size) < 0.3, np.nan, sentiment), rng.standard_t(3, size)


UNRELATED: dict[str, Callable[[np.random.Generator, int], Pair]] = {
    "White noise": lambda rng, n: (rng.normal(size=n), rng.normal(size=n)),
    "Both autocorrelated (0.8)": lambda rng, n: (persistent(rng, n, 0.8), persistent(rng, n, 0.8)),
    "Drifting sentiment": lambda rng, n: (rng.normal(size=n).cumsum(), rng.standard_t(3, n)),
    "Shared volatility": shared_volatility,
    "Ties and 30% gaps": sparse,
}


def false_claims(kind: str, size: int, trials: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    verdicts = [correlate(*UNRELATED[kind](rng, size)).verdict for _ in range(trials)]
    return verdicts.count("link") / trials


def found_at_right_lag(strength: float, size: int, trials: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    found = 0
    for lag in rng.integers(-MAX_LAG, MAX_LAG + 1, trials):
        sentiment = persistent(rng, size, 0.4)
        noise = np.sqrt(1 - strength**2) * rng.normal(size=size)
        found += correlate(sentiment, strength * np.roll(sentiment, lag) + noise).best_lag == lag
    return found / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    sizes, run = (60, 250, 500), (options.trials, options.seed)
    print("| Series |", " | ".join(f"{size} days" for size in sizes), "|\n|---|---|---|---|")
    for kind in UNRELATED:
        shares = " | ".join(f"{false_claims(kind, size, *run):.1%}" for size in sizes)
        print(f"| {kind}: link claimed | {shares} |", flush=True)
    for strength in (0.3, 0.5):
        shares = " | ".join(f"{found_at_right_lag(strength, size, *run):.1%}" for size in sizes)
        print(f"| Planted correlation of {strength}: found at its lag | {shares} |", flush=True)


if __name__ == "__main__":
    main()
