"""Finding the runs to compare, and reading what each one asked for and achieved."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from forecaster.data.names import counted
from forecaster.errors import InputError
from forecaster.evaluation.significance import overlap_of
from forecaster.report.wording import listing
from forecaster.runs.folder import RunFolder
from forecaster.runs.sweep import INDEX, Sweep

SCORES = ["mse_scaled", "mae_scaled", "mse", "rmse", "mae", "mape", "smape", "r2", "peak_mae"]
NOT_A_METHOD = ("seed", "device", "workers", "quiet", "report")
PAGE = "comparison.html"


@dataclass(frozen=True, eq=False)
class Result:
    """What a finished job achieved."""

    job: Job
    run: RunFolder
    seed: int
    task: str  # equal for runs whose errors may be ranked together
    subject: str  # that task in words
    synthetic: bool
    overlap: int
    figures: dict[str, float]  # test scores, cost and time
    baselines: dict[str, dict[str, float]]

    @classmethod
    def of(cls, job: Job, run: RunFolder) -> Result:
        metrics, data = run.metrics, run.data
        training, targets = data["splits"]["train"], list(metrics["test"]["per_target"])
        source = PurePath(data["source"]).name
        source += " (synthetic)" if data["synthetic"] and "synthetic" not in source else ""
        forecast = listing(targets) if len(targets) < 3 else counted(len(targets), "target")
        extras = {
            "coverage": metrics["intervals"]["coverage"],
            "validation_score": metrics["validation"]["score"],
            "cost_search": metrics["cost"]["search"],
            "cost_final": metrics["cost"]["final"],
            "seconds": metrics["seconds"]["total"],
        }
        return cls(
            job=job,
            run=run,
            seed=int(run.config["seed"]),
            # Scaled errors are in units of the training rows' spread, so those rows are part of the task.
            task=json.dumps([metrics["scored_on"], training["start"], training["end"]]),
            subject=f"{forecast} in {source}, horizon {data['horizon']}",
            synthetic=bool(data["synthetic"]),
            overlap=overlap_of(run),
            figures=_numbers(metrics["test"], SCORES) | _numbers(extras, extras),
            baselines={name: _numbers(scores, SCORES) for name, scores in metrics["baselines"].items()},
        )


@dataclass(eq=False)
class Job:
    path: Path
    name: str
    status: str = "damaged"
    error: str = ""
    overrides: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # `model` is the group's choice, `model.lr` a key in it
    seed: int | None = None
    result: Result | None = None

    def read(self) -> None:
        run = RunFolder(self.path)
        try:
            self.overrides = [str(override) for override in run.info["overrides"]]
            choices = {group: name for group, name in run.info["choices"].items() if name is not None}
            self.settings, self.seed = {**choices, **_flat(run.config)}, run.config["seed"]
            self.result = Result.of(self, run) if run.finished else None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"the run {self.path} is damaged: a field is missing or wrong ({error})") from error
        self.status = run.info["status"] if run.info["status"] in ("finished", "failed") else "unfinished"
        self.error = str(run.info.get("error") or "")


def find_jobs(paths: Iterable[Path]) -> list[Job]:
    """Every run named or inside a named sweep, once. One damaged job does not hide the rest of its sweep."""
    paths = [path.expanduser() for path in paths]
    jobs: dict[Path, Job] = {}
    for path in paths:
        if is_sweep(path):
            for folder in Sweep.open(path, quiet=True).jobs:
                job = Job(folder, str(folder if len(paths) > 1 else folder.relative_to(path)))
                try:
                    jobs.setdefault(folder.resolve(), job).read()
                except InputError as error:
                    job.error = str(error)
        elif (path / "run.json").is_file():
            jobs.setdefault(path.resolve(), Job(path, str(path))).read()
        elif not (path / PAGE).is_file():  # `outputs/*` also matches earlier comparisons
            hint = f"for the runs inside it, give {path / '*'}" if path.is_dir() else "no such folder"
            raise InputError(f"{path} is neither a run nor a sweep ({hint})")
    return list(jobs.values())


def is_sweep(path: Path) -> bool:
    return (path.expanduser() / INDEX).is_file()


def _flat(config: dict[str, Any]) -> dict[str, Any]:
    groups = {name: group for name, group in config.items() if name not in NOT_A_METHOD and isinstance(group, dict)}
    return {f"{name}.{key}": value for name, group in groups.items() for key, value in group.items()}


def _numbers(source: dict[str, Any], keys: Iterable[str]) -> dict[str, float]:
    return {key: np.nan if source[key] is None else float(source[key]) for key in keys}
