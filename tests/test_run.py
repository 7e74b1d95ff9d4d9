"""The rules that every result obeys, through the real command."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml
from harness import forecast, load_table, metrics, predictions, run, save

ROWS, TRAIN_END, VAL_END, CHANGE = 800, 560, 680, 740
HORIZON = 4
SETTINGS = ["dataset.target=[load,temperature]", "dataset.future=tariff", "window.lookback=[12,24]"]


def gappy_table():
    table = load_table(ROWS)
    table.loc[[100, 101, 600, 700, 701], "load"] = np.nan
    return table.drop([300, 301, 302, *range(CHANGE - 3, CHANGE + 3)])  # a gap at the time of the change


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def first(folder):
    """Its folder and what it printed."""
    done = run(save(gappy_table(), folder / "data.csv"), folder / "first", *SETTINGS, "baselines.lightgbm=true")
    return folder / "first", done.stdout


def test_rewriting_the_future_changes_no_earlier_forecast_and_no_search_score(first, folder):
    table = gappy_table()
    table.loc[CHANGE:, ["load", "temperature"]] = table.loc[CHANGE:, ["load", "temperature"]] * -7 + 1000
    run(save(table.drop(range(760, 770)), folder / "rewritten.csv"), folder / "rewritten", *SETTINGS)

    assert (folder / "rewritten/trials.csv").read_bytes() == (first[0] / "trials.csv").read_bytes()
    change = load_table(ROWS).time[CHANGE]
    before, after = predictions(first[0]), predictions(folder / "rewritten")
    columns = ["origin", "time", "target", "forecast", "lower", "upper"]
    assert (before.origin == change - pd.Timedelta(hours=1)).any()  # an origin inside the gap
    pd.testing.assert_frame_equal(
        before.loc[before.origin < change, columns], after.loc[after.origin < change, columns], check_exact=True
    )
    assert before.forecast.iloc[-1] != after.forecast.iloc[-1]


def test_two_workers_give_the_result_of_one(first, folder):
    run(folder / "data.csv", folder / "two", *SETTINGS, "workers=2")
    for name in ("trials.csv", "predictions.parquet", "model/member_0.safetensors"):
        assert (folder / "two" / name).read_bytes() == (first[0] / name).read_bytes()


def test_a_refined_search_stops_its_laggards_alike_with_one_worker_and_two(tmp_path):
    data, words = save(load_table(), tmp_path / "data.csv"), ["search.refine=14", "search.epochs=[0.5,3]"]
    for workers in "12":
        run(data, tmp_path / workers, *words, f"workers={workers}")
    for name in ("trials.csv", "predictions.parquet"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    last = pd.read_csv(tmp_path / "1/trials.csv").query("round == 1 and status == 'ok'")
    assert last.steps.min() < last.steps.max() == last.steps[last.score.idxmin()]


def test_every_window_counts_and_only_observed_values_are_scored(first):
    table, result = gappy_table().set_index("time"), predictions(first[0])
    hours = load_table(ROWS).time
    has_a_value = [
        origin
        for origin in range(VAL_END - 1, ROWS - HORIZON)
        if hours[origin + 1 : origin + 1 + HORIZON].isin(table.index).any()
    ]
    assert list(result.origin.unique()) == list(hours[has_a_value])
    assert (result.time == result.origin + pd.to_timedelta(result.step, "h")).all()
    for target, rows in result.groupby("target"):
        np.testing.assert_array_equal(rows.actual, table[target].reindex(rows.time))
    assert result.actual.isna().any()
    assert result.forecast.notna().all()


def test_metrics_equal_an_independent_computation(first):
    table, figures = gappy_table(), metrics(first[0])
    rows = predictions(first[0]).dropna()
    error = rows.forecast - rows.actual
    scaled = error / rows.target.map(table.loc[: TRAIN_END - 1, ["load", "temperature"]].std(ddof=0))
    expected = {
        "mse": (error**2).mean(),
        "rmse": (error**2).mean() ** 0.5,
        "mae": error.abs().mean(),
        "mape": 100 * (error / rows.actual).abs().mean(),
        "smape": 200 * (error.abs() / (rows.actual.abs() + rows.forecast.abs())).mean(),
        "r2": 1 - (error**2).mean() / rows.actual.var(ddof=0),
        "mse_scaled": (scaled**2).mean(),
        "mae_scaled": scaled.abs().mean(),
        "windows": rows.origin.nunique(),
    }
    assert {name: figures["test"][name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert figures["test"]["per_step"]["mae"] == pytest.approx(error.abs().groupby(rows.step).mean().tolist())
    assert figures["test"]["per_target"]["load"]["mse"] == pytest.approx((error[rows.target == "load"] ** 2).mean())
    assert figures["intervals"]["coverage"] == pytest.approx(rows.actual.between(rows.lower, rows.upper).mean())

    filled = table.set_index("time").asfreq("h").ffill()
    for baseline, when in {"persistence": rows.origin, "seasonal_naive": rows.time - pd.Timedelta(days=1)}.items():
        naive = [filled.at[time, target] for time, target in zip(when, rows.target, strict=True)]
        assert figures["baselines"][baseline]["mse"] == pytest.approx(((naive - rows.actual) ** 2).mean())
    for learned in ("ridge", "lightgbm"):
        assert figures["baselines"][learned]["mse"] < 0.3 * figures["baselines"]["persistence"]["mse"]


def test_the_folder_is_whole(first):
    names = {path.name for path in first[0].iterdir()}
    assert names >= {
        "metrics.json",
        "trials.csv",
        "best.yaml",
        "predictions.parquet",
        "model",
        "config.yaml",
        "run.log",
    }
    assert {path.suffix for path in (first[0] / "model").iterdir()} == {".json", ".safetensors"}
    info = json.loads((first[0] / "run.json").read_text())
    assert (info["status"], info["device"], len(info["checksum"])) == ("finished", "cpu", 64)
    assert "forecast.csv" not in names
    assert "needs 'tariff'" in first[1]  # the file has no future values of it


def test_the_summary_shows_the_baselines_and_says_when_one_wins(folder):
    data = save(gappy_table(), folder / "hopeless.csv")
    done = run(data, folder / "hopeless", "model=unwrapped", "search=none", "search.epochs=0.01")
    assert all(name in done.stdout for name in ("persistence", "seasonal naive", "ridge", str(folder / "hopeless")))
    assert "The model does not beat" in done.stdout
    assert "ridge wins" in done.stdout
    assert "\x1b" not in done.stdout
    ahead = pd.read_csv(folder / "hopeless/forecast.csv", parse_dates=["origin", "time"])
    assert list(ahead) == ["origin", "time", "step", "target", "forecast", "lower", "upper"]
    assert list(ahead.time) == list(load_table(ROWS + HORIZON).time[ROWS:])


def test_best_yaml_trains_the_winner_again(first, folder):
    forecast("run", first[0] / "best.yaml", f"hydra.run.dir={folder / 'again'}", "baselines.lightgbm=false")
    again, original = metrics(folder / "again"), metrics(first[0])
    assert len(pd.read_csv(folder / "again/trials.csv")) == 1
    assert again["scored_on"] == original["scored_on"]
    assert again["test"]["mse"] == original["single"]["mse"]
    assert not any(
        isinstance(value, dict) for value in yaml.safe_load((first[0] / "best.yaml").read_text())["model"].values()
    )


def test_the_retrain_uses_the_validation_rows_and_refit_false_does_not(folder):
    """With one design, one check and no shrinking, validation rows choose nothing, so only a retrain can see them."""
    table = gappy_table()
    clean = save(table, folder / "clean.csv")
    table.loc[570:640, "load"] += 30 * np.random.default_rng(0).normal(size=71)  # out of every test window's reach
    disturbed = save(table, folder / "disturbed.csv")
    fixed = ["search=none", "search.epochs=1", "final.shrink=false"]

    def forecasts(data, name, refit):
        run(data, folder / name, *fixed, f"final.refit={refit}")
        return predictions(folder / name).forecast

    plain = forecasts(clean, "plain", False)
    assert plain.equals(forecasts(disturbed, "disturbed", False))
    assert not plain.equals(forecasts(clean, "refitted", True))
    cost = metrics(folder / "refitted")["cost"]
    assert cost["final"] / cost["search"] == pytest.approx((VAL_END - 27) / (TRAIN_END - 27), rel=0.02)


def test_a_known_input_reaches_the_step_that_it_describes(folder):
    run(
        save(gappy_table(), folder / "tariff.csv"),
        folder / "known",
        "dataset.future=tariff",
        "search=none",
        "search.epochs=10",
        "final.refit=false",
    )
    rows = predictions(folder / "known").dropna()
    tariff = rows.time.map(gappy_table().set_index("time").tariff)
    error = (rows.forecast - rows.actual).groupby([rows.step, tariff]).mean().unstack()
    assert ((error[1] - error[0]).abs() < 2.5).all()  # ignoring the tariff would leave its whole effect of 5


def test_a_target_that_rests_at_zero_is_never_forecast_below_it(folder):
    table = load_table(ROWS)
    table["load"], table["temperature"] = (table.load - 110).clip(lower=0), table.temperature - 10
    run(save(table, folder / "solar.csv"), folder / "solar", "dataset.target=[load,temperature]")
    least = predictions(folder / "solar").groupby("target")[["forecast", "lower"]].min()
    assert (least.loc["load"] == 0).all()
    assert (least.loc["temperature"] < 0).all()
    forecast("export", folder / "solar")  # it refuses a file that differs from torch
