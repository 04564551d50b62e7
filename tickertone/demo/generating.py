"""Generated posts about invented banks. A given day always has the same posts."""

import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import polars as pl

from aggregator.prices.bars import BARS, DAILY
from tickertone.demo import wording
from tickertone_core.schemas import POSTS
from tickertone_core.watchlist import Entity

_POSTS_A_DAY = {"Harbourmere": 170, "Kestrelgate": 130, "Quillstone": 95, "Tamarindo": 60}
BANKS = [
    Entity(id=f"demo.{name.lower()}", name=f"{name} Bank (demo)", handles=(f"{name}Demo",))
    for name in _POSTS_A_DAY
]

_DAYS_BETWEEN_OUTAGES = 13
_OUTAGE_HOURS = (10, 13)
_OUTAGE_POSTS = 150
_HOURS = [3, 2, 2, 2, 2, 3, 4, 6, 8, 9, 9, 9, 9, 9, 9, 8, 8, 8, 7, 7, 6, 5, 4, 3]
_KINDS = [wording.COMPLAINTS, wording.PRAISE, wording.QUESTIONS, wording.NOISE, wording.OWN]


def posts_between(start: datetime, end: datetime) -> pl.DataFrame:
    days = (start.date() + timedelta(n) for n in range((end.date() - start.date()).days + 1))
    posts = [post for day in days for n in range(len(BANKS)) for post in _posts_on(day, n)]
    inside = pl.col("created_at").is_between(start, end, "left")
    return pl.DataFrame(posts, POSTS).filter(inside).sort("created_at")


def daily_bars(bank: Entity, last: date) -> pl.DataFrame:
    """A random walk, in which posts play no part."""
    rng, close, bars = random.Random(bank.id), 100.0, []
    for day in pl.date_range(date(2026, 1, 1), last, eager=True):
        if day.weekday() < 5:
            close *= rng.lognormvariate(0, 0.01)
            midnight = int(datetime.combine(day, time(), UTC).timestamp() * 1000)
            bars.append({"minutes": DAILY, "at": midnight, "close": round(close, 2)})
    return pl.DataFrame(bars, BARS)


def _posts_on(day: date, number: int) -> Iterator[dict[str, Any]]:
    bank, usual = BANKS[number], list(_POSTS_A_DAY.values())[number]
    rng = random.Random(f"{bank.id} {day}")
    volume = usual * (0.6 if day.weekday() > 4 else 1) * rng.uniform(0.85, 1.15)
    mix = [40 - 5 * number, 12 + 6 * number, 25, 15, 4]
    drafts = [
        (rng.choices(_KINDS, mix)[0], hour + rng.random())
        for hour in rng.choices(range(24), _HOURS, k=round(volume))
    ]
    turn, rest = divmod(day.toordinal(), _DAYS_BETWEEN_OUTAGES)
    if rest == 0 and turn % len(BANKS) == number:
        drafts += [(wording.OUTAGE, rng.uniform(*_OUTAGE_HOURS)) for _ in range(_OUTAGE_POSTS)]
    for index, (kind, hour) in enumerate(drafts):
        text = rng.choice(kind).format(f"@{bank.handles[0]}") + rng.choice(wording.ENDINGS)
        customer = f"demo_user_{rng.randrange(9000)}"
        yield {
            "id": f"demo:{day}:{number}:{index}",
            "created_at": datetime.combine(day, time(), UTC) + timedelta(hours=hour),
            "text": rng.choice(wording.OPENINGS) + text if text.startswith("@") else text,
            "username": bank.handles[0] if kind is wording.OWN else customer,
            "is_repost": kind is not wording.OWN and rng.random() < 0.05,
        }
