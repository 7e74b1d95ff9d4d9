"""Whatever happens to later rows, nothing that is computed for earlier ones may change."""

import numpy as np
import pandas as pd
import pytest

from forecaster.data.encoder import fit_encoder
from forecaster.data.options import SplitOptions, WindowOptions
from forecaster.data.split import TEST, TRAIN, VAL, origins, plan

ROWS = 1000
START = pd.Timestamp("2024-01-01")
CLEANINGS = [
    {},
    {"fill": "seasonal", "scaler": "minmax"},
    {"outliers": "sigma", "smooth": 5},
    {"outliers": "quantile"},
    {"outliers": "jumps", "target": "all"},
    {"max_gap": 20},
]


def site(random, name):
    hour = np.arange(ROWS)
    table = pd.DataFrame(
        {
            "time": pd.date_range(START, periods=ROWS, freq="h"),
            "id": name,
            "y": 50 + 9 * np.sin(hour * np.pi / 12) + random.normal(size=ROWS),
            "price": random.normal(0, 20, ROWS),
            "heading": random.uniform(0, 360, ROWS),
            "row": hour * 1.0,
            "flat": 3.0,
            "sky": random.choice(["clear", "rain", "fog"], ROWS),
        }
    )
    table.loc[random.integers(1, ROWS - 1, 9), "price"] = -200
    table.loc[random.integers(1, ROWS - 1, 30), "y"] = np.nan
    return table


def rewritten(table, later, random):
    table = table.copy()
    for name in ("y", "price", "heading", "row", "flat"):
        table.loc[later, name] = random.choice([-9999, -200, 0, 1e6], later.sum()) + random.integers(
            2, size=later.sum()
        )
    table.loc[later, "sky"] = random.choice(["aurora", "rain"], later.sum())
    return table


def blanked(table, later, random):
    return table.assign(**{name: table[name].mask(later) for name in ("y", "price", "heading", "flat", "sky")})


def deleted(table, later, random):
    return table[~later]


def prepared(timeline, until):
    made = plan(timeline, WindowOptions(horizon=6, stride=2), SplitOptions())
    known = np.asarray(timeline.times <= until)
    found = {"window": made.window, "parts": made.part[known].tolist()}
    for name, rows in {"search": made.part == TRAIN, "final": made.part <= VAL}.items():
        encoder = fit_encoder(timeline, rows, timeline.layout.options, made.window)
        arrays = encoder.encode(timeline)
        found[name] = (encoder, arrays.inputs[known].tobytes(), arrays.targets[known].tobytes())
    for part in (TRAIN, VAL, TEST):
        rows = origins(timeline, made.part == part, made.window)
        found[part] = timeline.times[rows[known[rows + 6]]].tolist()
    return found


@pytest.mark.parametrize("change", [rewritten, blanked, deleted])
@pytest.mark.parametrize("seed", range(len(CLEANINGS)))
def test_later_rows_change_nothing_earlier(read, seed, change):
    random = np.random.default_rng(seed)
    table = pd.concat([site(random, "a"), site(random, "b")], ignore_index=True)
    # The last validation row, or a time in the test period. A gap is open at that moment.
    last = 849 if seed % 2 else int(random.integers(850, 900))
    hour = (table.time - START) // pd.Timedelta("1h")
    table, hour = (each[~hour.between(last - 3, last + 3)] for each in (table, hour))
    # The end stays, since the split is a share of the whole span; after a long gap, enough of it for a window.
    later = (hour > last) & (hour < ROWS - (110 if "max_gap" in CLEANINGS[seed] else 20))
    until = START + pd.Timedelta(hours=last)
    options = {"target": "y", "series": "id"} | CLEANINGS[seed]
    before, after = read(table, **options), read(change(table, later, random), **options)
    assert not np.array_equal(before.targets, after.targets, equal_nan=True)
    assert prepared(before, until) == prepared(after, until)


def test_the_search_can_work_without_the_test_rows(read):
    random = np.random.default_rng(0)
    timeline = read(pd.concat([site(random, "a"), site(random, "b")]), target="y", series="id", fill="seasonal")
    made = plan(timeline, WindowOptions(), SplitOptions())
    earlier = made.part <= VAL
    taken, part = timeline.take(earlier), made.part[earlier]
    encoder = fit_encoder(taken, part == TRAIN, timeline.layout.options, made.window)
    assert encoder == fit_encoder(timeline, made.part == TRAIN, timeline.layout.options, made.window)
    np.testing.assert_array_equal(encoder.encode(taken).inputs, encoder.encode(timeline).inputs[earlier])
    within = np.flatnonzero(earlier)[origins(taken, part == VAL, made.window)]
    np.testing.assert_array_equal(within, origins(timeline, made.part == VAL, made.window))
