from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from aggregator.analysis.correlation import correlate
from aggregator.analysis.support import support_lines
from aggregator.analysis.terms import rising_terms
from aggregator.analysis.usual import share_of_day_so_far, usual_levels
from benchmarks.correlation import UNRELATED, false_claims
from tests.support.scored import utc


def test_unrelated_series_are_rarely_called_linked():
    shares = [false_claims(kind, 120, trials=100, seed=1) for kind in UNRELATED]
    assert np.mean(shares) <= 0.05


@pytest.mark.parametrize(
    ("lag", "words"), [(2, "2 trading days later"), (-1, "1 trading day earlier")]
)
def test_a_planted_link_is_found_at_its_lag_despite_gaps(lag, words):
    rng = np.random.default_rng(0)
    sentiment = rng.normal(size=200)
    returns = np.roll(sentiment, lag) + rng.normal(size=200)
    sentiment[40:70] = np.nan
    result = correlate(sentiment, returns)
    assert (result.verdict, result.best_lag) == ("link", lag)
    assert f"higher returns {words}" in result.summary


@pytest.mark.parametrize(
    "sentiment", [np.zeros(100), np.full(100, np.nan), np.arange(9.0), np.zeros(0)]
)
def test_flat_missing_or_short_series_claim_nothing(sentiment):
    returns = np.random.default_rng(0).normal(size=len(sentiment))
    assert correlate(sentiment, returns).verdict == "too little data"


def test_a_support_line_joins_higher_lows():
    values = np.array([5, 4, 1, 4, 5, 4, 2, 5, 6, 5, 3, 6, 7.0])
    (line,) = support_lines(values)
    assert (line.lows, line.start_value, line.end_value) == ([2, 6, 10], 1, 3)
    assert support_lines(values[::-1]) == []


def test_a_closed_market_neither_makes_nor_hides_a_low():
    (line,) = support_lines(np.array([5, 4, 1, 4, 5, 4, 2, 5, 6.0]).repeat(3))
    assert line.lows == [8, 20]
    assert support_lines(np.arange(20.0).repeat(3)) == []


def test_no_value_lies_under_a_support_line():
    rng = np.random.default_rng(0)
    walks = np.where(rng.random((50, 200)) < 0.1, np.nan, rng.normal(size=(50, 200)).cumsum(axis=1))
    lines = [(walk, line) for walk in walks for line in support_lines(walk)]
    assert len(lines) > 50
    for walk, line in lines:
        span = walk[line.lows[0] : line.lows[-1] + 1]
        assert np.nanmin(span - np.linspace(line.start_value, line.end_value, len(span))) > -1e-9


def test_rising_terms_skip_names_usual_words_and_pasted_texts():
    before = pl.Series([f"slow transfer {n}" for n in range(60)])
    today = [f"@acme Acme the transfer OUTAGE {n} https://t.co/outlink" for n in range(9)]
    terms = rising_terms(pl.Series([*today, *["boycott"] * 30, None]), before, ["Acme Bank"])
    assert terms.rows() == [("outage", 9, 0.9, 0.0)]


def test_the_usual_level_is_that_of_the_weekday_and_skips_gaps():
    monday = date(2020, 3, 30)
    days = [monday - timedelta(n) for n in range(28, 0, -1)]
    negative = [None if n == 7 else 50 if day.weekday() == 0 else 10 for n, day in enumerate(days)]
    coverage = [0.2 if n in (14, 21) else 1.0 for n in range(28)]
    daily = pl.DataFrame(
        {"entity": "a", "day": days, "negative": negative, "positive": 1, "neutral": 0}
    )
    assert usual_levels(daily.with_columns(coverage=1.0), monday)["negative"].item() == 50
    # One whole Monday is too few, so the other days stand in.
    assert (
        usual_levels(daily.with_columns(coverage=pl.Series(coverage)), monday)["negative"].item()
        == 10
    )


def test_an_unfinished_day_is_compared_up_to_the_same_local_time():
    start = pl.datetime_range(utc(2020, 1, 1, 23), utc(2020, 1, 2, 22), "1h", eager=True)
    posts = [1000 * (hour in (9, 15)) for hour in range(24)]
    hourly = pl.DataFrame({"entity": "a", "start": start, "negative": posts, "positive": 0})
    hourly = hourly.with_columns(
        local=start.dt.convert_time_zone("Africa/Lagos").dt.replace_time_zone(None)
    )
    share = share_of_day_so_far(hourly, utc(2020, 1, 3, 8, 30))["share"].item()
    assert share == pytest.approx(0.25, abs=0.001)
