"""Writes the stored run of the current format: `python tests/serving/stored/make.py`.

Run it once, when FORMAT rises. The folders of earlier formats stay as they are: they stand for users' runs.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import forecaster
from forecaster.files import write_json
from forecaster.runs.folder import FORMAT

SETTINGS = {
    "search": "smoke",
    "search.trials": 0,
    "search.epochs": [4],
    "search.designs": [{"lookback": 8, "level": "mean"}, {"lookback": 16, "cell": "lstm", "pooling": "final"}],
    "window.lookback": [8, 16],
    "window.horizon": 3,
    "dataset.future": "tariff",
    "model.channels": 4,
    "model.hidden": 4,
    "model.recent": 8,
    "report.enabled": False,
    "device": "cpu",
    "quiet": True,
}


def made_up(rows=300):
    """Hourly, with a category, a blank input, and three last rows that give only the tariff."""
    rng, hours = np.random.default_rng(0), np.arange(rows)
    tariff, temperature = rng.integers(0, 2, rows), rng.normal(10, 2, rows).round(1)
    load = (100 + 20 * np.sin(2 * np.pi * hours / 24) - 5 * tariff + rng.normal(size=rows)).round(1)
    load[-3:] = temperature[[40, -6]] = np.nan
    times, sky = pd.date_range("2024-01-22", periods=rows, freq="h"), rng.choice(["clear", "rain"], rows)
    return pd.DataFrame({"time": times, "load": load, "temperature": temperature, "sky": sky, "tariff": tariff})


def save(table, path):
    table.to_csv(path, index=False, date_format="%d/%m/%Y %H:%M", lineterminator="\n")
    return path


def main():
    destination, table = Path(__file__).with_name(f"format_{FORMAT}"), made_up()
    if destination.exists():
        raise SystemExit(f"{destination} exists, and a released format's run is never replaced")
    with tempfile.TemporaryDirectory() as scratch:
        data = save(table, Path(scratch, "data.csv"))
        runs = (forecaster.run(data, "load", SETTINGS | {"seed": seed}, Path(scratch, str(seed))) for seed in range(20))
        run = next(run for run in runs if len(run.metrics["ensemble"]) == 2)  # validation may leave one out
        save(table.tail(24), run.path / "recent.csv")  # too short to show that it is day-first

        # Nothing of the machine that made it.
        for name in ("run.log", ".lock"):
            (run.path / name).unlink(missing_ok=True)
        for path in [*run.path.rglob("*.json"), *run.path.glob("*.yaml")]:
            path.write_text(path.read_text(encoding="utf-8").replace(f"{scratch}/", ""), encoding="utf-8")
        write_json(run.path / "run.json", json.loads((run.path / "run.json").read_bytes()) | {"versions": {}})
        write_json(run.path / "metrics.json", run.metrics | {"seconds": dict.fromkeys(run.metrics["seconds"], 0)})
        shutil.copytree(run.path, destination)


if __name__ == "__main__":
    main()
