"""The part of a run's test forecasts that fits in a page, read without loading the whole file."""

import base64
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from forecaster.data.names import counted
from forecaster.report.wording import listing
from forecaster.runs.folder import RunFolder

POINTS = 650_000  # forecasts shown. Each costs up to 8 bytes, since regular times compress to almost nothing
PACKED_BYTES = 7_200_000  # when they do not, fewer are shown
FEWEST_STEPS = 3
BLANK = 2**16 - 1


@dataclass(frozen=True)
class Excerpt:
    series: list[str] | None
    borders: np.ndarray  # series i has the windows borders[i]:borders[i + 1]
    targets: list[str]
    steps: list[int]
    times: np.ndarray  # [steps, windows], on the local clock; integers for data without a time column
    zone: str  # of that clock, where the data has one
    actual: np.ndarray  # this and the next three: [targets, steps, windows]
    forecast: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    cuts: list[str]  # what is shown, for each thing that is not shown in full

    @property
    def note(self) -> str:
        return f"To stay small, this page holds {listing(self.cuts)}." if self.cuts else ""

    def packed(self) -> dict[str, Any]:
        """For explorer.js: gaps between times as float64, then four cubes of 16-bit levels, compressed together."""
        dated = self.times.dtype.kind == "M"
        clock = self.times.astype("datetime64[us]").astype(np.int64) / 1000 if dated else self.times.astype(float)
        starts, sizes = self.borders[:-1], np.diff(self.borders)
        low = np.fmin.reduceat(np.fmin(self.actual, self.forecast), starts, axis=2)
        high = np.fmax.reduceat(np.fmax(self.actual, self.forecast), starts, axis=2)
        below, above = self.forecast - self.lower, self.upper - self.forecast
        margin = np.fmax.reduceat(np.fmax(np.abs(below), np.abs(above)), starts, axis=2)
        low, high = np.nan_to_num(np.fmin.reduce(low, axis=1)), np.nan_to_num(np.fmax.reduce(high, axis=1))
        # An interval need not contain its forecast, so margins are stored around the middle level.
        unit = np.fmax(high - low, 2 * np.fmax.reduce(margin, axis=1)) / (BLANK - 3)  # [targets, series]
        unit[unit == 0] = 1
        floor, size = (np.repeat(part, sizes, axis=1)[:, None] for part in (low, unit))
        middle = BLANK // 2
        cubes = [
            (self.actual - floor) / size,
            (self.forecast - floor) / size,
            below / size + middle,
            above / size + middle,
        ]
        raw = np.diff(clock, prepend=0).astype("<f8").tobytes()
        raw += b"".join(np.nan_to_num(np.rint(cube), nan=BLANK).astype("<u2").tobytes() for cube in cubes)
        return {
            "series": self.series,
            "borders": self.borders.tolist(),
            "targets": self.targets,
            "steps": self.steps,
            "dated": dated,
            "low": low.tolist(),
            "unit": unit.tolist(),
            "bytes": base64.b64encode(zlib.compress(raw, 1)).decode(),
        }


def fit_to_page(run: RunFolder) -> tuple[Excerpt, dict[str, Any]]:
    points = POINTS
    while len((packed := (excerpt := read_excerpt(run, points)).packed())["bytes"]) > PACKED_BYTES:
        points //= 2
    return excerpt, packed


def read_excerpt(run: RunFolder, points: int) -> Excerpt:
    """At most `points` forecasts. Steps are thinned first, then targets, then series, and last the earliest windows."""
    table = run.comparison()
    horizon, targets = run.config["window"]["horizon"], len(run.metrics["test"]["per_target"])
    codes, names = pd.factorize(table["series"]) if "series" in table else (np.zeros(len(table), int), None)
    ends = np.cumsum(np.bincount(codes))

    step_count = min(horizon, max(FEWEST_STEPS, points // (len(table) * targets)))
    target_count = min(targets, max(1, points // (len(table) * step_count)))
    room = points // (step_count * target_count)
    series_count = max(1, int((ends <= room).sum()))
    windows = np.arange(max(0, int(ends[0]) - room), ends[series_count - 1])
    steps = np.linspace(0, horizon - 1, step_count).round().astype(int)
    cuts = {
        f"{step_count} of the {horizon} steps": step_count < horizon,
        f"the first {target_count:,} of {targets:,} targets": target_count < targets,
        f"the first {series_count:,} of {len(ends):,} series": series_count < len(ends),
        f"the last {counted(room, 'window')}": ends[0] > room,
    }

    rows = (windows[:, None, None] * horizon + steps[:, None]) * targets + np.arange(target_count)
    cubes = ["actual", "forecast", "lower", "upper"]
    picked = run.read("predictions.parquet", lambda path: _take(path, ["time", *cubes], rows.ravel()))
    first = run.read("predictions.parquet", lambda path: _take(path, ["target"], np.arange(target_count)))
    times = picked["time"].iloc[::target_count]
    if zone := str(getattr(times.dtype, "tz", "")):
        times = times.dt.tz_localize(None)
    return Excerpt(
        series=None if names is None else [str(name) for name in names[:series_count]],
        borders=np.concatenate([[0], ends[:series_count] - windows[0]]),
        targets=[str(name) for name in first["target"]],
        steps=(steps + 1).tolist(),
        times=times.to_numpy().reshape(rows.shape[:2]).T,
        zone=zone,
        cuts=[text for text, applies in cuts.items() if applies],
        **{name: picked[name].to_numpy(float).reshape(rows.shape).T for name in cubes},
    )


def _take(path: Path, columns: list[str], rows: np.ndarray) -> pd.DataFrame:
    """Those rows, in rising order, with one batch in memory at a time."""
    parts, start = [], 0
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for batch in file.iter_batches(2**17, columns=columns):
            first, last = np.searchsorted(rows, [start, start + len(batch)])
            parts.append(batch.take(rows[first:last] - start))
            start += len(batch)
            if last == len(rows):
                return pa.Table.from_batches(parts).to_pandas()
    raise ValueError("it has too few rows")
