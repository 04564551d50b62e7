"""How fast the API calls behind each view answer: `python -m benchmarks.api [--store URL]`.

Fills the store with 100 entities that have posts in every hour of the last two years, and daily
prices, unless it is already filled. Then it times `tickertone serve` over HTTP.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import requests

from aggregator.alerts.monitor import Monitor
from aggregator.store import Store, open_store
from tests.support.scored import add_closes
from tickertone_core.schemas import SCORES
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

DAYS = 730
TEXTS = ["my transfer failed", "the app is down", "card declined", "hidden fees", "rude staff"]
CALLS = {
    "Every view: changes": "revision",
    "Every view: status": "status",
    "Overview, 30 days": "overview?span=30",
    "Overview, a year": "overview?span=365",
    "Overview, two years": "overview",
    "Open alerts": "alerts?open=true",
    "All alerts": "alerts",
    "Daily, two years": "series?entity={entity}",
    "Hourly, 30 days": "series?entity={entity}&by=hour&span=30",
    "Hourly, two years": "series?entity={entity}&by=hour",
    "Topics, two years": "topics?entity={entity}",
    "One entity's alerts": "alerts?entity={entity}",
    "One day": "day?entity={entity}&day={day}",
    "Correlation, two years": "correlation?entity={entity}",
    "Counts by day, two years": "counts?entity={entity}",
    "Counts by hour, two years": "counts?entity={entity}&by=hour",
}


def posts(entity: Entity, rng: np.random.Generator) -> pl.DataFrame:
    """Two or so posts in each hour, and a surge a month."""
    now = int(time.time()) // 3600
    hours = np.arange(now - DAYS * 24, now)
    hours = hours.repeat(1 + rng.poisson(np.where(rng.random(len(hours)) < 1 / 720, 40, 1)))
    size = len(hours)
    columns = rng.choice(["negative", "positive", "neutral", "noise"], size)
    frame = pl.DataFrame(
        {
            "id": pl.int_range(size, eager=True) + 10**15,
            "created_at": hours * 3_600_000 + rng.integers(0, 3_600_000, size),
            "text": rng.choice(TEXTS, size),
            "author": rng.integers(0, 5000, size),
            "column": columns,
            "score": rng.random(size) * np.select([columns == "negative"], [-1], 1),
        }
    )
    same = {"entity": entity.id, "timezone": entity.timezone, "scorer": "best", "model": "best-1"}
    rest = [pl.lit(same.get(name)).alias(name) for name in SCORES if name not in frame.columns]
    return frame.with_columns(rest).select(SCORES.names()).cast(SCORES)


def fill(store: Store, count: int) -> None:
    rng = np.random.default_rng(0)
    zones = ["Africa/Lagos", "America/New_York", "Europe/London"]
    entities = [
        Entity(id=f"bank{n}", name=f"Bank {n}", timezone=zones[n % 3]) for n in range(count)
    ]
    store.remember(entities)
    for entity in entities:
        store.add(posts(entity, rng))
        add_closes(store, entity, date.today(), np.exp(rng.normal(0, 0.01, 520).cumsum()))
        print(f"Filled {entity.id}", end="\r", file=sys.stderr)


def measure(address: str, entities: int, repeats: int) -> None:
    rng = np.random.default_rng(0)
    print("| Call | Median, ms | 95th percentile, ms |\n|---|---|---|")
    with requests.Session() as session:
        for name, path in CALLS.items():
            times = []
            for _ in range(repeats + 1):
                day = date.today() - timedelta(int(rng.integers(DAYS)))
                url = (
                    f"{address}/api/{path.format(entity=f'bank{rng.integers(entities)}', day=day)}"
                )
                started = time.perf_counter()
                session.get(url, timeout=60).raise_for_status()
                times.append(1000 * (time.perf_counter() - started))
            median, slow = np.percentile(times[1:], [50, 95])
            print(f"| {name} | {median:.0f} | {slow:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", help="A file, or an empty Redis. A temporary file if left out.")
    parser.add_argument("--entities", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(store=options.store or str(Path(folder, "api.db")))
        with open_store(settings) as store:
            if not store.watchlist():
                fill(store, options.entities)
            started = time.perf_counter()
            Monitor(store, settings).find()
            print(f"Search for past surges: {time.perf_counter() - started:.0f} s", file=sys.stderr)
        command = [
            sys.executable,
            "-m",
            "tickertone",
            "serve",
            "--port=0",
            "--store",
            settings.store,
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stderr.readline())[0]
                while requests.get(f"{address}/api/alerts?limit=1", timeout=60).json()["scanning"]:
                    time.sleep(1)
                measure(address, options.entities, options.repeats)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
