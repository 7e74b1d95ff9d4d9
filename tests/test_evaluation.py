import numpy as np
import pandas as pd
import pytest
from harness import load_table, save
from synthetic import HORIZON, wave_task

from forecaster.data.arrays import following, preceding, thin
from forecaster.data.load import load
from forecaster.data.options import DatasetOptions, SplitOptions, WindowOptions
from forecaster.data.split import TEST, TRAIN, UNUSED, Window, plan
from forecaster.evaluation.boosting import Boosting
from forecaster.evaluation.confidence import confidence
from forecaster.evaluation.ensemble import Blend, choose_members
from forecaster.evaluation.intervals import Intervals
from forecaster.evaluation.metrics import Truth
from forecaster.final.stage import Stage
from forecaster.ridge import Ridge


def truth(actual, series=None, names=None, spread=1.0):
    series = np.zeros(len(actual), int) if series is None else series
    spread = np.ones((series.max() + 1, 1)) * spread
    return Truth(actual, series, spread, spread * np.inf, ["y"], names)


def test_undefined_figures_are_not_numbers():
    figures, _ = truth(np.zeros((4, 2, 1))).score(np.ones((4, 2, 1)))
    assert np.isnan([figures["mape"], figures["r2"], figures["peak_mae"]]).all()
    assert (figures["mse"], figures["smape"]) == (1, 200)


def test_r2_survives_a_huge_offset():
    actual = np.random.default_rng(0).normal(size=(50_000, 2, 1))
    assert truth(actual + 1e9).score(actual / 2 + 1e9)[0]["r2"] == pytest.approx(0.75, abs=1e-3)


def test_each_series_is_scaled_by_its_own_spread():
    scored = truth(np.zeros((4, 1, 1)), np.array([0, 0, 1, 1]), ["a", "b"], np.array([[1.0], [10.0]]))
    figures, losses = scored.score(np.array([2.0, 2, 10, 10]).reshape(4, 1, 1))
    assert list(losses) == [4, 4, 1, 1]
    assert (figures["mse_scaled"], figures["per_series"]["b"]["mse"]) == (2.5, 100)


def test_thinning_does_not_lock_onto_a_season():
    chosen = thin(np.arange(24_000), 1000)
    assert len(set(chosen)) == 1000
    assert len(set(chosen % 24)) == 24


def test_ridge_equals_least_squares_on_the_observed_values():
    task = wave_task()
    task.arrays.targets[::7] = np.nan
    weights = Ridge(8, HORIZON, "none").fit(task.arrays, task.train, 1e-9)
    features = np.column_stack([task.arrays.inputs[preceding(task.train, 8), 0], np.ones(len(task.train))])
    for step, wanted in enumerate(task.arrays.targets[following(task.train, HORIZON), 0].T):
        seen = ~np.isnan(wanted)
        np.testing.assert_allclose(weights[:, step], np.linalg.lstsq(features[seen], wanted[seen])[0], atol=1e-4)


@pytest.mark.parametrize("kind", ["own past", "whole window", "trees"])
def test_baselines_see_only_their_window_and_what_is_known_ahead(kind):
    task, origin = wave_task(2), np.array([450])
    if kind == "trees":
        trees = Boosting(8, HORIZON, (4, 8, 24), threads=1)
        trees.fit(task.arrays, task.train, task.val)
        predict = trees.predict
    else:
        ridge = Ridge(8, HORIZON, "last", kind == "whole window")
        weights = ridge.fit(task.arrays, task.train, 1e-3)

        def predict(arrays, origins):
            return ridge.predict(arrays, origins, weights)

    before = predict(task.arrays, origin)
    task.arrays.targets[:] = task.arrays.inputs[451:, :3] = task.arrays.inputs[:443] = 99
    np.testing.assert_array_equal(predict(task.arrays, origin), before)
    task.arrays.inputs[450, :2] += 1
    assert (predict(task.arrays, origin) != before).all()


