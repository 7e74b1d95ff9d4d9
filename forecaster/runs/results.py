"""Writing what a run found."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from forecaster.data.split import Window
from forecaster.data.timeline import Timeline
from forecaster.errors import InputError
from forecaster.evaluation.intervals import Intervals
from forecaster.evaluation.testing import Tested
from forecaster.files import as_text, atomic, write_csv, write_json, write_text
from forecaster.final.settle import Settlement
from forecaster.final.stage import Ensemble
from forecaster.overrides import literal
from forecaster.runs.folder import FORMAT, RunFolder
from forecaster.runs.model import store_model
from forecaster.runs.tables import forecast_table, window_columns
from forecaster.search.trials import Trial
from forecaster.serving.sample import Sample
from forecaster.serving.situation import Situation, unscored
from forecaster.settings import ReportOptions, Settings
from forecaster.training.pool import Pool

ROWS_PER_GROUP = 2**20
ROWS_PER_WRITE = 1000  # trials.csv is replaced whole, so past this many rows it is not written after each one


class TrialLog:
    """trials.csv, kept in the order asked rather than the order finished, which varies."""

    def __init__(self, folder: Path) -> None:
        self.path, self.cost = folder / "trials.csv", 0
        self._header: list[str] = []
        self._lines: dict[tuple[int, int], str] = {}

    def add(self, trial: Trial) -> None:
        self._header = self._header or list(trial.row)
        self._lines[trial.round, trial.number] = _csv_line([trial.row.get(name) for name in self._header])
        self.cost += trial.windows
        if len(self._lines) % (1 + len(self._lines) // ROWS_PER_WRITE) == 0:
            self.write()

    def write(self) -> None:
        write_text(self.path, "".join([_csv_line(self._header), *(self._lines[key] for key in sorted(self._lines))]))


def write_best(folder: Path, settings: Settings, winner: Trial, window: Window) -> None:
    """A whole config that trains the winner again, on the same origins, with no search."""
    config = settings.fixed_at([winner.candidate.values], winner.epochs, window.reach)
    content = literal({"defaults": ["command", "_self_"], **config})
    heading = "# The search's winner. Train it again with: forecast run best.yaml [KEY=VALUE ...]\n"
    write_text(folder / "best.yaml", heading + yaml.safe_dump(content, sort_keys=False, allow_unicode=True))


def write_model(
    folder: Path, ensemble: Ensemble, intervals: Intervals, timeline: Timeline, tested: np.ndarray, pool: Pool
) -> list[str]:
    """model/ and forecast.csv. Returns what the user should know about that forecast."""
    sample = Sample.of(timeline, ensemble, tested)
    try:
        latest = Situation.of(timeline, ensemble, intervals)
    except InputError as error:  # the data ends just after a long gap
        store_model(folder, ensemble, timeline.layout, intervals, sample, None)
        return [f"No forecast.csv. {error}"]
    store_model(folder, ensemble, timeline.layout, intervals, sample, latest)
    if latest.needs:
        return [f"No forecast.csv. {latest.needs}"]
    task = unscored(latest.inputs, ensemble.encoder.columns, ensemble.window.horizon)
    scaled = ensemble.forecast(pool, task, latest.origins)
    write_csv(folder / "forecast.csv", latest.table(scaled, intervals))
    return latest.warnings


def write_test(folder: Path, tested: Tested, intervals: Intervals, timeline: Timeline) -> dict[str, Any]:
    """predictions.parquet and comparison.parquet. Returns the coverage of the intervals that were written."""
    windows, horizon, targets = tested.actual.shape
    size, covered = max(1, ROWS_PER_GROUP // (horizon * targets)), np.zeros(horizon)
    with atomic(folder / "predictions.parquet") as scratch:
        writer = None
        for start in range(0, windows, size):
            rows = slice(start, start + size)
            origins, actual, forecast = tested.origins[rows], tested.actual[rows], tested.forecast[rows]
            lower, upper = intervals.bounds(forecast, intervals.movement(timeline, origins))
            covered += ((lower <= actual) & (actual <= upper)).sum((0, 2))
            table = forecast_table(timeline, origins, actual=actual, forecast=forecast.mean, lower=lower, upper=upper)
            if tested.folds is not None:
                table["fold"] = tested.folds[rows].repeat(horizon * targets)
            group = _arrow(table)
            repeating = [name for name in table if name not in ("forecast", "lower", "upper")]
            writer = writer or pq.ParquetWriter(scratch, group.schema, use_dictionary=repeating)
            writer.write_table(group)
        assert writer
        writer.close()
    with atomic(folder / "comparison.parquet") as scratch:
        pq.write_table(_arrow(pd.DataFrame(window_columns(timeline, tested.origins) | tested.window_losses)), scratch)
    observed = (~np.isnan(tested.actual)).sum((0, 2))
    per_step = covered / np.where(observed > 0, observed, np.nan)
    return {"level": intervals.level, "coverage": covered.sum() / observed.sum(), "per_step": per_step}


def write_metrics(folder: Path, tested: Tested, settlement: Settlement, **others: Any) -> None:
    winner = settlement.chosen[0].trial
    validation = {"score": winner.score, "ensemble_score": settlement.ensemble_score}
    ensemble = [{"trial": one.trial.number, "weight": one.member.share} for one in settlement.chosen]
    write_json(folder / "diagnostics.json", settlement.diagnostics)
    content = {"format": FORMAT, **tested.figures, "validation": validation, "ensemble": ensemble, **others}
    write_json(folder / "metrics.json", content)


def write_reports(folder: Path, options: ReportOptions) -> None:
    if options.enabled:
        from forecaster.report.page import write_report

        write_report(RunFolder(folder))
    if options.tensorboard:
        from forecaster.report.tensorboard import write_tensorboard

        write_tensorboard(RunFolder(folder))


def _arrow(table: pd.DataFrame) -> pa.Table:
    """With names as plain text, which every reader of Parquet understands."""
    arrow = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    fields = [field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field for field in arrow.schema]
    return arrow.cast(pa.schema(fields))


def _csv_line(cells: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(as_text, cells))
    return line.getvalue()
