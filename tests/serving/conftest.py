"""Real runs, shared by the tests of this folder because each costs seconds."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from harness import load_table

import forecaster

TINY = {
    "search": "smoke",
    "search.trials": 0,
    "search.designs": [{"lookback": 12}, {"lookback": 24, "norm": "batch"}],
    "window.lookback": [12, 24],
    "window.horizon": 4,
    "model.channels": 8,
    "model.hidden": 8,
    "report.enabled": False,
    "device": "cpu",
    "workers": 1,
    "quiet": True,
}


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def tiny():
    return TINY


@pytest.fixture(scope="session")
def table():
    """With a category, blanks in an input and in the target, and a gap in the test period."""
    table = load_table()
    table["sky"] = np.random.default_rng(1).choice(["clear", "cloud", "rain"], len(table))
    table.loc[[50, 51, 300, 700], "temperature"] = np.nan
    table.loc[[80, 710], "load"] = np.nan
    return table.drop(index=[730, 731])


@pytest.fixture(scope="session")
def write():
    """Saves a table day-first with decimal commas, which a short file cannot settle by itself."""

    def write(table, path):
        table.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")
        return path

    return write


@pytest.fixture(scope="session")
def trained(tmp_path_factory, table, write):
    """A run with a known-ahead tariff. It has been moved, and its data deleted."""
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")
    ending = table.assign(load=table["load"].where(table.index < 796))  # the last rows give the tariff alone
    forecaster.run(write(ending, first / "data.csv"), "load", TINY | {"dataset.future": "tariff"}, first / "run")
    shutil.move(first / "run", second / "run")
    shutil.rmtree(first)
    return forecaster.load(second / "run")


@pytest.fixture(scope="session")
def panel():
    """Two series in long format, in very different units."""
    north, south = load_table(500, seed=1), load_table(500, seed=2)
    south["load"] = south["load"] * 1000 + 1e10
    return pd.concat([north.assign(site="north"), south.assign(site="south")], ignore_index=True)


@pytest.fixture(scope="session")
def backtest(tmp_path_factory, panel):
    """A run from that DataFrame, with three test periods."""
    settings = TINY | {"dataset.series": "site", "backtest.folds": 3}
    return forecaster.run(panel, "load", settings, tmp_path_factory.mktemp("panel") / "run")


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained.path, tmp_path / "copy")
