"""A run of every format ever written must open, and give the forecast that it gave then. See stored/make.py."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forecaster
from forecaster import commands
from forecaster.runs.folder import FORMAT

STORED = Path(__file__).parent / "stored"
VALUES = ["forecast", "lower", "upper"]


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_run_opens_and_gives_the_same_forecast(version, tmp_path):
    run = forecaster.load(shutil.copytree(STORED / f"format_{version}", tmp_path / "run"))
    assert run.info["format"] == version
    expected = pd.read_csv(run.path / "forecast.csv", parse_dates=["origin", "time"])
    for result in (run.predict(), run.predict(run.path / "recent.csv")):
        assert result.drop(columns=VALUES).to_dict("list") == expected.drop(columns=VALUES).to_dict("list")
        np.testing.assert_allclose(result[VALUES], expected[VALUES], rtol=1e-5)

    assert run.export().is_file()  # which it is only if it agrees with torch
    tested = run.predictions()
    assert run.metrics["test"]["mse"] == pytest.approx(((tested["forecast"] - tested["actual"]) ** 2).mean())
    commands.compare([run.path], tmp_path / "compared", quiet=True)
    summary = pd.read_csv(tmp_path / "compared/summary.csv")
    assert summary["mse"].item() == pytest.approx(run.metrics["test"]["mse"])
