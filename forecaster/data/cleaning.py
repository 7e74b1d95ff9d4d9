"""Filling and optional cleaning of one input column of one series. No value depends on a later row."""

import numpy as np
import pandas as pd

from forecaster.record import Record

SHORT_GAP = 3  # steps for which the last value is a better guess than the last season


class Cleaning(Record):
    outliers: str = "none"
    season: int = 1  # above 1, longer gaps are filled from this many steps earlier
    smooth: int = 1

    def limits(self, fitted: np.ndarray) -> tuple[float, float] | None:
        """The accepted range of the values or, for "jumps", of their changes."""
        if self.outliers == "none":
            return None
        sample = np.diff(fitted) if self.outliers == "jumps" else fitted
        sample = sample[~np.isnan(sample)]
        if len(sample) < 2 or np.ptp(sample) == 0:
            return None
        if self.outliers == "quantile":
            low, high = np.quantile(sample, [0.005, 0.995])
            return float(low), float(high)
        return float(sample.mean() - 3 * sample.std()), float(sample.mean() + 3 * sample.std())

    def apply(self, values: np.ndarray, ticks: np.ndarray, limits: tuple[float, float] | None) -> np.ndarray:
        """Only the rows before the first observation stay NaN."""
        if limits and self.outliers == "jumps":
            change = np.diff(values, prepend=np.nan)
            values = np.where((change < limits[0]) | (change > limits[1]), np.nan, values)
        elif limits:
            values = np.clip(values, *limits)
        filled = fill_forward(values)
        if self.season > 1:
            blank = np.isnan(values)
            since = ticks - fill_forward(np.where(blank, np.nan, ticks))
            earlier = pd.Series(values).groupby(ticks % self.season).ffill().to_numpy()
            filled = np.where((since > SHORT_GAP) & ~np.isnan(earlier), earlier, filled)
        if self.smooth > 1:
            filled = pd.Series(filled).rolling(self.smooth, min_periods=1).mean().to_numpy()
        return filled


def fill_forward(values: np.ndarray) -> np.ndarray:
    blank = np.isnan(values)
    if not blank.any():
        return values
    return values[np.maximum.accumulate(np.where(blank, 0, np.arange(len(values))))]
