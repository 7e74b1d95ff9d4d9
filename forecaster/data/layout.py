"""What was learnt about a file by reading it, so that a later file can be read in the same way."""

# ruff: noqa: RUF012  (pydantic copies mutable defaults)
import numpy as np
import pandas as pd

from forecaster.data.options import DatasetOptions
from forecaster.data.step import Step
from forecaster.record import Record


class Roles(Record):
    time: list[str] = []
    series: list[str] = []
    targets: list[str] = []
    past: list[str] = []
    known: list[str] = []
    categories: list[str] = []  # the inputs that hold text
    dispensable: list[str] = []  # inputs that were empty, constant or a counter, which a later file may lack
    ignored: dict[str, str] = {}  # column: why

    @property
    def inputs(self) -> list[str]:
        return self.past + self.known


class Habits(Record):
    """How a file writes things. A short file may not show them."""

    date_order: str | None = None
    decimal: str | None = None
    has_offsets: bool = False  # the times name their offset from UTC
    own_offsets: bool = False  # these vary, and are all that is known of the local time
    rows_per_stamp: int = 1  # 24 for hourly rows that are stamped with the date alone
    sentinels: dict[str, list[float]] = {}


class Layout(Record):
    options: DatasetOptions
    roles: Roles
    step: Step
    zone: str | None = None  # in which times are shown; None for wall-clock times
    habits: Habits

    def times(self, stamps: np.ndarray) -> pd.Index:
        return as_times(stamps, self.step.dated, self.zone)


def as_times(stamps: np.ndarray, dated: bool, zone: str | None) -> pd.Index:
    if not dated:
        return pd.Index(stamps)
    times = pd.DatetimeIndex(stamps.view("M8[us]"))
    return times.tz_localize("UTC").tz_convert(zone) if zone else times


def wall_clock(stamps: np.ndarray, zone: str | None, offsets: np.ndarray | None = None) -> np.ndarray:
    """What the local clock showed at each stamp."""
    if offsets is not None:
        return stamps + offsets
    return as_times(stamps, True, zone).tz_localize(None).to_numpy().view(np.int64) if zone else stamps
