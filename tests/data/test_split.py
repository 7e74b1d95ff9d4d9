import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from forecaster.data.options import SplitOptions, WindowOptions
from forecaster.data.split import TEST, TRAIN, UNUSED, VAL, origins, periods, plan
from forecaster.errors import InputError

SMALL = WindowOptions(lookback=12, horizon=4)


def series(values, frequency="h", start="2024-01-01", **columns):
    return pd.DataFrame({"time": pd.date_range(start, periods=len(values), freq=frequency), "y": values, **columns})


def noise(count):
    return np.random.default_rng(0).normal(size=count)


def test_shares_and_row_counts(read, farm):
    timeline = read(farm, target="power")
    assert np.bincount(plan(timeline, SMALL, SplitOptions()).part).tolist() == [336, 72, 72]
    counts = SplitOptions(train=200, val=100, test=50)
    assert np.bincount(plan(timeline, SMALL, counts).part).tolist() == [200, 100, 50, 130]


@pytest.mark.parametrize("seed", range(6))
def test_origins_match_their_definition(read, seed):
    random = np.random.default_rng(seed)
    table = pd.concat([series(noise(600), id=name) for name in "ab"], ignore_index=True)
    for start in random.integers(1, 1100, 5):
        table.loc[start : start + random.integers(30), "y"] = np.nan
        table = table.drop(range(start + 40, start + 40 + random.integers(40)), errors="ignore")
    timeline = read(table, target="y", series="id", max_gap=20)
    made = plan(timeline, SMALL, SplitOptions())
    hours = timeline.times.to_numpy().astype("M8[h]").astype(int)
    for part in (TRAIN, VAL, TEST):
        expected = [
            o
            for o in range(11, len(timeline) - 4)
            if hours[o + 4] - hours[o - 11] == 15
            and timeline.series[o - 11] == timeline.series[o + 4]
            and (made.part[o + 1 : o + 5] == part).all()
            and timeline.observed[o + 1 : o + 5].any()
            and timeline.observed[o - 11 : o + 1].any()
        ]
        assert origins(timeline, made.part == part, made.window).tolist() == expected


def test_stride_and_reach(read, farm):
    timeline = read(farm, target="power")
    made = plan(timeline, WindowOptions(lookback=12, horizon=4, stride=24, reach=100), SplitOptions())
    assert origins(timeline, made.part == TEST, made.window).tolist() == [407, 431, 455]
    assert origins(timeline, made.part == TRAIN, made.window)[0] == 119


def test_overlapping_series_share_their_cuts(read):
    parts = [
        ("a", "2024-01-01", 1000),
        ("b", "2024-01-11", 700),
        ("late", "2024-02-05", 100),
        ("old", "2020-01-01", 200),
    ]
    table = pd.concat([series(noise(count), start=start, id=name) for name, start, count in parts])
    timeline = read(table, series="id")
    part = plan(timeline, SMALL, SplitOptions()).part
    assert [np.bincount(part[span], minlength=4).tolist() for span in timeline.spans] == [
        [700, 150, 150, 0],
        [460, 150, 90, 0],
        [0, 0, 0, 100],
        [140, 30, 30, 0],
    ]


def test_a_long_gap_does_not_empty_a_part(read):
    timeline = read(pd.concat([series(noise(300)), series(noise(700), start="2026-01-01")]))
    part = plan(timeline, SMALL, SplitOptions()).part
    assert np.bincount(part[timeline.observed]).tolist() == [700, 150, 150]


def test_backtest_periods_follow_one_another(read, farm):
    timeline = read(farm, target="power")
    part = plan(timeline, SMALL, SplitOptions(train=200, val=100, test=90)).part
    found = [(past.sum(), np.flatnonzero(period).tolist()) for past, period in periods(timeline, part, 3)]
    assert found == [(start, list(range(start, start + 30))) for start in (300, 330, 360)]
    assert (part[390:] == UNUSED).all()


def test_too_few_rows_says_how_many_are_enough(read):
    window = WindowOptions(lookback=96, horizon=24)
    with pytest.raises(InputError, match="at least 172 rows, and the data has 100"):
        plan(read(series(noise(100))), window, SplitOptions())
    assert plan(read(series(noise(172))), window, SplitOptions()).window.longest == 96


STEPS = np.arange(3000)


@pytest.mark.parametrize(
    ("values", "frequency", "seasons"),
    [
        (np.sin(STEPS * np.pi / 12), "h", (24,)),
        (np.sin(STEPS * np.pi / 12) + (STEPS % 168 > 120), "h", (24, 168)),
        (np.sin(STEPS * np.pi / 25), "h", (50,)),
        ((STEPS[:400] % 7 > 4) * 1.0, "D", (7,)),
        (np.sin(STEPS[:120] * np.pi / 6) + STEPS[:120] / 10, "MS", (12,)),
        (noise(3000).cumsum(), "h", ()),
        (STEPS**2 / 1e4, "h", ()),
        (STEPS * 0.0, "h", ()),
    ],
)
def test_seasons(read, values, frequency, seasons):
    timeline = read(series(values + 0.2 * noise(len(values))[::-1], frequency))
    assert plan(timeline, WindowOptions(horizon=4), SplitOptions()).window.seasons == seasons


def test_the_automatic_lookback_spares_a_short_series(read):
    long = plan(read(series(np.sin(STEPS * np.pi / 12) + (STEPS % 168 > 120))), WindowOptions(), SplitOptions()).window
    assert (long.shortest, long.longest) == (48, 168)
    assert plan(read(series(noise(120), "MS")), WindowOptions(horizon=12), SplitOptions()).window.longest == 18


@pytest.mark.parametrize(
    ("record", "values"),
    [
        (SplitOptions, {"test": 0.2}),
        (SplitOptions, {"test": 100}),
        (SplitOptions, {"train": 0.85, "val": 0}),
        (WindowOptions, {"lookback": 0}),
        (WindowOptions, {"lookback": [96, 48]}),
        (WindowOptions, {"lookback": 96, "reach": 48}),
        (WindowOptions, {"season": 0}),
    ],
)
def test_impossible_settings(record, values):
    with pytest.raises(ValidationError):
        record(**values)


def test_the_last_rows_move_no_cut(read, farm):
    def cuts(table, **options):
        return np.bincount(plan(read(table, target="power", **options), SMALL, SplitOptions()).part)[:2].tolist()

    blank_end = farm.assign(power=farm.power[:470])
    assert cuts(blank_end) == cuts(farm)
    assert cuts(blank_end, future="temp") == cuts(farm[:470])
    assert cuts(farm.assign(power=farm.power[:400])) == cuts(farm[:400])
