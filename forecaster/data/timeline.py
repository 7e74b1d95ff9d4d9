"""A table on its regular time grid: series after series, with a row of NaN for each missing step."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from forecaster.data.layout import Layout, wall_clock


@dataclass(frozen=True)
class Ahead:
    """Known-ahead values for steps after a series' last observed target."""

    series: np.ndarray
    ticks: np.ndarray
    values: dict[str, np.ndarray]


@dataclass(frozen=True)
class Timeline:
    layout: Layout
    series: np.ndarray  # int32 [rows], ascending
    series_names: list[str] | None
    ticks: np.ndarray  # int64 [rows]; they jump where a long gap ends
    stamps: np.ndarray  # int64 [rows]
    offsets: np.ndarray | None  # int64 [rows]: local time minus UTC, where that varies and no zone is known
    present: np.ndarray  # bool [rows]: the file had a row for this step
    targets: np.ndarray  # float64 [rows, targets], NaN where nothing was observed
    inputs: dict[str, np.ndarray]  # float64 [rows] each; a category holds positions in its labels
    labels: dict[str, list[str]]
    ahead: Ahead
    repairs: list[str]
    source: str = ""
    checksum: str = ""
    synthetic: bool = False

    def __len__(self) -> int:
        return len(self.series)

    @property
    def target_names(self) -> list[str]:
        return self.layout.roles.targets

    @property
    def series_count(self) -> int:
        return len(self.series_names) if self.series_names else 1

    @cached_property
    def times(self) -> pd.Index:
        return self.layout.times(self.stamps)

    @cached_property
    def observed(self) -> np.ndarray:
        """Whether each row has any target."""
        return ~np.isnan(self.targets).all(axis=1)

    @cached_property
    def spans(self) -> list[slice]:
        """The rows of each series."""
        edges = np.searchsorted(self.series, np.arange(self.series_count + 1))
        return [slice(start, stop) for start, stop in pairwise(edges.tolist())]

    @cached_property
    def segments(self) -> np.ndarray:
        """A number for each row, shared by the rows of one unbroken run of steps."""
        breaks = (np.diff(self.ticks) != 1) | (np.diff(self.series) != 0)
        return np.concatenate([[0], np.cumsum(breaks)]).astype(np.int32)[: len(self)]

    def local_stamps(self) -> np.ndarray:
        return wall_clock(self.stamps, self.layout.zone, self.offsets)

    def column(self, name: str) -> np.ndarray:
        return self.inputs[name] if name in self.inputs else self.targets[:, self.target_names.index(name)]

    def take(self, mask: np.ndarray) -> Timeline:
        """Those rows and no other values. Series keep their numbers."""
        chosen = np.flatnonzero(mask)
        unbroken = len(chosen) > 0 and chosen[-1] - chosen[0] + 1 == len(chosen)
        rows = slice(chosen[0], chosen[-1] + 1) if unbroken else chosen  # a slice copies nothing
        return replace(
            self,
            series=self.series[rows],
            ticks=self.ticks[rows],
            stamps=self.stamps[rows],
            offsets=None if self.offsets is None else self.offsets[rows],
            present=self.present[rows],
            targets=self.targets[rows],
            inputs={name: values[rows] for name, values in self.inputs.items()},
            ahead=Ahead(self.series[:0], self.ticks[:0], {name: np.empty(0) for name in self.ahead.values}),
        )
