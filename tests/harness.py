"""Running the real command on small files of our own making."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

COMMAND = [sys.executable, "-m", "forecaster"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}  # for the plug-ins in this folder
SMALL = ["search=smoke", "window.lookback=24", "window.horizon=4", "report.enabled=false", "device=cpu", "workers=1"]


def forecast(*words, cwd=None, code=0):
    """Run `forecast WORDS`, and check its exit code and that it shows no traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, words)], cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run(data, folder, *overrides, code=0):
    """A few seconds' run on the `load` column of that file."""
    words = [f"dataset.path={data}", "dataset.target=load", f"hydra.run.dir={folder}", *SMALL, *overrides]
    return forecast("run", *words, code=code)


def load_table(rows=800, seed=0):
    """An hourly load with a daily cycle, a temperature that drives it, and a tariff that could be known ahead."""
    rng = np.random.default_rng(seed)
    hours = np.arange(rows)
    temperature = 10 + np.convolve(rng.normal(size=rows + 11), np.ones(12), "valid")
    tariff = rng.integers(0, 2, rows)
    load = 100 + 20 * np.sin(2 * np.pi * hours / 24) + temperature - 5 * tariff + rng.normal(size=rows)
    times = pd.date_range("2024-01-01", periods=rows, freq="h")
    return pd.DataFrame({"time": times, "load": load.round(3), "temperature": temperature.round(3), "tariff": tariff})


def save(table, path):
    table.to_csv(path, index=False)
    return path


def metrics(folder):
    return json.loads((Path(folder) / "metrics.json").read_text(encoding="utf-8"))


def predictions(folder):
    return pd.read_parquet(Path(folder) / "predictions.parquet")