def test_poor_members_stay_out_of_the_ensemble():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=2000)
    shared[::9] = np.nan
    errors = [shared + size * rng.normal(size=2000) for size in (0.3, 0.35, 3.0, 0.35)]
    shares, score = choose_members(errors, 5, horizons=2000)
    assert (next(iter(shares)), sorted(shares)) == (0, [0, 1, 3])
    assert score == pytest.approx(np.nanmean(sum(share * errors[member] for member, share in shares.items()) ** 2))
    assert choose_members(errors, 1, horizons=2000)[0] == {0: 1}


def test_shares_go_half_way_to_the_best_mix_unless_validation_is_short():
    errors = list(np.random.default_rng(0).normal(size=(2, 50_000)) * [[1], [1.5**0.5]])  # the best mix is 0.6, 0.4
    assert choose_members(errors, 5, horizons=25)[0] == pytest.approx({0: 0.55, 1: 0.45})
    assert choose_members(errors, 5, horizons=24)[0] == {0: 0.5, 1: 0.5}


def test_a_short_validation_period_excludes_only_the_plainly_poor():
    shared = np.random.default_rng(0).normal(size=2000)
    errors = [shared, 1.1 * shared, 3 * shared]
    assert choose_members(errors, 5, horizons=100)[0] == {0: 1}
    assert choose_members(errors, 5, horizons=5)[0] == {0: 0.5, 1: 0.5}


def test_intervals_keep_their_coverage_at_each_step_when_the_series_gets_rougher(tmp_path):
    steps = np.random.default_rng(0).normal(size=12_000) * np.repeat([1, 2, 1, 2, 2, 2], 2000)
    pd.DataFrame({"y": steps.cumsum()}).to_csv(tmp_path / "walk.csv", index=False)
    timeline = load(DatasetOptions(path=str(tmp_path / "walk.csv")))
    val, test = np.arange(100, 6000), np.arange(6100, 11_990)

    def persistence(origins):
        return Blend.of([timeline.targets[origins, None].repeat(4, axis=1)])

    intervals = Intervals.calibrate(
        timeline, val, persistence(val), Window(shortest=48, longest=48, reach=48, horizon=4), 0.9
    )
    lower, upper = intervals.bounds(persistence(test), intervals.movement(timeline, test))
    actual = timeline.targets[following(test, 4)]
    assert ((lower <= actual) & (actual <= upper)).mean(0).ravel() == pytest.approx([0.9] * 4, abs=0.04)
    assert (upper - lower).mean(0)[3] / (upper - lower).mean(0)[0] == pytest.approx(2, rel=0.1)


def test_each_target_has_its_own_r2_whatever_the_levels():
    actual = np.random.default_rng(0).normal(size=(5000, 2, 2))
    levels, ones = np.array([0, 1e9]), np.ones((1, 2))
    scored = Truth(actual + levels, np.zeros(5000, int), ones, ones, ["low", "high"], None)
    figures = scored.score(actual / 2 + levels)[0]["per_target"]
    assert [figures[name]["r2"] for name in ("low", "high")] == pytest.approx([0.75, 0.75], abs=1e-3)


def test_a_target_that_was_flat_in_training_has_no_say_in_the_search():
    task = wave_task(2)
    task.arrays.targets[:400, 1] = 0
    assert task.units[0] > 1
    assert task.units[1] == 0


def test_a_series_that_was_flat_in_training_is_left_out_and_gets_intervals_in_its_own_units(tmp_path):
    rng, hours = np.random.default_rng(0), pd.date_range("2024-01-01", periods=1000, freq="h")
    values = {"large": 1e4 * rng.normal(size=1000), "launched": rng.normal(size=1000) * (np.arange(1000) > 750)}
    pd.concat(pd.DataFrame({"id": name, "time": hours, "y": y}) for name, y in values.items()).to_csv(
        tmp_path / "p.csv", index=False
    )
    timeline = load(DatasetOptions(path=str(tmp_path / "p.csv"), series="id", target="y"))
    split = plan(timeline, WindowOptions(lookback=24, horizon=1), SplitOptions())
    assert set(timeline.series[split.part == UNUSED]) == {1}
    seen, origins = timeline.take(split.part < TEST), np.arange(700, 840)
    intervals = Intervals.calibrate(seen, origins, Blend.of([np.zeros((140, 1, 1))]), split.window, 0.9)
    lower, upper = intervals.bounds(Blend.of([np.zeros((1, 1, 1))]), intervals.movement(timeline, np.array([1999])))
    assert 2 < (upper - lower).item() < 6  # 90% of a standard normal spans 3.3


