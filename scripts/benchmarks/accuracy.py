"""Test errors at default settings beside the baselines, with and without the retrain on train+val."""

import shutil
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from benchmarks.tasks import SINGLE_SITE, TASKS, overrides, parser, show

from forecaster.config import compose
from forecaster.runs import execution
from forecaster.runs.folder import RunFolder
from forecaster.runs.store import RunStore

SIMPLE = ("persistence", "seasonal_naive", "ridge")


def main(arguments: list[str]) -> None:
    options = parser(__doc__, TASKS).parse_args(arguments)
    plain, retrained = [], []
    for name in options.tasks:
        pairs = [_both_ways(name, seed, options) for seed in range(options.seeds)]
        plain.append(_row(name, [pair[0] for pair in pairs]))
        retrained.append(_row(name, [pair[1] for pair in pairs]))
        retrained[-1]["Against refit=false"] = f"{retrained[-1]['Model'] / plain[-1]['Model'] - 1:+.1%}"
        del retrained[-1]["Seconds"]  # its search was not run again
    show("Scaled test MSE with final.refit=false", plain)
    if ratios := [row["Model"] / row["LightGBM"] for row in plain if "LightGBM" in row]:
        print(f"\nGeometric mean against LightGBM: {np.exp(np.mean(np.log(ratios))) - 1:+.1%}")
    show("With the default retrain, for the baselines too", retrained)
    ratios = [after["Model"] / before["Model"] for before, after in zip(plain, retrained, strict=True)]
    print(f"\nGeometric mean against final.refit=false: {np.exp(np.mean(np.log(ratios))) - 1:+.1%}")


def _both_ways(name: str, seed: int, options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The two runs would make the same search, so the second resumes from the first one's stored trainings."""
    plain, retrained = (options.output.absolute() / "accuracy" / name / f"{kind}_{seed}" for kind in ("plain", "refit"))
    common = {"seed": seed, "device": options.device, "quiet": True, "report.enabled": False}
    if not _finished(plain):
        # LightGBM draws no random numbers here, so one seed's figure stands for all.
        changes = {"final.refit": False, "baselines.lightgbm": name in SINGLE_SITE and seed == 0}
        with patch.object(RunStore, "tidy"):
            execution.start(plain, compose(overrides(name, options.data, **common, **changes)), {})
    if not _finished(retrained):
        with execution.started(retrained, compose(overrides(name, options.data, **common)), {}) as run:
            shutil.copytree(plain / "state", retrained / "state", dirs_exist_ok=True)
            run()
    return RunFolder(plain).metrics, RunFolder(retrained).metrics


def _finished(folder: Path) -> bool:
    return folder.exists() and RunStore(folder).finished


def _row(name: str, runs: list[dict[str, Any]]) -> dict[str, Any]:
    errors = [run["test"]["mse_scaled"] for run in runs]
    baselines = {key: figures["mse_scaled"] for key, figures in runs[0]["baselines"].items()}
    best = min(SIMPLE, key=baselines.__getitem__)
    return {
        "Task": name,
        "Model": np.mean(errors),
        "Seeds": f"{min(errors):.4g} to {max(errors):.4g}" if len(runs) > 1 else "one",
        "Winner alone": np.mean([run["single"]["mse_scaled"] for run in runs]),
        **({"LightGBM": baselines["lightgbm"]} if "lightgbm" in baselines else {}),
        "Best simple baseline": f"{baselines[best]:.4g} ({best.replace('_', ' ')})",
        "Against it": f"{np.mean(errors) / baselines[best] - 1:+.1%}",
        "Coverage": f"{np.mean([run['intervals']['coverage'] for run in runs]):.1%}",
        "Seconds": round(max(run["seconds"]["total"] for run in runs)),
    }
