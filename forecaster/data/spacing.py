"""Judging the step of the data, and moving every stamp onto its grid."""

import re

import numpy as np

from forecaster.data.layout import wall_clock
from forecaster.data.names import counted, rows_named
from forecaster.data.rows import Rows
from forecaster.data.step import DAY, EVERY_DAY, HOUR, MINUTE, SECOND, WEEK, YEAR, Step, months_of, weekdays_of
from forecaster.errors import InputError

ROUND_STEPS = {
    "ms": (1000, (1, 2, 5, 10, 20, 50, 100, 200, 250, 500)),
    "s": (SECOND, (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)),
    "min": (MINUTE, (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)),
    "h": (HOUR, (1, 2, 3, 4, 6, 8, 12)),
    "d": (DAY, (1, 2, 3)),
    "w": (WEEK, (1, 2)),
}
MONTH_STEPS = {"mo": 1, "q": 3, "y": 12}
MOST_OFF_GRID = 0.02  # the share of rows that may be dropped for lying between steps


def choose_step(rows: Rows, asked: str | None, expected: Step | None) -> Step:
    """The step that the user asked for, or the rows' own. `expected` is that of the training data."""
    if asked:
        step = resample(rows, asked)
        ticks = np.diff(step.ticks(rows.stamps))[rows.continues()]
        if (ticks > 1).sum() > 2 and not (ticks == 1).any():
            raise InputError(f"The rows are further apart than dataset.step={asked}, which can only lengthen the step.")
        return step
    found = _find_step(rows)
    if expected is not None:
        return _same_grid(found, expected, rows)
    if found is None:
        raise InputError(
            f"Too few rows: no series has more than one time, such as {rows.describe(0)}. "
            "Add data, or check dataset.time and dataset.series."
        )
    return found


def _find_step(rows: Rows) -> Step | None:
    """None where no series has two times."""
    intervals = rows.intervals()
    intervals = intervals[intervals > 0]
    if len(intervals) == 0:
        return None
    usual, share = _mode(intervals)
    if rows.dated and (monthly := _monthly(rows.stamps, intervals)):
        return monthly
    if share < 0.25 or (intervals % usual == 0).mean() < 0.9:
        usual = _rounded(float(np.median(intervals)))[1] if rows.dated else int(np.median(intervals))
    step = Step(unit="time" if rows.dated else "number", size=usual, phase=_phase(rows.stamps, usual))
    if rows.dated and usual == DAY and np.ptp(rows.stamps) >= 3 * WEEK:
        return _on_workdays(step, _weekdays(step.stamps(step.ticks(rows.stamps))))
    return step


def _same_grid(found: Step | None, expected: Step, rows: Rows) -> Step:
    """The training data's step, placed on these rows."""
    if expected.unit == "workday" and found and DAY <= found.duration <= 3 * DAY:
        return expected.model_copy(update={"clock": _phase(rows.stamps, DAY)})
    if found is None:
        return expected
    if (found.unit, found.size) == (expected.unit, expected.size):
        return expected if np.array_equal(expected.stamps(expected.ticks(rows.stamps)), rows.stamps) else found
    raise InputError(f"The rows are {found} apart, but the model was trained on steps of {expected}. Use that step.")


