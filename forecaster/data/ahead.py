"""Values that are known for steps after the end of the data: in the file's last rows, or in a second file."""

import numpy as np

from forecaster.data import spacing
from forecaster.data.layout import Layout
from forecaster.data.names import counted, listed
from forecaster.data.reading import read_rows
from forecaster.data.repeats import merge_repeats
from forecaster.data.roles import match_roles
from forecaster.data.rows import Rows
from forecaster.data.table import Table
from forecaster.data.timeline import Ahead
from forecaster.errors import InputError


def set_future_aside(rows: Rows, layout: Layout, names: list[str] | None) -> Ahead:
    """Remove the rows after each series' last observed target, and return their known-ahead values."""
    observed = np.zeros(len(rows), bool)
    for name in layout.roles.targets:
        observed |= ~np.isnan(rows.values[name])
    last = np.full(rows.series.max() + 1, -1)
    last[rows.series[observed]] = np.flatnonzero(observed)
    later = np.arange(len(rows)) > last[rows.series]
    if names and (last < 0).any():
        empty = listed(repr(names[series]) for series in np.flatnonzero(last < 0))
        rows.repairs.append(f"Left out series without any target value: {empty}.")
    elif later.any() and not layout.roles.known:
        filled = listed(repr(name) for name in layout.roles.past if not np.isnan(rows.values[name][later]).any())
        hint = f" To use their {filled} as known ahead, set dataset.future." if filled else ""
        rows.repairs.append(f"Left out {counted(int(later.sum()), 'row')} after the last target value.{hint}")
    known = {name: rows.values[name][later] for name in layout.roles.known}
    ahead = Ahead(rows.series[later], layout.step.ticks(rows.stamps[later]), known)
    rows.select(~later)
    return ahead


def add_future(ahead: Ahead, history: Rows, layout: Layout, names: list[str] | None, table: Table) -> Ahead:
    """With the values of a second file, which replace any that the first has for the same steps."""
    known, step, options = layout.roles.known, layout.step, layout.options
    if not known:
        raise InputError(f"{table.name} is of no use, since no input is known ahead. Name some in dataset.future.")
    roles, series = match_roles(table, layout.roles.model_copy(update={"targets": [], "past": []}))
    rows, _ = read_rows(table, roles, series, options, layout)
    if options.step:
        spacing.resample(rows, options.step)
    spacing.snap(rows, step)
    merge_repeats(rows, [], options, roles.time)
    history.repairs += [f"{table.name}: {line}" for line in rows.repairs if line not in history.repairs]

    numbers = {name: index for index, name in enumerate(names or [""])}
    codes = np.array([numbers.get(name, -1) for name in series.names or [""]])[rows.series]
    ticks = step.ticks(rows.stamps)
    if step.unit == "row":  # the rows follow on from each series' last
        ticks += np.bincount(history.series, minlength=len(numbers))[codes]
    for name, own in rows.labels.items():
        labels = history.labels[name]
        labels += [label for label in own if label not in labels]
        rows.values[name] = np.array([labels.index(label) for label in own], float)[rows.values[name].astype(int)]
    values = {name: np.append(ahead.values[name], rows.values[name]) for name in known}
    return Ahead(np.append(ahead.series, codes), np.append(ahead.ticks, ticks), values)
