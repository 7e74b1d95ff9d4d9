"""Whole commands, timed from outside: everything that a user waits for."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from benchmarks.tasks import overrides, progress, show

from forecaster.runs.folder import RunFolder


def measure(data: Path, device: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        long, wide = Path(scratch, "long.csv"), Path(scratch, "wide.csv")
        _generate(long, 500_000, 5), _generate(wide, 17_000, 300)
        ett = [f"dataset.path={data / 'ETTh1.csv'}", "dataset.target=OT", "search=smoke"]
        whole = "quick" if device == "cpu" else "thorough"
        cases = {
            f"wind, search={whole}": overrides("wind", data, search=whole),
            "ETTh1, search=smoke": ett,
            "the same at lookback 720": [*ett, "window.lookback=720"],
            "500,000 rows, search=smoke": [f"dataset.path={long}", "dataset.target=c0", "search=smoke"],
            "300 columns, one target, search=smoke": [f"dataset.path={wide}", "dataset.target=c0", "search=smoke"],
            "300 targets, search=smoke": [f"dataset.path={wide}", "dataset.target=all", "search=smoke"],
            **{
                f"ETTh1, {trials:,} candidates of 40 steps": [
                    *ett,
                    "optimizer=random",
                    f"search.trials={trials}",
                    "search.population=20",
                    "search.epochs=[2,3]",  # long enough for each step to be replayed
                ]
                for trials in (250, 1000)
            },
        }
        rows = [
            progress(_time(name, [*words, f"device={device}"], Path(scratch, str(n))))
            for n, (name, words) in enumerate(cases.items())
        ]
    show(f"Whole commands on {device}", rows)


def watch(words: list[str], folder: Path, gauge: Callable[[psutil.Process], int], every: float) -> tuple[float, int]:
    """Run the command. Returns its seconds, and the highest of the readings taken every so many seconds."""
    command = [sys.executable, "-m", "forecaster", "run", "--quiet", *words, f"hydra.run.dir={folder}"]
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, gauge(process))
        time.sleep(every)
    return time.perf_counter() - began, peak


def _resident_bytes(process: psutil.Process) -> int:
    return sum(member.memory_info().rss for member in [process, *process.children()])


def _time(name: str, words: list[str], folder: Path) -> dict[str, Any]:
    total, peak = watch(words, folder, _resident_bytes, every=0.1)
    seconds = RunFolder(folder).metrics["seconds"]
    return {
        "Command": name,
        "Seconds": round(total, 1),
        "Loading and search": round(seconds["search"], 1),
        "Retrain, baselines, test": round(seconds["final"], 1),
        "Start-up and report": round(total - seconds["total"], 1),
        "Peak memory, all processes (GB)": round(peak / 1e9, 2),
    }


def _generate(path: Path, rows: int, columns: int) -> None:
    rng = np.random.default_rng(0)
    daily = np.sin(2 * np.pi * (np.arange(rows)[:, None] / 24 + rng.random(columns)))
    table = pd.DataFrame(daily + 0.3 * rng.normal(size=(rows, columns))).round(3).add_prefix("c")
    table.set_index(pd.date_range("1970-01-01", periods=rows, freq="h", name="time")).to_csv(path)
