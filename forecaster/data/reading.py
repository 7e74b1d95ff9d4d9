"""Reading a table's cells as series, times and values, and saying what had to be left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from forecaster.data import limits, order
from forecaster.data.dates import NO_TIME, ORDERS, Stamps
from forecaster.data.layout import Habits, Layout, Roles
from forecaster.data.names import counted, listed, rows_named
from forecaster.data.options import DatasetOptions
from forecaster.data.rows import Rows
from forecaster.data.sentinels import blank_sentinels
from forecaster.data.table import Table
from forecaster.data.timecolumns import read_time
from forecaster.data.values import decimal_marks, matches, read_labels, read_numbers, without_point_zero
from forecaster.errors import InputError

MOST_UNREADABLE = 0.02  # the share of rows that can be put down to stray cells
NAMED_COLUMNS = 3  # with unreadable cells; further ones are only counted


@dataclass(frozen=True)
class Series:
    codes: np.ndarray  # for each row; -1 where it names none
    names: list[str] | None


def read_series(table: Table, columns: list[str]) -> Series:
    codes, names = np.zeros(len(table.lines), np.int64), [""]
    if not columns:
        return Series(codes.astype(np.int32), None)
    unnamed = np.zeros(len(codes), bool)
    for column in columns:
        own, labels = read_labels(table.columns[column], without_point_zero)
        if labels[0] == "":
            unnamed |= own == 0
        codes, pairs = pd.factorize(codes * len(labels) + own, sort=True)
        names = [f"{names[pair // len(labels)]}/{labels[pair % len(labels)]}" for pair in pairs.tolist()]
    if len(names) > limits.MAX_SERIES:
        raise InputError(
            f"dataset.series: {listed(map(repr, columns))} has {len(names):,} different values; "
            f"the limit is {limits.MAX_SERIES:,} series."
        )
    return Series(np.where(unnamed, -1, codes).astype(np.int32), [name[1:] for name in names])


def read_rows(
    table: Table, roles: Roles, series: Series, options: DatasetOptions, like: Layout | None
) -> tuple[Rows, Habits]:
    """The rows, sorted by series and time. The table's columns are released as they are read."""
    usual = Habits() if like is None else like.habits
    if roles.time:
        stamps = read_time(table, roles.time, options.date_order if like is None else "auto", usual.date_order)
    else:
        position = pd.Series(series.codes).groupby(series.codes).cumcount().to_numpy()
        stamps = Stamps(position.astype(np.int64), dated=False)
    if like is not None and stamps.dated != like.step.dated:
        now, then = ("dates", "plain numbers") if stamps.dated else ("plain numbers", "dates")
        raise InputError(f"The times in {table.name} are {now}, but the model was trained on {then}.")
    repairs = table.repairs
    if stamps.date_order:
        repairs.append(f"Read the dates {ORDERS[stamps.date_order]}.")
    if not roles.time and options.time is None:
        repairs.append("Found no time column, so the rows are taken as evenly spaced.")
    usable = _usable(table, roles.time, stamps.wall == NO_TIME, "readable time")
    usable &= _usable(table, roles.series, series.codes < 0, "series name")

    values, labels, decimal = _read_values(table, roles, usable, options, like)
    rows = Rows(table.lines, series.codes, stamps.wall, stamps.offsets, values, labels, stamps.dated, None, repairs)
    rows.select(usable)
    shared = order.put_in_order(rows, roles.targets, options, stamps.zone, like)
    return rows, Habits(
        date_order=stamps.date_order or usual.date_order,
        decimal=decimal,
        has_offsets=stamps.offsets is not None,
        own_offsets=rows.offsets is not None,
        rows_per_stamp=shared,
        sentinels=usual.sentinels | blank_sentinels(rows, options.sentinels, usual.sentinels),
    )


def _read_values(
    table: Table, roles: Roles, usable: np.ndarray, options: DatasetOptions, like: Layout | None
) -> tuple[dict[str, np.ndarray], dict[str, list[str]], str]:
    """Every target and input as numbers, the labels of the categories, and the file's usual decimal mark."""
    wanted = roles.targets + roles.inputs
    table.columns = {name: table.columns[name] for name in wanted if name in table.columns}
    numeric = [name for name in table.columns if name not in roles.categories]
    if options.decimal == "auto" or like is not None:
        marks = decimal_marks(
            {name: table.columns[name] for name in numeric}, table.separator, like.habits.decimal if like else None
        )
    else:
        marks = dict.fromkeys(numeric, options.decimal)
    values, labels, strays = {}, {}, []
    for name in wanted:
        column = table.columns.pop(name, None)
        if column is None:
            values[name] = np.full(len(usable), np.nan)
        elif name in roles.categories:
            codes, labels[name] = read_labels(column, lambda label: without_point_zero(label).casefold().rstrip("."))
            values[name] = codes.astype(np.float64)
        else:
            numbers = read_numbers(column, marks.get(name, "point"))
            values[name] = numbers.values
            if len(unreadable := numbers.unreadable[usable[numbers.unreadable]]):
                strays.append(_stray_cells(table, name, column, unreadable, name in roles.targets or like is not None))
        del column
        pa.default_memory_pool().release_unused()
    labels |= {name: [] for name in wanted if name in roles.categories and name not in labels}
    table.repairs += strays[:NAMED_COLUMNS]
    if len(strays) > NAMED_COLUMNS:
        table.repairs.append(
            f"Cells that are not numbers are also missing in {counted(len(strays[NAMED_COLUMNS:]), 'other column')}."
        )
    return values, labels, max(("point", "comma"), key=list(marks.values()).count)


def _usable(table: Table, columns: list[str], lacking: np.ndarray, what: str) -> np.ndarray:
    if lacking.any():
        first = int(lacking.argmax())
        cells = " ".join(str(table.columns[name][first].as_py() or "") for name in columns)
        where = f"{rows_named(table.lines[lacking])}; the first has {cells[:60]!r} in {listed(map(repr, columns), 6)}"
        if lacking.sum() > max(5, MOST_UNREADABLE * len(lacking)) or lacking.all():
            raise InputError(f"{counted(int(lacking.sum()), 'row')} have no {what} ({where}). Correct them.")
        table.repairs.append(f"Dropped rows with no {what} ({where}).")
    return ~lacking


def _stray_cells(table: Table, name: str, column: pa.ChunkedArray, positions: np.ndarray, strict: bool) -> str:
    """A line about them. Many different ones with digits are numbers in a form that is not understood."""
    cells = column.take(positions[:10_000]).cast(pa.string()).combine_chunks()
    where = f"{rows_named(table.lines[positions])}; the first is {cells[0].as_py()[:40]!r}"
    numeric = len(cells.filter(matches(cells, r"\d")).unique())
    many = numeric > 5 and len(positions) > MOST_UNREADABLE * len(column)
    if strict and (many or len(positions) == len(column) - column.null_count):
        raise InputError(f"{len(positions):,} cells of {name!r} are not plain numbers ({where}). Write them all alike.")
    return f"Cells of {name!r} that are not finite numbers are taken as missing ({where})."
