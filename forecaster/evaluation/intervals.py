"""Prediction intervals from the quantiles of validation errors, for each step and target.

Errors are measured in a unit that follows how hard the moment is: how much the target has lately been moving, and
how much the ensemble's members disagree. So an interval narrows in calm weeks and widens in rough ones, and its
coverage holds up when the test period is another season than the validation period.
"""

from typing import Self

import numpy as np

from forecaster.data.arrays import following
from forecaster.data.split import Window
from forecaster.data.timeline import Timeline
from forecaster.evaluation.ensemble import Blend
from forecaster.record import Record

FIXED_SHARE = 0.1  # of the unit, so that a flat window on which all members agree keeps some width
LONGEST_SPAN = 96
FEW_HORIZONS = 10  # the validation windows span fewer horizons than this in a short series
LEAST_DOUBT, MOST_DOUBT = 1e-3, 20  # below the first it is rounding; the second is in multiples of the usual


class Intervals(Record):
    level: float
    lag: int  # movement is the absolute change over this many rows: a season, or 1
    span: int  # rows over which recent movement is averaged
    usual: dict[str, list[float]]  # series -> each target's mean movement
    doubt: list[list[float]]  # [horizon, targets]: the members' mean disagreement, in usual movements
    lower: list[list[float]]  # [horizon, targets], in units
    upper: list[list[float]]

    @classmethod
    def calibrate(cls, timeline: Timeline, origins: np.ndarray, forecast: Blend, window: Window, level: float) -> Self:
        lag = window.season if 1.25 * window.season <= window.longest else 1
        usual = {}
        for series, rows in enumerate(timeline.spans):
            if len(values := timeline.targets[rows]):
                changes = np.ma.masked_invalid(np.abs(values[lag:] - values[:-lag])).mean(0).filled(0)
                usual[_name(timeline, series)] = np.where(changes > 0, changes, 1).tolist()
        span = min(window.longest - lag, LONGEST_SPAN)
        draft = cls(level=level, lag=lag, span=span, usual=usual, doubt=[], lower=[], upper=[])
        movement = draft.movement(timeline, origins)
        draft = draft.model_copy(update={"doubt": (forecast.doubt / movement[0]).mean(0).tolist()})
        actual = timeline.targets[following(origins, window.horizon)]
        errors = (actual - forecast.mean) / draft._units(forecast, movement)
        if (independent := horizons_spanned(origins, window)) < FEW_HORIZONS:
            # So few errors tend to share a sign, and understate the next ones as a small sample does.
            errors = np.concatenate([errors, -errors]) * _small_sample_factor(independent, level)
        tails, unseen = [(1 - level) / 2, (1 + level) / 2], np.isnan(errors).all(0)
        lower, upper = np.nanquantile(np.where(unseen, 0, errors), tails, axis=0)
        if unseen.any():  # a step or target with no validation value at all borrows the others' errors
            lower[unseen], upper[unseen] = np.nanquantile(errors, tails)
        return draft.model_copy(update={"lower": lower.clip(max=0).tolist(), "upper": upper.clip(min=0).tolist()})

    def bounds(self, forecast: Blend, movement: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        units = self._units(forecast, movement)
        lower, upper = (forecast.mean + units * np.array(offsets) for offsets in (self.lower, self.upper))
        return np.maximum(lower, forecast.floor), upper

    def movement(self, timeline: Timeline, origins: np.ndarray) -> np.ndarray:
        """The usual movement, and that within each origin's own window: [2, origins, 1, targets]."""
        series, which = np.unique(timeline.series[origins], return_inverse=True)
        unknown = [np.nan] * len(timeline.target_names)
        usual = np.array([self.usual.get(_name(timeline, one), unknown) for one in series])[which]
        total, count = np.zeros_like(usual), np.zeros_like(usual)
        for back in range(self.span):
            change = np.abs(timeline.targets[origins - back] - timeline.targets[origins - back - self.lag])
            total += np.nan_to_num(change)
            count += ~np.isnan(change)
        own = np.where(total > 0, total / np.maximum(count, 1), 1)  # all that a new series has
        usual = np.where(np.isnan(usual), own, usual)
        return np.stack([usual, (total + usual) / (count + 1)])[:, :, None]

    def _units(self, forecast: Blend, movement: np.ndarray) -> np.ndarray:
        (usual, recent), typical = movement, np.array(self.doubt)
        doubt = np.minimum(forecast.doubt / np.maximum(typical, LEAST_DOUBT), MOST_DOUBT * usual)
        doubt = np.where((typical > LEAST_DOUBT) & (forecast.members > 1), doubt, recent)
        return FIXED_SHARE * usual + (1 - FIXED_SHARE) * (recent + doubt) / 2


def horizons_spanned(origins: np.ndarray, window: Window) -> float:
    """About how many of these windows are independent of each other."""
    return len(origins) * window.stride / window.horizon


def _small_sample_factor(count: float, level: float) -> float:
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(max(count, 2), (1 + level) / 2) / ndtri((1 + level) / 2))


def _name(timeline: Timeline, series: int) -> str:
    return timeline.series_names[series] if timeline.series_names else ""
