"""What a run shows while it works and when it ends: a live bar in a terminal, plain lines anywhere else."""

import math
import time
from pathlib import Path
from typing import Any, Self

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from forecaster.evaluation.significance import verdicts
from forecaster.report.wording import METRICS, number
from forecaster.runs.folder import RunFolder
from forecaster.search.trials import Trial
from forecaster.settings import Settings

SECONDS_BETWEEN_LINES = 10
REPAIRS_SHOWN = 6


class Terminal:
    """`alone` is false for a job that shares its output with others: its lines then carry its name."""

    def __init__(self, settings: Settings, folder: Path, alone: bool) -> None:
        self.search, self.quiet, self.folder = settings.search, settings.quiet, folder
        self.prefix = "" if alone else f"[{folder.name}] "
        self.console = Console(markup=False, highlight=False, emoji=False)
        if not self.console.is_terminal:
            self.console.width = 120
        self.live = alone and self.console.is_terminal and not self.quiet
        columns = TextColumn("{task.description}", markup=False), BarColumn(bar_width=20), TimeElapsedColumn()
        self.progress = Progress(*columns, console=self.console, transient=True, disable=not self.live)
        self.bar = self.progress.add_task("Reading the data", total=None)
        self.done, self.spent = 0, 0.0
        self.best: dict[int, float] = {}  # by round
        self.began = self.last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self.live:
            self.progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.live:
            self.progress.stop()

    def say(self, line: str, style: str | None = None) -> None:
        if not self.quiet:
            self.console.print(self.prefix + line, style=style, soft_wrap=True)

    def show_data(self, data: dict[str, Any]) -> None:
        shortest, longest = data["lookback"]
        lookback = f"{shortest} to {longest}" if shortest < longest else str(longest)
        windows = ", ".join(f"{part['windows']:,} {name}" for name, part in data["splits"].items())
        self.say(f"Data: {data['source']}, {data['rows']:,} rows, step {data['step']}")
        self.say(f"Windows: lookback {lookback}, horizon {data['horizon']}; {windows}")
        for repair in data["repairs"][:REPAIRS_SHOWN]:
            self.say(f"  {repair}", "dim")
        if more := len(data["repairs"][REPAIRS_SHOWN:]):
            self.say(f"  ... and {more} more in data.json", "dim")

    def begin_search(self, device: str, stored: int, seconds: float) -> None:
        self.say(f"Searching on {device}" + (f", resuming after {stored} stored trainings" if stored else ""))
        self.progress.update(self.bar, description="Searching")
        self.began = time.monotonic() - seconds  # the stored trainings took that long, though they replay at once

    def show_trial(self, trial: Trial) -> None:
        search, now = self.search, time.monotonic()
        self.done += 1
        self.spent += trial.epochs
        improved = trial.score < self.best.get(trial.round, math.inf)
        if improved:
            self.best[trial.round] = trial.score
        total = max(self.done, sum(search.sizes) + search.unpromoted)
        planned = max(self.spent, sum(search.round_costs))
        left = (now - self.began) * (planned / self.spent - 1)
        if search.minutes:
            left = min(left, max(0, 60 * search.minutes - (now - self.began)))
        line = f"{self.done}/{total} candidates"
        if self.best:
            line += f", best {self.best[max(self.best)]:.4g} at {search.epochs[max(self.best)]:g} epochs"
        line += f", about {int(left) // 60}:{int(left) % 60:02} left"
        self.progress.update(self.bar, description=line, completed=self.spent, total=planned * 1.001)
        if not self.live and (self.done in (1, total) or now - self.last_line > SECONDS_BETWEEN_LINES):
            self.last_line = now
            self.say(line)

    def begin_phase(self, name: str) -> None:
        self.progress.remove_task(self.bar)
        self.bar = self.progress.add_task(name, total=None)
        if not self.live:
            self.say(name)

    def show_result(self) -> None:
        self.__exit__()
        if self.quiet:
            return print(self.folder, flush=True)
        run = RunFolder(self.folder)
        self.console.print(_table(run, self.prefix))
        judged = verdicts(run)
        if winners := [verdict for verdict in judged if not verdict.gain > 0]:
            best = min(winners, key=lambda verdict: verdict.gain)
            names = ", ".join(_label(verdict.baseline) for verdict in winners)
            outcome = f"{_label(best.baseline)} wins" if best.gain < 0 else "it is a tie"
            self.say(f"The model does not beat {names}: on this test, {outcome}.", "bold yellow")
        else:
            closest = min(judged, key=lambda verdict: verdict.gain)
            doubt = "" if closest.significant else ", which could be chance"
            self.say(
                f"The model beats every baseline: {_label(closest.baseline)} by {closest.gain:.1%}{doubt}.", "green"
            )
        intervals = run.metrics["intervals"]
        self.say(f"{intervals['level']:.0%} intervals covered {intervals['coverage']:.1%} of the test values.")
        for note in run.metrics["notes"]:
            self.say(note, "dim")
        self.say(f"Run folder: {self.folder}")


def _table(run: RunFolder, prefix: str) -> Table:
    metrics, members = run.metrics, len(run.metrics["ensemble"])
    data = "synthetic test" if run.data["synthetic"] else "test"
    title = f"{prefix}{metrics['test']['windows']:,} {data} windows, {metrics['seconds']['total']:.0f} s"
    table = Table("", title=title, title_justify="left", box=box.SIMPLE_HEAD)
    pooled = len(metrics["test"]["per_target"]) > 1 or "per_series" in metrics["test"]
    columns = ["mse_scaled", "rmse", "mae", *([] if pooled else ["r2"])]  # differing levels would inflate R²
    for key in columns:
        table.add_column(METRICS[key], justify="right")
    rows = {f"model (average of {members})" if members > 1 else "model": metrics["test"]}
    if members > 1:
        rows["  its winner alone"] = metrics["single"]
    rows |= {_label(name): figures for name, figures in metrics["baselines"].items()}
    for name, figures in rows.items():
        cells = [number(figures[key]) for key in columns]
        table.add_row(name, *cells, style="bold" if figures is metrics["test"] else None)
    return table


def _label(baseline: str) -> str:
    return baseline.replace("_", " ")
