"""Forecasts as long tables: a row for each origin, step and target."""

from typing import Protocol

import numpy as np
import pandas as pd

from forecaster.data.arrays import following


class Rows(Protocol):
    @property
    def times(self) -> pd.Index: ...
    @property
    def series(self) -> np.ndarray: ...
    @property
    def series_names(self) -> list[str] | None: ...
    @property
    def target_names(self) -> list[str]: ...


def window_columns(timeline: Rows, origins: np.ndarray) -> dict[str, pd.Index | pd.Categorical]:
    """What names a window."""
    if timeline.series_names is None:
        return {"origin": timeline.times[origins]}
    series = pd.Categorical.from_codes(timeline.series[origins], timeline.series_names)
    return {"series": series, "origin": timeline.times[origins]}


def forecast_table(timeline: Rows, origins: np.ndarray, **values: np.ndarray) -> pd.DataFrame:
    """Each of `values` is [origins, horizon, targets] and becomes a column."""
    windows, horizon, targets = next(iter(values.values())).shape
    columns = {
        **window_columns(timeline, origins.repeat(horizon * targets)),
        "time": timeline.times[following(origins, horizon).repeat(targets)],
        "step": np.tile(np.arange(1, horizon + 1).repeat(targets), windows),
        "target": pd.Categorical.from_codes(np.tile(np.arange(targets), windows * horizon), timeline.target_names),
        **{name: array.ravel() for name, array in values.items()},
    }
    return pd.DataFrame(columns, copy=False)
