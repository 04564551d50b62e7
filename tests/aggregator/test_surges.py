import numpy as np

from aggregator.alerts.surges import find_surges
from benchmarks.alerts import DAY, as_quarters, detection, false_alarms_a_month


def minutes(days, an_hour=20, seed=0):
    return np.random.default_rng(seed).poisson(an_hour / 60, days * DAY)


def surges(negative, others=0, **options):
    return find_surges(as_quarters(negative, others + 0 * negative), 8, **options)


def test_most_surges_are_flagged_within_half_an_hour():
    found = detection(20, "busy", trials=100, seed=0)
    assert found.within_30_minutes >= 0.75  # 100 trials are good to about 7 points.
    assert found.before_end >= 0.95


def test_false_alarms_are_under_one_a_month():
    assert false_alarms_a_month(20, months=30, seed=0) <= 1


def test_a_long_surge_in_both_series_is_one_episode():
    negative, start = minutes(10), 9 * DAY + 300
    negative[start : start + 360] += 2
    negative[start + 120 : start + 180] = 0
    (surge,) = surges(negative, others=negative)
    assert (surge.kind, surge.first * 15, surge.last * 15 + 15) == ("negative", start, start + 360)


def test_volume_alone_can_surge():
    others = minutes(10, seed=1)
    others[-200:-100] += 4
    assert [surge.kind for surge in surges(minutes(10), others)] == ["volume"]


def test_a_weekly_peak_is_usual_on_its_weekday_only():
    negative = minutes(30)
    for day in (0, 7, 14, 21, 28, 29):
        negative[day * DAY + 540 : day * DAY + 600] += 2
    assert [surge.flagged * 15 // DAY for surge in surges(negative, from_day=28)] == [29]


def test_past_surges_do_not_hide_the_next():
    negative = minutes(29)
    for day in range(4, 29, 4):
        negative[day * DAY + 40 * day :][:120] += 2
    assert len(surges(negative)) == 7


def test_a_gap_does_not_lower_the_baseline():
    negative = minutes(21)
    negative[7 * DAY : 20 * DAY] = 0
    quarters = as_quarters(negative, 0 * negative)
    quarters.whole["negative"][7 * 96 : 20 * 96] = quarters.whole["volume"][7 * 96 : 20 * 96] = (
        False
    )
    assert find_surges(quarters, 8) == []


def test_nothing_is_flagged_without_history_or_on_a_handful_of_posts():
    assert surges(np.append(minutes(1), np.full(DAY, 5))) == []
    silent = np.zeros(30 * DAY, int)
    silent[-100] = 7
    assert surges(silent) == []
    silent[-99] = 1
    assert len(surges(silent)) == 1
