"""Training again: refits and rolling backtests."""

import json

import numpy as np
import pandas as pd
import pytest
from harness import forecast, load_table

import forecaster
from forecaster import InputError


def members(run):
    return json.loads((run.path / "model/model.json").read_text(encoding="utf-8"))["hyperparameters"]


def contents(run):
    return {path: path.read_bytes() for path in run.path.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def newer():
    """Eleven days whose dates could be read either way round, at a higher level."""
    table = load_table(264, seed=3).assign(time=pd.date_range("2025-03-01", periods=264, freq="h"), sky="clear")
    return table.assign(load=(table["load"] + 500).where(table.index < 260))


def test_a_refit_trains_the_same_members_on_the_new_file_without_a_search(trained, newer, write, tmp_path):
    before = contents(trained)
    forecast("refit", trained.path, write(newer, tmp_path / "new.csv"), "workers=1", f"hydra.run.dir={tmp_path}/run")
    refitted = forecaster.load(tmp_path / "run")
    assert contents(trained) == before
    assert sorted(refitted.trials()["lookback"]) == sorted(member["lookback"] for member in members(trained))
    assert all(member in members(trained) for member in members(refitted))
    result = refitted.predict()
    assert result["time"].iloc[0] == pd.Timestamp("2025-03-11 20:00")
    assert result["forecast"].between(550, 670).all()
    card = json.loads((refitted.path / "model/model.json").read_text(encoding="utf-8"))
    assert card["encoder"]["scales"][""]["load"]["mean"] == pytest.approx(newer["load"].mean())  # of every row


def test_a_refit_takes_a_dataframe_and_changes_every_member(trained, newer, tmp_path):
    changes = {"window.lookback": 30, "model.norm": "weight", "dataset.features": ["temperature"], "workers": 1}
    refitted = trained.refit(newer.drop(columns="sky"), changes | {"quiet": True}, tmp_path / "run")
    assert {(member["lookback"], member["norm"]) for member in members(refitted)} == {(30, "weight")}


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda table: table.drop(columns="temperature"), {}, "temperature"),
        (lambda table: table, {"optimizer": "pso"}, "only single values"),
        (lambda table: table, {"final.ensembel": 1}, "ensembel"),
    ],
)
def test_a_refused_refit_leaves_nothing_behind(trained, newer, tmp_path, change, settings, message):
    with pytest.raises(InputError, match=message):
        trained.refit(change(newer), settings, tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_backtest_periods_follow_each_other_and_are_scored_apart(backtest):
    tested, folds = backtest.predictions(), backtest.metrics["folds"]
    assert len(folds) == 3
    for number, fold in enumerate(folds):
        rows = tested.query("fold == @number")
        assert (str(rows["time"].min()), str(rows["time"].max())) == (fold["start"], fold["end"])
        assert fold["test"]["mse"] == pytest.approx(((rows["forecast"] - rows["actual"]) ** 2).mean())
        assert number == 0 or fold["start"] > folds[number - 1]["end"]
    assert backtest.metrics["test"]["mse"] == pytest.approx(((tested["forecast"] - tested["actual"]) ** 2).mean())


def test_each_period_is_fitted_on_all_of_its_own_past_and_nothing_else(backtest, panel, tiny, tmp_path):
    """Rewrite the second period's last rows: only the third period's model may notice."""
    end = pd.Timestamp(backtest.metrics["folds"][1]["end"])
    changed = panel["time"].between(end - pd.Timedelta(hours=3), end)
    altered = panel.assign(load=panel["load"].where(~changed, panel["load"] + 300))
    settings = tiny | {"dataset.series": "site", "backtest.folds": 3}
    old, new = backtest.predictions(), forecaster.run(altered, "load", settings, tmp_path / "run").predictions()
    np.testing.assert_array_equal(old.query("fold < 2")["forecast"], new.query("fold < 2")["forecast"])

    # The third period's scaler has seen every row before it, and none of its own.
    card = json.loads((tmp_path / "run/model/model.json").read_text(encoding="utf-8"))
    past = altered.query("site == 'north' and time <= @end")["load"]
    assert card["encoder"]["scales"]["north"]["load"]["center"] == pytest.approx(past.mean(), rel=1e-12)


def test_too_many_periods_are_refused(panel, tiny, tmp_path):
    with pytest.raises(InputError, match="fewer folds"):
        forecaster.run(panel, "load", tiny | {"dataset.series": "site", "backtest.folds": 50}, tmp_path / "run")
