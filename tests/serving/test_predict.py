import io
import shutil
import socket

import numpy as np
import pandas as pd
import pytest
from harness import forecast

import forecaster
from forecaster import InputError, commands

VALUES = ["forecast", "lower", "upper"]


def cut(table, row, history=None):
    """What was known at that row: its past, and the next tariffs."""
    past = table.loc[row - history + 1 if history else None : row]
    return past, table.loc[row + 1 : row + 4, ["time", "tariff"]]


def forecast_from(run, time):
    rows = run.predictions().query("origin == @time")
    assert len(rows)
    return rows


@pytest.mark.parametrize("row", [690, 700, 712, 733, 780])  # at a blank input; after a blank target; after a gap
def test_a_cut_file_gives_the_test_forecast_from_that_origin(trained, table, write, tmp_path, row):
    past, future = cut(table, row)
    result = trained.predict(write(past, tmp_path / "past.csv"), write(future, tmp_path / "future.csv"))
    expected = forecast_from(trained, table.loc[row, "time"])
    assert list(result) == ["origin", "time", "step", "target", *VALUES]
    assert list(result["time"]) == list(expected["time"]) == list(future["time"])
    np.testing.assert_allclose(result[VALUES], expected[VALUES], rtol=1e-6)
    assert (result["lower"] < result["upper"]).all()


def test_a_short_file_is_read_as_the_training_file_was(trained, table, write, tmp_path):
    """Its dates are 01/02 and 02/02, its columns are in another order, and it ends with the known-ahead rows."""
    past, future = cut(table, 780, history=24)
    short = pd.concat([past, future]).assign(note="new")[["sky", "note", "tariff", "load", "time", "temperature"]]
    result = trained.predict(write(short, tmp_path / "short.csv"))
    np.testing.assert_allclose(result[VALUES], forecast_from(trained, table.loc[780, "time"])[VALUES], rtol=1e-6)


def test_known_ahead_values_reach_the_forecast(trained, table):
    past, future = cut(table, 780)
    low, high = (trained.predict(past, future.assign(tariff=value))["forecast"] for value in (0, 1))
    assert (high < low).all()  # the tariff lowers the load


def test_the_command_repeats_the_runs_own_forecast(trained):
    printed = pd.read_csv(io.StringIO(forecast("predict", trained.path).stdout))
    pd.testing.assert_frame_equal(printed, pd.read_csv(trained.path / "forecast.csv"), rtol=1e-6)
    assert list(printed["time"]) == [f"2024-02-03 0{hour}:00:00" for hour in (4, 5, 6, 7)]


@pytest.mark.parametrize("name", ["", "model"])
def test_the_model_folder_is_enough_without_a_network(trained, tmp_path, monkeypatch, name):
    shutil.copytree(trained.path / "model", tmp_path / "model")
    monkeypatch.setattr(socket, "socket", None)
    commands.predict(tmp_path / name, None, None, tmp_path / "out.csv", trust=False)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), pd.read_csv(trained.path / "forecast.csv"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda past: past.drop(columns="temperature"), "temperature"),
        (lambda past: past.drop(columns="load"), "load"),
        (lambda past: past.drop(columns="time"), "time"),
        (lambda past: past.iloc[::-2].iloc[::-1], "step"),
        (lambda past: past.assign(time=pd.date_range(end=past["time"].max(), periods=200, freq="30min")), "step"),
        (lambda past: past.tail(11), "Too little history"),
        (lambda past: past.tail(1), "Too little history"),
    ],
)
def test_unusable_data_is_refused(trained, table, change, message):
    past, future = cut(table, 690, history=200)
    with pytest.raises(InputError, match=message):
        trained.predict(change(past), future)


def test_missing_known_ahead_values_are_named(trained, table):
    past, future = cut(table, 690)
    with pytest.raises(InputError, match=r"'tariff' from 2024-01-29 21:00:00 to 2024-01-29 22:00:00.*--future"):
        trained.predict(past, future.head(2))


@pytest.mark.filterwarnings("error")
def test_only_unusual_inputs_get_a_warning(trained, table):
    past, future = cut(table, 690)
    trained.predict(past, future)
    with pytest.warns(UserWarning, match="'temperature' reaches .* far outside"):
        trained.predict(past.assign(temperature=past["temperature"] + 273), future)
    with pytest.warns(UserWarning, match="'temperature': no value at all"):
        trained.predict(past.assign(temperature=np.nan), future)


def test_series_are_matched_by_name(backtest, panel):
    time = backtest.predictions().query("fold == 2")["origin"].iloc[0]  # the stored model is the last period's
    past, expected = panel[panel["time"] <= time], forecast_from(backtest, time)
    both, south = backtest.predict(past[::-1]), backtest.predict(past.query("site == 'south'"))
    for result, rows in [(both.sort_values(["series", "step"]), expected), (south, expected.tail(4))]:
        assert list(result["series"]) == list(rows["series"])
        np.testing.assert_allclose(result[VALUES], rows[VALUES], rtol=0, atol=0.05)  # around 1e10 in the south


def test_new_and_short_series_are_reported(backtest, panel):
    north = panel.query("site == 'north'")
    with pytest.warns(UserWarning) as caught:
        result = backtest.predict(pd.concat([north.assign(site="east"), north.tail(5)]))
    assert set(result["series"]) == {"east"}
    messages = " ".join(str(warning.message) for warning in caught)
    assert "not trained on series 'east'" in messages and "No forecast for series 'north'" in messages


@pytest.mark.parametrize("name", ["past.csv", "copy/metrics.json", "copy/model/member_0.safetensors", "copy"])
def test_the_output_replaces_neither_the_data_nor_the_run(copy, table, write, tmp_path, name):
    with pytest.raises(InputError, match="--output"):
        commands.predict(copy, write(table, tmp_path / "past.csv"), None, tmp_path / name, trust=False)


def test_an_array_is_refused_plainly():
    with pytest.raises(InputError, match="DataFrame"):
        forecaster.run(np.zeros(1000))
