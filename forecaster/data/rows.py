"""A table's rows once their cells are read, while they are put in order and onto the grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecaster.data.layout import as_times


@dataclass
class Rows:
    lines: np.ndarray  # each row's number in the file
    series: np.ndarray
    stamps: np.ndarray  # in UTC once there is a zone
    offsets: np.ndarray | None
    values: dict[str, np.ndarray]
    labels: dict[str, list[str]]
    dated: bool
    zone: str | None
    repairs: list[str]

    def __len__(self) -> int:
        return len(self.lines)

    def select(self, rows: np.ndarray) -> None:
        """Keep these rows, in this order. One column is copied at a time, to spare memory."""
        if rows.dtype == bool and rows.all():
            return
        self.lines, self.series, self.stamps = self.lines[rows], self.series[rows], self.stamps[rows]
        self.offsets = None if self.offsets is None else self.offsets[rows]
        for name, values in self.values.items():
            self.values[name] = values[rows]

    def continues(self) -> np.ndarray:
        """Whether each row but the first is in the same series as the row before."""
        return np.diff(self.series) == 0

    def intervals(self) -> np.ndarray:
        """The time from each row to the next of its series."""
        return np.diff(self.stamps)[self.continues()]

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and length of each run of neighbouring rows with one series and stamp."""
        starts = np.flatnonzero(np.concatenate([[True], (np.diff(self.stamps) != 0) | ~self.continues()]))
        return starts, np.diff(starts, append=len(self))

    def times(self, rows: np.ndarray | list[int]) -> pd.Index:
        return as_times(self.stamps[rows], self.dated, self.zone)

    def describe(self, row: int) -> str:
        return f"{self.times([row])[0]} in row {self.lines[row]}"
