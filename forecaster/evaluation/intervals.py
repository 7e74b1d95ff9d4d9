"""Prediction intervals from the quantiles of validation errors, for each step and target.

Errors are measured in units of how much the target has lately been moving, so that an interval narrows in calm
weeks and widens in rough ones. That also keeps the coverage when the test period is another season.
"""

from typing import Self

import numpy as np

from forecaster.data.arrays import following
from forecaster.data.timeline import Timeline
from forecaster.record import Record

RECENT_SHARE = 0.7  # of the unit; the rest is the series' usual movement, so a flat window keeps some width
LONGEST_SPAN = 96


class Intervals(Record):
    level: float
    span: int  # rows over which recent movement is taken
    usual: dict[str, list[float]]  # series -> each target's mean absolute change from row to row
    lower: list[list[float]]  # [horizon, targets], in units
    upper: list[list[float]]

    @classmethod
    def calibrate(
        cls, timeline: Timeline, origins: np.ndarray, forecast: np.ndarray, lookback: int, level: float
    ) -> Self:
        span, usual = min(lookback - 1, LONGEST_SPAN), {}
        borders = np.flatnonzero(np.diff(timeline.series)) + 1
        for series, values in zip(np.unique(timeline.series), np.split(timeline.targets, borders), strict=True):
            changes = np.ma.masked_invalid(np.abs(np.diff(values, axis=0))).mean(0).filled(0)
            usual[_name(timeline, series)] = np.where(changes > 0, changes, 1).tolist()
        draft = cls(level=level, span=span, usual=usual, lower=[], upper=[])
        actual = timeline.targets[following(origins, forecast.shape[1])]
        errors = (actual - forecast) / draft.units(timeline, origins)
        # A step or target with no validation value at all borrows the others' errors.
        everywhere = np.nanquantile(errors, [(1 - level) / 2, (1 + level) / 2])
        unseen = np.isnan(errors).all(0)
        lower, upper = np.nanquantile(np.where(unseen, 0, errors), [(1 - level) / 2, (1 + level) / 2], axis=0)
        lower[unseen], upper[unseen] = everywhere
        return draft.model_copy(update={"lower": lower.clip(max=0).tolist(), "upper": upper.clip(min=0).tolist()})

    def bounds(self, forecast: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return forecast + units * np.array(self.lower), forecast + units * np.array(self.upper)

    def units(self, timeline: Timeline, origins: np.ndarray) -> np.ndarray:
        """[origins, 1, targets], from each origin's own window."""
        series, which = np.unique(timeline.series[origins], return_inverse=True)
        unknown = [np.nan] * len(timeline.target_names)
        usual = np.array([self.usual.get(_name(timeline, one), unknown) for one in series])[which]
        total, count = np.zeros_like(usual), np.zeros_like(usual)
        for lag in range(self.span):
            change = np.abs(timeline.targets[origins - lag] - timeline.targets[origins - lag - 1])
            total += np.nan_to_num(change)
            count += ~np.isnan(change)
        usual = np.where(np.isnan(usual), total / np.maximum(count, 1), usual)  # a new series has only its window
        recent = (total + usual) / (count + 1)
        return (RECENT_SHARE * recent + (1 - RECENT_SHARE) * usual)[:, None]


def _name(timeline: Timeline, series: int) -> str:
    return timeline.series_names[series] if timeline.series_names else ""
