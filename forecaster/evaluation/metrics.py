"""Error figures over the values that were observed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

CHUNK_VALUES = 2**16  # sums are gathered in pieces that stay in the processor's cache
PEAK_QUANTILE = 0.9


@dataclass(frozen=True)
class Truth:
    """What forecasts [windows, horizon, targets] are scored against."""

    actual: np.ndarray  # original units, NaN where nothing was observed
    series: np.ndarray  # [windows], ascending
    spread: np.ndarray  # [series, targets]: standard deviations of the training rows
    peak: np.ndarray  # [series, targets]: actual values above this are peaks
    target_names: list[str]
    series_names: list[str] | None

    def score(self, forecast: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
        """The figures overall, per step, per target and per series; and each window's mean squared scaled error."""
        windows, horizon, targets = self.actual.shape
        by_cell, by_series = np.zeros((11, horizon, targets)), np.zeros((len(self.spread), 11))
        window_losses, size = np.empty(windows), max(1, CHUNK_VALUES // (horizon * targets))
        for start in range(0, windows, size):
            rows = slice(start, start + size)
            terms = self._terms(forecast[rows], rows)
            by_cell += terms.sum(1)
            by_window = terms.sum((2, 3))
            np.add.at(by_series, self.series[rows], by_window.T)
            window_losses[rows] = by_window[3] / by_window[0]
        overall, by_step, by_target, series = self._variances
        figures = {
            **_figures(by_cell.sum((1, 2)), overall),
            "windows": windows,
            "per_step": _figures(by_cell.sum(2), by_step),
            "per_target": {
                name: _figures(by_cell[:, :, i].sum(1), by_target[i]) for i, name in enumerate(self.target_names)
            },
        }
        if self.series_names is not None:
            figures["per_series"] = {self.series_names[i]: _figures(by_series[i], series[i]) for i in series}
        return figures, window_losses

    @cached_property
    def _variances(self) -> tuple[float, np.ndarray, list[float], dict[int, float]]:
        """Of the actual values: overall, by step, by target and by series."""
        present, starts = np.unique(self.series, return_index=True)
        return (
            _variance(self.actual),
            np.array([_variance(values) for values in self.actual.transpose(1, 0, 2)]),
            [_variance(values) for values in self.actual.transpose(2, 0, 1)],
            dict(zip(present.tolist(), map(_variance, np.split(self.actual, starts[1:])), strict=True)),
        )

    def _terms(self, forecast: np.ndarray, rows: slice) -> np.ndarray:
        """What each value adds to each sum, in the order that _figures reads them."""
        observed = ~np.isnan(self.actual[rows])
        actual, forecast = np.where(observed, self.actual[rows], 0), np.where(observed, forecast, 0)
        error, size = np.abs(forecast - actual), np.abs(actual)
        scaled = error / self.spread[self.series[rows], None]
        peak = observed & (actual > self.peak[self.series[rows], None])
        both = size + np.abs(forecast)
        relative = np.divide(error, size, out=np.zeros_like(error), where=size > 0)
        symmetric = np.divide(2 * error, both, out=np.zeros_like(error), where=both > 0)
        plain = [observed, error**2, error, scaled**2, scaled, size > 0, relative, symmetric]
        return np.stack([*plain, peak, error * peak, error**2 * peak])


def _variance(values: np.ndarray) -> float:
    """NaN where R² is undefined."""
    seen = values[~np.isnan(values)]
    return float(seen.var()) if len(seen) and np.ptp(seen) else np.nan


def _figures(sums: np.ndarray, variance: float | np.ndarray) -> dict[str, Any]:
    count, squared, absolute, scaled_squared, scaled, nonzero, relative, symmetric = sums[:8]
    peaks, peak_absolute, peak_squared = sums[8:]
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "mse": squared / count,
            "rmse": np.sqrt(squared / count),
            "mae": absolute / count,
            "mape": 100 * relative / nonzero,
            "smape": 100 * symmetric / count,
            "r2": 1 - squared / count / variance,
            "mse_scaled": scaled_squared / count,
            "mae_scaled": scaled / count,
            "peak_mae": peak_absolute / peaks,
            "peak_rmse": np.sqrt(peak_squared / peaks),
        }
