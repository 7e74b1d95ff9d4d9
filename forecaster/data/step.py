"""The regular grid that a series lies on.

A *stamp* is a time in microseconds since 1970, or a plain number where a file has no dates.
A *tick* is a position on the grid: neighbouring steps have neighbouring ticks.
"""

from typing import Literal

import numpy as np

from forecaster.data.names import counted
from forecaster.record import Record

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
YEAR = 31_556_952 * SECOND
EVERY_DAY = "1111111"
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "millisecond": 1000}


class Step(Record):
    unit: Literal["time", "workday", "month", "number", "row"]
    size: int = 1  # microseconds for "time", else a count of the unit
    phase: int = 0  # where the grid stands within one step
    weekdays: str = EVERY_DAY  # Monday first: the days on which workdays and monthly stamps can fall
    day: int = 1  # of the month; 31 is its end
    clock: int = 0  # the time of day of workdays and monthly stamps

    @property
    def dated(self) -> bool:
        return self.unit not in ("number", "row")

    @property
    def duration(self) -> float:
        """The mean length of a dated step, in microseconds."""
        if self.unit == "workday":
            return WEEK / self.weekdays.count("1")
        return self.size * (YEAR / 12 if self.unit == "month" else 1)

    def ticks(self, stamps: np.ndarray) -> np.ndarray:
        """The nearest position to each stamp."""
        if self.unit == "workday":
            days = ((stamps - self.clock + DAY // 2) // DAY).astype("M8[D]")
            days = np.busday_offset(days, 0, "forward", self.weekdays)
            return np.busday_count(self._first_workday, days, self.weekdays)
        if self.unit == "month":
            return (months_of(stamps) - self.phase) // self.size
        return (stamps - self.phase + self.size // 2) // self.size

    def stamps(self, ticks: np.ndarray) -> np.ndarray:
        if self.unit == "workday":
            days = np.busday_offset(self._first_workday, ticks, weekmask=self.weekdays)
        elif self.unit == "month":
            months = (ticks * self.size + self.phase).astype("M8[M]")
            last_days = months + np.timedelta64(1, "M") - np.timedelta64(1, "D")
            days = np.minimum(months + np.timedelta64(self.day - 1, "D"), last_days)
            days = np.busday_offset(days, 0, "backward" if self.day > 15 else "forward", self.weekdays)
        else:
            return ticks * self.size + self.phase
        return days.astype(np.int64) * DAY + self.clock

    @property
    def _first_workday(self) -> np.datetime64:
        return np.busday_offset(np.datetime64("1970-01-01"), 0, "forward", self.weekdays)

    def __str__(self) -> str:
        if self.unit == "time":
            name, length = next(((n, size) for n, size in UNITS.items() if self.size % size == 0), ("microsecond", 1))
            return counted(self.size // length, name)
        if self.unit == "month":
            return counted(self.size // 12, "year") if self.size % 12 == 0 else counted(self.size, "month")
        return counted(self.size, {"workday": "business day", "number": "unit", "row": "row"}[self.unit])


def months_of(stamps: np.ndarray) -> np.ndarray:
    return stamps.astype("M8[us]").astype("M8[M]").astype(np.int64)


def weekdays_of(stamps: np.ndarray) -> np.ndarray:
    """Monday is 0; 1970 began on a Thursday."""
    return (stamps // DAY + 3) % 7