def resample(rows: Rows, text: str) -> Step:
    """The step that the user asked for. Every stamp moves back to the start of its step."""
    found = re.fullmatch(r"([1-9]\d{0,5})?\s*(ms|s|min|h|d|w|mo|q|y)?", text.lower())
    if not found or bool(found[2]) != rows.dated:
        examples = "30s, 15min, 1h, 1d, 1w, 1mo, 1q or 1y" if rows.dated else "a whole number, as the times are numbers"
        raise InputError(f"dataset.step={text!r} is not a step. Use {examples}.")
    count, unit = int(found[1] or 1), found[2]
    if unit in MONTH_STEPS:
        step = Step(unit="month", size=count * MONTH_STEPS[unit])
    else:
        size = count * (ROUND_STEPS[unit][0] if unit else 1)
        step = Step(unit="time" if unit else "number", size=size, phase=4 * DAY if unit == "w" else 0)  # a Monday
    if rows.zone and step.duration > HOUR:  # days begin at local midnight
        rows.stamps = wall_clock(rows.stamps, rows.zone, rows.offsets)
        rows.zone, rows.offsets = None, None
    rows.stamps = step.stamps(step.ticks(rows.stamps - (0 if unit in MONTH_STEPS else step.size // 2)))
    if (rows.intervals() < 0).any():  # an hour that the wall clock showed twice
        rows.select(np.lexsort((rows.stamps, rows.series)))
    return step


def snap(rows: Rows, step: Step) -> None:
    """Move stamps that are a little off the grid onto it, and drop the few that lie between steps."""
    if step.unit == "month":  # any day of its month is in its place
        return
    nearest = step.stamps(step.ticks(rows.stamps))
    error = np.abs(rows.stamps - nearest)
    if not error.any():
        return
    between = error > (DAY if step.unit == "workday" else step.size) / 4
    # An extra reading shortly before or after an exact one is not that step's value.
    groups = np.concatenate([[0], np.cumsum((np.diff(nearest) != 0) | ~rows.continues())])
    between |= (error > 0) & np.isin(groups, groups[error == 0]) & ((error == 0).mean() > 0.5)
    if between.sum() > max(2, MOST_OFF_GRID * len(rows)) or between.all():
        intervals = rows.intervals()
        longer = _rounded(float(np.quantile(intervals, 0.9)))[0] if rows.dated and len(intervals) else step.size
        raise InputError(
            f"The times are not evenly spaced: {counted(int(between.sum()), 'row')} fall between steps of {step}, such "
            f"as {rows.describe(int(between.argmax()))}. Average them to one step, as with dataset.step={longer}, "
            "or take the rows as evenly spaced with dataset.time=none."
        )
    if between.any():
        rows.repairs.append(f"Dropped times that fall between steps of {step} ({rows_named(rows.lines[between])}).")
    if (moved := (error > 0) & ~between).any():
        rows.repairs.append(f"Rounded times to the nearest step of {step} ({rows_named(rows.lines[moved])}).")
    rows.stamps = nearest
    rows.select(~between)


def _mode(values: np.ndarray) -> tuple[int, float]:
    """The commonest value and its share."""
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()]), float(counts.max() / len(values))


def _rounded(interval: float) -> tuple[str, int]:
    """The nearest step that a person would choose, as text and in microseconds."""
    steps = {f"{count}{name}": count * unit for name, (unit, counts) in ROUND_STEPS.items() for count in counts}
    return min(steps.items(), key=lambda item: abs(np.log(item[1] / max(interval, 1))))


def _phase(stamps: np.ndarray, size: int) -> int:
    phase, share = _mode(stamps % size)
    if share > 0.5:
        return phase
    turn = np.angle(np.exp(2j * np.pi * (stamps % size) / size).mean()) / (2 * np.pi)
    return 0 if abs(turn) < 0.15 else phase if share > 0.1 else round(turn % 1 * 20) * size // 20 % size


def _weekdays(stamps: np.ndarray) -> str:
    return "".join(str(int(count > 0)) for count in np.bincount(weekdays_of(stamps), minlength=7))


def _on_workdays(daily: Step, weekdays: str) -> Step:
    return daily if weekdays == EVERY_DAY else Step(unit="workday", weekdays=weekdays, clock=daily.phase)


def _monthly(stamps: np.ndarray, intervals: np.ndarray) -> Step | None:
    typical = float(np.quantile(intervals, 0.4, method="lower"))
    size = round(typical / (YEAR / 12))
    if size == 0 or abs(typical - size * YEAR / 12) > 3.5 * DAY:
        return None
    months = months_of(stamps)
    day = stamps // DAY - months.astype("M8[M]").astype("M8[D]").astype(np.int64) + 1
    usual_day, share = _mode(day)
    if share < 0.9 and len(intervals) > 8 and _mode(intervals)[1] > 0.9:  # every 30 days, or every 13 weeks
        return None
    base = Step(unit="month", size=size, phase=_mode(months % size)[0], clock=_mode(stamps % DAY)[0])
    rules = [
        base.model_copy(update={"day": on, "weekdays": weekdays})
        for weekdays in (EVERY_DAY, "1111100")
        for on in (31, usual_day, 1)
    ]
    return max(rules, key=lambda rule: (rule.stamps(rule.ticks(stamps)) == stamps).sum())
