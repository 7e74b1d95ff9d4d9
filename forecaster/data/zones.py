"""Offsets from UTC, time zones and clock changes."""

import numpy as np
import pandas as pd

from forecaster.data.layout import Layout, wall_clock
from forecaster.data.rows import Rows
from forecaster.data.step import DAY, HOUR, MINUTE, YEAR
from forecaster.errors import InputError


def settle_zone(rows: Rows, timezone: str | None, own_zone: str | None, like: Layout | None) -> None:
    """Move the stamps to UTC where their zone is known, unless their steps follow the wall clock, as days do.

    `timezone` is the user's choice, and `own_zone` that of a typed column of times.
    """
    inherited = like.zone if like and not like.habits.own_offsets else None
    zone = timezone or inherited or own_zone
    if zone and (far := np.abs(rows.stamps) > 1900 * YEAR).any():  # beyond what a zone's rules can be asked
        raise InputError(f"The time {rows.describe(int(far.argmax()))} cannot be meant. Correct or delete that row.")
    if rows.offsets is None:
        if like and like.zone and like.habits.has_offsets and timezone:
            raise InputError("The times had an offset from UTC in the training data, and have none here. Add it.")
        if zone and (like.zone if like else _usual_interval(rows, rows.stamps)[0] <= HOUR):
            rows.stamps, rows.zone = _localize(rows, zone), zone
        return
    utc = rows.stamps - rows.offsets
    wall = wall_clock(utc, zone) if zone else rows.stamps
    if like.zone is None if like else _follows_wall_clock(rows, wall, utc):
        rows.stamps, rows.offsets = wall, None
    elif zone is None and np.ptp(rows.offsets) > 0:
        rows.stamps, rows.zone = utc, "UTC"
    else:
        rows.stamps, rows.zone, rows.offsets = utc, zone or _fixed_zone(int(rows.offsets[0])), None


def _fixed_zone(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // MINUTE, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}" if offset else "UTC"


def _usual_interval(rows: Rows, stamps: np.ndarray) -> tuple[float, int]:
    """The median time between distinct stamps, and how often it occurs."""
    series = rows.series[:200_000]
    order = np.lexsort((stamps[: len(series)], series))
    intervals = np.diff(stamps[order])[np.diff(series[order]) == 0]
    intervals = intervals[intervals > 0]
    usual = float(np.median(intervals)) if len(intervals) else 0
    return usual, int((intervals == usual).sum())


def _follows_wall_clock(rows: Rows, wall: np.ndarray, utc: np.ndarray) -> bool:
    (usual, on_wall), (_, in_utc) = _usual_interval(rows, wall), _usual_interval(rows, utc)
    return usual >= DAY or (usual > HOUR and on_wall > in_utc)


def _localize(rows: Rows, zone: str) -> np.ndarray:
    """In the hour that occurs twice, the first of two equal stamps is the earlier."""
    first = ~pd.DataFrame({"series": rows.series, "stamp": rows.stamps}).duplicated().to_numpy()
    times = pd.DatetimeIndex(rows.stamps.view("M8[us]")).tz_localize(zone, ambiguous=first, nonexistent="NaT")
    if times.hasnans:
        raise InputError(
            f"{rows.describe(int(times.isna().argmax()))} does not exist in {zone}, where the clocks skipped it. "
            "If the times are in UTC, end them with Z; if they ignore clock changes, leave dataset.timezone out."
        )
    return times.tz_convert(None).to_numpy().view(np.int64)
