"""The week is part of the calendar only where the targets may follow it."""

import numpy as np
import pandas as pd
import pytest

from forecaster.data.calendar import choose_calendar


def weather(weeks, freq="h", seed=0):
    """A daily cycle and a slow drift, with nothing weekly."""
    time = pd.date_range("2023-01-04", pd.Timestamp("2023-01-04") + pd.Timedelta(weeks=weeks), freq=freq)
    drift = np.random.default_rng(seed).normal(0, 0.3, len(time)).cumsum()
    return pd.DataFrame({"time": time, "y": drift + 5 * np.sin(time.hour * np.pi / 12)})


def has_week(timeline, rows=None):
    return "week sin" in choose_calendar(timeline, np.ones(len(timeline), bool) if rows is None else rows)


@pytest.mark.parametrize("freq", ["h", "D", "B"])
@pytest.mark.parametrize("trend", [0, 50])
def test_the_week_is_kept_where_one_day_differs_and_seldom_otherwise(read, freq, trend):
    plain, weekly = [], []
    for seed in range(10):
        table = weather(30, freq, seed)
        table["y"] += trend * np.arange(len(table))
        plain.append(has_week(read(table, target="y")))
        table["y"] += 3 * (table.time.dt.day_of_week == 2)
        weekly.append(has_week(read(table, target="y")))
    assert all(weekly)
    assert sum(plain) <= 2


def test_a_few_weeks_cannot_rule_it_out(read):
    assert has_week(read(weather(5), target="y"))


def test_one_weekly_series_among_others_is_enough(read):
    tables = [weather(20, seed=seed).assign(site=f"site {seed}") for seed in range(4)]
    assert not has_week(read(pd.concat(tables), target="y", series="site"))
    tables[2]["y"] -= 5 * (tables[2].time.dt.day_of_week > 4)
    assert has_week(read(pd.concat(tables), target="y", series="site"))


def test_only_the_fitted_rows_are_asked(read):
    table = weather(40)
    late = table.index >= len(table) // 2
    table["y"] += 9 * (late & (table.time.dt.day_of_week > 4))
    timeline = read(table, target="y")
    assert has_week(timeline)
    assert not has_week(timeline, ~late)
