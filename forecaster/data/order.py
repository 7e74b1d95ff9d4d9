"""Putting rows in time order. The file's own order is evidence, so it is used before anything is sorted."""

import numpy as np

from forecaster.data.layout import Layout
from forecaster.data.names import counted, rows_named
from forecaster.data.options import DatasetOptions
from forecaster.data.repeats import disagreeing, series_column
from forecaster.data.rows import Rows
from forecaster.data.step import DAY, HOUR, MINUTE, Step
from forecaster.data.zones import settle_zone

# How many rows can share a stamp that has lost its finer part: a date its hour, or a minute its seconds.
SHARES = {DAY: (4, 6, 8, 12, 24, 48, 72, 96, 144, 288, 720, 1440), HOUR: (4, 6, 12, 60), MINUTE: (4, 6, 12, 20, 30, 60)}


def put_in_order(rows: Rows, targets: list[str], options: DatasetOptions, zone: str | None, like: Layout | None) -> int:
    """Sort by series and time, once the stamps say what they mean. Returns how many rows shared each stamp."""
    _face_forward(rows)
    shared = 1
    if rows.dated:
        _end_days_at_midnight(rows)
        if options.repeats == "auto":
            shared = _spread_shared_stamps(rows, targets, like)
        settle_zone(rows, options.timezone, zone, like)
    _sort_by_time(rows)
    return shared


def _face_forward(rows: Rows) -> None:
    """Group the rows by series, oldest first."""
    if (np.diff(rows.series) < 0).any():
        rows.select(np.argsort(rows.series, kind="stable"))
    intervals = rows.intervals()
    if (intervals < 0).sum() > 4 * (intervals > 0).sum():
        rows.select(len(rows) - 1 - np.argsort(rows.series[::-1], kind="stable"))
        rows.repairs.append("The rows ran newest first and were reversed.")


def _end_days_at_midnight(rows: Rows) -> None:
    """Some loggers close each day with a row stamped 00:00 of that same day."""
    midnight = rows.stamps % DAY == 0
    back = np.concatenate([[False], (np.diff(rows.stamps) < 0) & rows.continues()])
    closing = midnight & back & (np.roll(rows.stamps, 1) - rows.stamps < DAY)
    inner = midnight & np.concatenate([[False], rows.continues()])
    if closing.any() and closing.sum() >= 0.8 * inner.sum() and closing.sum() >= 0.5 * back.sum():
        # A closing row may also follow a gap, or open the file: then the next row is over a day later.
        before_next_day = np.append((np.diff(rows.stamps) > DAY) & rows.continues(), False)
        late = closing | (midnight & before_next_day)
        rows.stamps = rows.stamps + DAY * late
        rows.repairs.append(f"Read 00:00 at the end of a day as 24:00 ({rows_named(rows.lines[late])}).")


def _spread_shared_stamps(rows: Rows, targets: list[str], like: Layout | None) -> int:
    """Space out rows whose stamps are coarser than their step. Returns how many rows share a stamp."""
    starts, lengths = rows.runs()
    count = int(np.bincount(lengths, weights=lengths).argmax())
    if like is not None and like.habits.rows_per_stamp > 1 and count > 1:
        count, unit = like.habits.rows_per_stamp, like.habits.rows_per_stamp * like.step.size
    else:
        unit = next((unit for unit in SHARES if count > 1 and not (rows.stamps % unit).any()), 0)
        if not unit or count not in SHARES[unit] or len(starts) < 3 or np.median(np.diff(rows.stamps[starts])) != unit:
            return 1
        if (
            (lengths[1:-1] == count).mean() < 0.9
            or series_column(rows, targets)
            or not disagreeing(rows, list(rows.values)).any()
        ):
            return 1
    place = np.arange(len(rows)) - np.repeat(starts, lengths)
    opens = np.concatenate([[True], ~rows.continues()])[starts]
    closes = np.append(opens[1:], True)
    place += np.repeat(np.where(opens & ~closes, count - lengths, 0), lengths)  # a first day may start late
    placed = np.repeat((lengths == count) | ((opens | closes) & (lengths < count)), lengths)
    step = Step(unit="time", size=unit // count)
    rows.repairs.append(f"Each stamp has {count} rows, which were read in file order as {step} apart.")
    if not placed.all():
        lost = counted(int((~placed).sum()), "row")
        rows.repairs.append(f"Dropped {lost} whose stamp has more or fewer rows ({rows_named(rows.lines[~placed])}).")
    rows.stamps = rows.stamps + place * step.size
    rows.select(placed)
    return count


def _sort_by_time(rows: Rows) -> None:
    backward = np.flatnonzero((np.diff(rows.stamps) < 0) & rows.continues()) + 1
    if len(backward):
        rows.repairs.append(f"Sorted the rows by time; some were out of order ({rows_named(rows.lines[backward])}).")
        rows.select(np.lexsort((rows.stamps, rows.series)))
