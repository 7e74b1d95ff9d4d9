"""The end of each series, encoded: everything that the next forecast needs besides the weights."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import safetensors.numpy
from safetensors import safe_open

from forecaster.data.arrays import Arrays, Columns
from forecaster.data.encoder import Encoder
from forecaster.data.layout import Layout
from forecaster.data.names import listed
from forecaster.data.outlook import outlook
from forecaster.data.timeline import Timeline
from forecaster.evaluation.ensemble import Blend
from forecaster.evaluation.intervals import Intervals
from forecaster.final.stage import Ensemble
from forecaster.runs.tables import forecast_table
from forecaster.training.jobs import Task

ARRAYS = ("inputs", "stamps", "series", "origins", "center", "scale", "floor", "movement")


def unscored(inputs: np.ndarray, columns: Columns, horizon: int) -> Task:
    """Scaled rows to forecast from, with no actual values."""
    return Task(Arrays(inputs, np.full((len(inputs), columns.targets), np.nan, np.float32), columns), horizon)


@dataclass(frozen=True)
class Situation:
    """The rows are each series' last window followed by its horizon, series after series."""

    layout: Layout
    series_names: list[str] | None
    needs: str | None  # the known-ahead values without which there is no forecast
    warnings: list[str]
    inputs: np.ndarray  # [rows, features], scaled
    stamps: np.ndarray  # [rows]
    series: np.ndarray  # [rows]
    origins: np.ndarray  # [n]
    center: np.ndarray  # [n, 1, targets]
    scale: np.ndarray
    floor: np.ndarray  # [targets]
    movement: np.ndarray  # for the intervals

    @classmethod
    def of(cls, timeline: Timeline, ensemble: Ensemble, intervals: Intervals) -> Self:
        encoder, window = ensemble.encoder, ensemble.window
        ahead = outlook(timeline, window)
        extended = ahead.timeline
        rows = (ahead.origins[:, None] + np.arange(1 - window.longest, window.horizon + 1)).ravel()
        used = np.zeros(len(extended), bool)
        used[rows] = True
        center, scale, floor = encoder.target_scaling(extended, extended.series[ahead.origins])
        return cls(
            layout=timeline.layout,
            series_names=timeline.series_names,
            needs=ahead.needs,
            warnings=[
                *([ahead.skipped] if ahead.skipped else []),
                *_empty(timeline, encoder),
                *encoder.unusual(extended, used),
            ],
            inputs=encoder.encode(extended).inputs[rows],
            stamps=extended.stamps[rows],
            series=extended.series[rows],
            origins=np.arange(window.longest - 1, len(rows), window.longest + window.horizon),
            center=center,
            scale=scale,
            floor=floor,
            movement=intervals.movement(extended, ahead.origins),
        )

    @cached_property
    def times(self) -> pd.Index:
        return self.layout.times(self.stamps)

    @property
    def target_names(self) -> list[str]:
        return self.layout.roles.targets

    def table(self, scaled: Blend, intervals: Intervals) -> pd.DataFrame:
        forecast = scaled.unscaled(self.center, self.scale, self.floor)
        lower, upper = intervals.bounds(forecast, self.movement)
        return forecast_table(self, self.origins, forecast=forecast.mean, lower=lower, upper=upper)

    def to_bytes(self) -> bytes:
        words = {"series_names": self.series_names, "needs": self.needs, "warnings": self.warnings}
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in ARRAYS}
        return safetensors.numpy.save(arrays, metadata={"words": json.dumps(words)})

    @classmethod
    def read(cls, path: Path, layout: Layout) -> Self:
        with safe_open(path, "numpy") as file:
            words = json.loads(file.metadata()["words"])
            return cls(layout, **words, **{name: file.get_tensor(name) for name in ARRAYS})


def _empty(timeline: Timeline, encoder: Encoder) -> list[str]:
    """A warning if a series has nothing to fill a column's blanks from."""
    columns = dict.fromkeys(feature.source for feature in encoder.features if feature.kind != "calendar")
    empty = [name for name in columns if any(np.isnan(timeline.column(name)[span]).all() for span in timeline.spans)]
    where = " in some series" if timeline.series_count > 1 else ""
    return [f"{listed(map(repr, empty))}: no value at all{where}, so a stand-in is used."] if empty else []
