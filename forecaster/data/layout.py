"""What was learnt about a file by reading it, so that a later file can be read in the same way."""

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
    ignored: dict[str, str] = {}  # column: why

    @property
    def inputs(self) -> list[str]:
        return self.past + self.known


class Layout(Record):
    options: DatasetOptions
    roles: Roles
    step: Step
    zone: str | None = None  # in which times are shown; None for wall-clock times
    has_offsets: bool = False  # the stamps named their own offset from UTC
    date_order: str | None = None
    decimal: str | None = None
    rows_per_stamp: int = 1  # 24 for hourly rows that are stamped with the date alone
    sentinels: dict[str, list[float]] = {}

    def times(self, stamps: np.ndarray) -> pd.Index:
        return as_times(stamps, self.step.dated, self.zone)


def as_times(stamps: np.ndarray, dated: bool, zone: str | None) -> pd.Index:
    if not dated:
        return pd.Index(stamps)
    times = pd.DatetimeIndex(stamps.view("M8[us]"))
    return times.tz_localize("UTC").tz_convert(zone) if zone else times