def test_a_stride_does_not_train_on_one_hour_of_the_day(tmp_path):
    timeline = load(DatasetOptions(path=str(save(load_table(8000), tmp_path / "data.csv")), target="load"))
    split = plan(timeline, WindowOptions(lookback=24, stride=24), SplitOptions())
    task = Stage.of(timeline, split.part == TRAIN, timeline.layout.options, split.window).task
    assert len(task.train) == 232
    assert len(set(task.train % 24)) == 24


def test_intervals_widen_where_the_members_disagree(tmp_path):
    rng = np.random.default_rng(0)
    roughness = rng.choice([1.0, 5.0], 6000)  # the past says nothing of it
    save(pd.DataFrame({"y": roughness * rng.normal(size=6000)}), tmp_path / "noise.csv")
    timeline, origins = load(DatasetOptions(path=str(tmp_path / "noise.csv"))), np.arange(50, 5999)
    blend = Blend.of([sign * roughness[origins + 1, None, None] for sign in (-1, 1)])
    intervals = Intervals.calibrate(timeline, origins, blend, Window(shortest=48, longest=48, reach=48, horizon=1), 0.9)
    lower, upper = intervals.bounds(blend, intervals.movement(timeline, origins))
    widths = pd.Series((upper - lower).ravel()).groupby(roughness[origins + 1]).mean()
    assert widths[5.0] > 1.5 * widths[1.0]


@pytest.mark.parametrize(
    ("windows", "horizon", "signal", "believed"),
    [
        pytest.param(100, 1, 1.0, True, id="large"),
        pytest.param(50_000, 1, 0.1, True, id="small but clear"),
        pytest.param(100, 1, 0.1, False, id="small and unclear"),
        pytest.param(100, 1, 0.35, True, id="fair, over many horizons"),
        pytest.param(100, 20, 0.35, False, id="fair, over five horizons"),
        pytest.param(100, 100, 2.0, True, id="huge, over one horizon"),
    ],
)
def test_only_a_gain_that_could_be_chance_is_shrunk(windows, horizon, signal, believed):
    rng = np.random.default_rng(1)
    learnt, rest = signal * rng.normal(size=(windows, 1, 1)), rng.normal(size=(windows, 1, 1))
    rest -= learnt * (learnt * rest).sum() / (learnt**2).sum()  # so that the gain is exactly the signal's share
    share = confidence(rest + learnt, rest, horizon, np.arange(windows), windows / horizon)
    assert share == 1 if believed else 0 < share < 0.6


def test_a_few_errors_of_one_sign_give_wide_two_sided_intervals(tmp_path):
    save(pd.DataFrame({"y": np.arange(100.0) + np.arange(100) % 2 / 8}), tmp_path / "trend.csv")
    timeline, origins = load(DatasetOptions(path=str(tmp_path / "trend.csv"), target="y")), np.arange(60, 67)
    blend = Blend.of([timeline.targets[origins, None].repeat(4, axis=1)])
    intervals = Intervals.calibrate(timeline, origins, blend, Window(shortest=8, longest=8, reach=8, horizon=4), 0.9)
    lower, upper = intervals.bounds(blend, intervals.movement(timeline, origins))
    np.testing.assert_allclose(blend.mean - lower, upper - blend.mean)
    assert ((upper - blend.mean)[:, :, 0] > 1.5 * np.arange(1, 5)).all()
