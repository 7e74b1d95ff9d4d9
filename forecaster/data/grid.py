"""Laying sorted rows out on their grid, with a row of NaN for each missing step."""

import numpy as np

from forecaster.data import limits
from forecaster.data.layout import Layout
from forecaster.data.names import counted
from forecaster.data.rows import Rows
from forecaster.data.step import WEEK, Step
from forecaster.data.timeline import Ahead, Timeline
from forecaster.errors import InputError

LEAST_FILLED = 0.02  # of the grid's rows


def longest_short_gap(step: Step, option: int | None) -> int:
    """About a week."""
    return option or (int(np.clip(WEEK / step.duration, 30, 4320)) if step.dated else 168)


def refuse_stray_times(rows: Rows, step: Step, max_gap: int) -> None:
    """A few rows far from all the others are a mistyped or default date, and would move the split."""
    ticks = step.ticks(rows.stamps)
    for before in np.flatnonzero((np.diff(ticks) > max_gap) & rows.continues()).tolist():
        start, stop = np.searchsorted(rows.series, [rows.series[before], rows.series[before] + 1]).tolist()
        early = before + 1 - start < stop - before - 1
        row, few = (before, before + 1 - start) if early else (before + 1, stop - before - 1)
        if few > max(3, (stop - start) // 1000) or stop - start < 4 * few:
            continue
        rest = slice(before + 1, stop) if early else slice(start, before + 1)
        lines, span = rows.lines[rest], np.ptp(np.quantile(ticks[rest], [0.01, 0.99]))
        in_order = abs(np.sign(np.diff(lines)).mean()) > 0.95
        if ticks[before + 1] - ticks[before] > span or (in_order and lines.min() < rows.lines[row] < lines.max()):
            first, last = rows.times([rest.start, rest.stop - 1])
            raise InputError(
                f"The time {rows.describe(row)} lies far from the others, which run from {first} to {last}. "
                "Correct or delete that row."
            )


def lay_out(rows: Rows, layout: Layout, max_gap: int, names: list[str] | None, ahead: Ahead) -> Timeline:
    """The values move out of `rows`."""
    step, roles = layout.step, layout.roles
    ticks = step.ticks(rows.stamps)
    missing = np.append(np.where(rows.continues(), np.diff(ticks) - 1, 0), 0)  # after each row
    # A long gap keeps its first rows. Otherwise the windows before it would depend on when it ends.
    covers = 1 + np.minimum(missing, max_gap)
    size = int(covers.sum())
    limits.check_size(f"The data on steps of {step}", size, len(rows.values))
    if len(rows) < LEAST_FILLED * size:
        raise InputError(
            f"Only {len(rows):,} of {size:,} steps of {step} have a row. Average to a longer step with dataset.step, "
            "or take the rows as evenly spaced with dataset.time=none."
        )
    if missing.any():
        long = int((missing > max_gap).sum())
        rows.repairs.append(
            f"{counted(int((missing > 0).sum()), 'gap')} became {counted(int(missing.sum()), 'missing step')}; "
            f"the longest has {missing.max():,}, after {rows.times([int(missing.argmax())])[0]}."
            + (f" No window crosses the {counted(long, 'gap')} of over {max_gap:,} steps." if long else "")
        )
    place = np.cumsum(covers) - covers
    grid_ticks = np.repeat(ticks - place, covers) + np.arange(size)
    stamps = step.stamps(grid_ticks)
    stamps[place] = rows.stamps  # a monthly row keeps its own day
    present = np.zeros(size, bool)
    present[place] = True

    def spread(name: str) -> np.ndarray:
        values = rows.values.pop(name)
        if size == len(values):
            return values
        column = np.full(size, np.nan)
        column[place] = values
        return column

    targets = np.empty((size, len(roles.targets)), order="F")  # filled and read column by column
    for index, name in enumerate(roles.targets):
        targets[:, index] = spread(name)
    return Timeline(
        layout=layout,
        series=np.repeat(rows.series, covers),
        series_names=names,
        ticks=grid_ticks,
        stamps=stamps,
        offsets=None if rows.offsets is None else np.repeat(rows.offsets, covers),
        present=present,
        targets=targets,
        inputs={name: spread(name) for name in roles.inputs},
        labels=rows.labels,
        ahead=ahead,
        repairs=rows.repairs,
    )
