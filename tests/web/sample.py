"""A small history of two banks, with one bad day."""

from datetime import timedelta

import polars as pl

from tests.support.scored import evenly, scored, steady, utc
from tickertone_core.watchlist import Entity

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"
ACME = Entity(id="acme", name="Acme Bank", handles=("acme",), timezone="Africa/Lagos")
ODD = Entity(id="odd", name=f"<a href='/x'>Odd</a>{MARKUP}")
END = utc(2020, 3, 30, 23)  # Midnight in Lagos, at the end of a Monday.
OUTAGE = f"=1+1 the app has an outage {MARKUP}"


def fill(store):
    """Acme has 24 complaints and 24 compliments a day, and 40 more complaints on the last."""
    store.remember([ACME, ODD])
    outage = evenly(END - timedelta(hours=10), END - timedelta(hours=9), 40)
    batches = [
        steady(ACME, END, days=35, an_hour=1, text="slow transfer"),
        steady(ACME, END, days=35, an_hour=1, column="positive", text="lovely staff"),
        *(scored(ACME, [time], text=f"{OUTAGE} {n}", score=-0.9) for n, time in enumerate(outage)),
        scored(ACME, outage[:3], "noise", None),
        scored(ODD, outage[:12], "positive", "fine"),
    ]
    store.add(pl.concat(batches))
    return store
