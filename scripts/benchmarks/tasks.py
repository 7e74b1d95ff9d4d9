"""The public datasets that the benchmarks use, and what the benchmarks share."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from forecaster.config import compose
from forecaster.data.arrays import following
from forecaster.data.load import load
from forecaster.data.split import TEST, TRAIN, VAL, origins, plan
from forecaster.final.selection import select
from forecaster.final.stage import Ensemble, Member, Stage
from forecaster.models.design import Design
from forecaster.overrides import spell
from forecaster.runs.journal import Journal
from forecaster.search.candidates import Candidates
from forecaster.search.trials import Trial
from forecaster.settings import Settings


def _task(file: str, target: Any, lookback: Any = "auto", horizon: int = 24, **more: Any) -> dict[str, Any]:
    window = {"window.lookback": lookback, "window.horizon": horizon}
    return {"dataset.path": file, "dataset.target": target, **window, **more}


SINGLE_SITE = {
    "wind": _task("wind_turbine.csv", "LV ActivePower (kW)", 48, 12),
    "electricity": _task("vic_electricity.csv", "Demand", 96, 48),
    "pm25": _task("beijing_pm25.csv", "pm2.5", 48, 6),
}
LONG_HORIZON = {f"etth1_{steps}": _task("ETTh1.csv", "all", [96, 720], steps, split="ett") for steps in (96, 336)}
OTHERS = {
    "air_quality": _task("AirQualityUCI.csv", "CO(GT)"),
    "traffic": _task("Metro_Interstate_Traffic_Volume.csv", "traffic_volume"),
    "steel": _task("Steel_industry_data.csv", "Usage_kWh"),
    "gefcom": _task("gefcom2012_wind_train.csv", "all"),
    "cn_load": _task("cn_load_2018_gbk.csv", "负荷值"),
    "yulin": _task("cn_yulin_load.xlsx", "电负荷kW"),
    "illness": _task("national_illness.csv", "OT"),
    "exchange": _task("exchange_rate.txt.gz", "all"),
    "prices": _task("epf_electricity_panel.csv", "y", **{"dataset.series": "unique_id"}),
}
TASKS = SINGLE_SITE | LONG_HORIZON | OTHERS


def parser(purpose: str | None, tasks: dict[str, Any]) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=purpose, formatter_class=argparse.RawDescriptionHelpFormatter)
    made.add_argument("data", type=Path, help="the folder that holds the data files")
    made.add_argument("--tasks", nargs="+", choices=TASKS, default=list(tasks), metavar="TASK")
    made.add_argument("--seeds", type=int, default=3)
    made.add_argument("--device", default="auto")
    made.add_argument("--output", type=Path, default=Path("outputs/benchmark"), help="finished work here is reused")
    return made


def overrides(name: str, data: Path, **changes: Any) -> list[str]:
    task = TASKS[name] | {"dataset.path": data / TASKS[name]["dataset.path"]} | changes
    groups = [f"{key}={task.pop(key)}" for key in ("split", "model", "optimizer", "search") if key in task]
    return groups + spell(task)


@dataclass(frozen=True)
class Development:
    """A task without its test period, split again. `held_out` are the origins of the new test part."""

    settings: Settings
    stage: Stage
    held_out: np.ndarray
    candidates: Candidates

    @classmethod
    def of(cls, name: str, data: Path, **changes: Any) -> Development:
        settings = Settings.of(compose(overrides(name, data, **changes)).values)
        whole = load(settings.dataset)
        timeline = whole.take(plan(whole, settings.window, settings.split).part < TEST)
        split = plan(timeline, settings.window, type(settings.split)())
        stage = Stage.of(timeline, split.part == TRAIN, settings.dataset, split.window, val=split.part == VAL)
        window = split.window
        candidates = Candidates(settings.model, window.shortest, window.longest, stage.encoder.columns, window.season)
        return cls(settings, stage, origins(timeline, split.part == TEST, window), candidates)

    def random_designs(self, count: int) -> list[Design]:
        points = np.random.default_rng(0).random((count, len(self.candidates.space.dimensions)))
        return [self.candidates.at(point).design for point in points]

    def ensemble_error(self, journal: Journal, finalists: Iterable[tuple[Design, str]], at: np.ndarray) -> float:
        """The MSE of the ensemble that a run would make of these designs and journal keys, which come best first."""
        data, entrants = self.stage.task, [Member(design, journal.weights(key), {}) for design, key in finalists]
        members = select(entrants, self.stage, journal.pool, self.settings.final).members
        blend = Ensemble(list(members.values()), self.stage.encoder, self.stage.window).forecast(journal.pool, data, at)
        errors = (blend.mean - data.arrays.targets[following(at, data.horizon)]) * data.units
        return float(np.nanmean(errors**2))


def stored(trials: Iterable[Trial]) -> list[tuple[Design, str]]:
    return [(trial.candidate.design, trial.trainings[0].key) for trial in trials]


def progress(row: dict[str, Any]) -> dict[str, Any]:
    """Show a row as soon as it is measured."""
    print(row, file=sys.stderr, flush=True)
    return row


def show(title: str, rows: list[dict[str, Any]]) -> None:
    """Print a Markdown table."""
    table = pd.DataFrame(rows).map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else str(cell))
    lines = [list(table.columns), ["---"] * table.shape[1], *table.replace("nan", "").to_numpy().tolist()]
    print(f"\n{title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)
