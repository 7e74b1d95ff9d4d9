"""The numbers that models see. Windows are gathered from these rows by index and never stored."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Columns:
    """How many features of each kind there are, in the order in which they stand in a row."""

    targets: int
    past: int  # known only up to the origin
    known: int  # declared as known ahead
    calendar: int

    @property
    def ahead(self) -> int:
        return self.known + self.calendar

    @property
    def total(self) -> int:
        return self.targets + self.past + self.ahead


@dataclass(frozen=True)
class Arrays:
    inputs: np.ndarray  # float32 [rows, columns.total], scaled and filled
    targets: np.ndarray  # float32 [rows, columns.targets], scaled, NaN where nothing was observed
    columns: Columns


def following(origins: np.ndarray, horizon: int) -> np.ndarray:
    """The rows that each origin forecasts: [origins, horizon]."""
    return origins[:, None] + np.arange(1, horizon + 1)


def preceding(origins: np.ndarray, lookback: int) -> np.ndarray:
    """The rows that each origin looks back on, itself last: [origins, lookback]."""
    return origins[:, None] + np.arange(1 - lookback, 1)


def season_earlier(steps: Any, season: int) -> Any:
    """For steps ahead (a number, an array or a tensor), the latest known row at the same point of the season.

    Both are counted from the origin, so the result is zero or negative.
    """
    return (steps - 1) % season + 1 - season


def thin(origins: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` origins, one from each of as many equal stretches.

    The place within a stretch varies, because a fixed stride could meet the same hour of every day.
    """
    if len(origins) <= limit:
        return origins
    edges = np.linspace(0, len(origins), limit + 1).astype(np.int64)
    return origins[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def varies(values: np.ndarray) -> np.ndarray:
    """Whether each column of [rows, columns] has more than one observed value."""
    return np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
