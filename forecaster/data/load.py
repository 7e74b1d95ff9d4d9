"""From a file or a DataFrame to a timeline: table, roles, rows, step, repeats, grid."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forecaster.data import demo, grid, spacing
from forecaster.data.ahead import add_future, set_future_aside
from forecaster.data.formats import read_table
from forecaster.data.layout import Layout, Roles
from forecaster.data.names import listed, resolve
from forecaster.data.options import DatasetOptions
from forecaster.data.reading import Series, read_rows, read_series
from forecaster.data.repeats import merge_repeats
from forecaster.data.roles import assign_roles, match_roles, settle_roles
from forecaster.data.sources import Source, checksum, locate
from forecaster.data.step import Step
from forecaster.data.table import Table
from forecaster.data.timeline import Timeline
from forecaster.errors import InputError


def load(options: DatasetOptions, frame: pd.DataFrame | None = None) -> Timeline:
    """The dataset that `options` describes, or `frame` read with those options."""
    synthetic = frame is None and options.synthetic
    if synthetic:
        frame = demo.wind_farm()
        options = options.model_copy(update={"target": options.target or demo.TARGET})
    source = locate(options) if frame is None else frame
    future = Path(options.future_path).expanduser() if options.future_path else None
    asked = [options.target, options.time, options.series, options.future, options.features]
    wanted = [name for names in asked if names for name in ([names] if isinstance(names, str) else names)]
    table = read_table(source, wanted, options.sheet)
    future_table = None if future is None else read_table(future, wanted)

    series_columns = resolve(options.series, list(table.columns), "dataset.series")
    series = read_series(table, series_columns)
    roles = assign_roles(table, options, series_columns, series.codes, future_table)
    timeline = _timeline(table, future_table, roles, series, options, None)
    if synthetic:
        return replace(timeline, source="demo (synthetic wind farm)", checksum=checksum(source), synthetic=True)
    name = options.name if frame is None and options.path is None else _name(source)
    return replace(timeline, source=name, checksum=checksum(source, future))


def load_like(layout: Layout, source: Source, future: Source | None = None) -> Timeline:
    """Another table, read as the one that gave `layout` was. It may be short, or saved in another way."""
    table = read_table(source, layout.roles.targets + layout.roles.inputs, layout.options.sheet)
    future_table = None if future is None else read_table(future, layout.roles.known)
    roles, series = match_roles(table, layout.roles)
    timeline = _timeline(table, future_table, roles, series, layout.options, layout)
    return replace(timeline, source=_name(source), checksum=checksum(source, future))


def _timeline(
    table: Table, future: Table | None, roles: Roles, series: Series, options: DatasetOptions, like: Layout | None
) -> Timeline:
    rows, habits = read_rows(table, roles, series, options, like)
    if roles.time or options.step:
        step = spacing.choose_step(rows, options.step, like.step if like else None)
    else:
        step = Step(unit="row")
    if like is None:
        roles = settle_roles(roles, rows, options)
    max_gap = grid.longest_short_gap(step, options.max_gap)
    spacing.snap(rows, step)
    merge_repeats(rows, roles.targets, options, roles.time)
    grid.refuse_stray_times(rows, step, max_gap)

    layout = Layout(options=options, roles=roles, step=step, zone=rows.zone, habits=habits)
    ahead = set_future_aside(rows, layout, series.names)
    if len(rows) == 0:
        raise InputError(f"{table.name} has no value of {listed(map(repr, roles.targets))} to forecast from.")
    if future is not None:
        ahead = add_future(ahead, rows, layout, series.names, future)
    names = series.names
    if names is not None:  # number only the series that have rows; the others become -1
        kept = np.unique(rows.series)
        number = np.full(len(names) + 1, -1, np.int32)
        number[kept] = np.arange(len(kept))
        names, rows.series = [names[index] for index in kept], number[rows.series]
        ahead = replace(ahead, series=number[ahead.series])
    return grid.lay_out(rows, layout, max_gap, names, ahead)


def _name(source: Source) -> str:
    return "DataFrame" if isinstance(source, pd.DataFrame) else str(source)
