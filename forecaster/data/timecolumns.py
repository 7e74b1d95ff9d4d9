"""Finding the column or columns that hold the time, and reading them as one stamp for each row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forecaster.data.dates import NO_TIME, Stamps, add, holds_clocks, holds_dates, read_clocks, read_dates
from forecaster.data.names import key, listed
from forecaster.data.numeric_times import PARTS, from_number, from_parts, part_of, part_values, to_durations
from forecaster.data.step import DAY
from forecaster.data.table import Table
from forecaster.data.values import holds_numbers, is_text, read_numbers, sample
from forecaster.errors import InputError

DATE_NAME = re.compile(r"date|time|stamp|epoch|unix|datum|zeit|fecha|日期|时间|^(ds|dt|ts|day|month|period|yyyy.*)$")
COUNT_NAME = re.compile(r"(t|ds|time|times?(step|stamp|idx|index)|step|date|elapsed(time)?)(\W.*|m?s|sec)?")


def find_time(table: Table, candidates: list[str], series: np.ndarray) -> list[str]:
    """The columns that give the time, or none where the rows are only in order."""
    columns = {name: table.columns[name] for name in candidates}
    parts = {part: name for name in reversed(candidates) if (part := part_of(name)) and _counts(columns[name], part)}
    of_day = [parts[part] for part in ("hour", "minute", "second") if part in parts]
    clocks = [name for name in candidates if is_text(columns[name]) and holds_clocks(columns[name])]

    dates = [name for name in candidates if is_date_column(name, columns[name])]
    if dates:
        name = max(dates, key=lambda name: pc.count_distinct(columns[name][:100_000]).as_py())
        clocks = [other for other in clocks if other not in dates]
        if _repeats(columns[name], series) and _whole_days(table, name):
            return [name, *(clocks[:1] or of_day or _period(parts))]
        return [name]
    if "year" in parts:
        for days in (["month", "day"], ["dayofyear"]):
            if all(part in parts for part in days):
                return [parts[part] for part in ["year", *days]] + (clocks[:1] or of_day or _period(parts))
        return [parts["year"], *[parts[part] for part in ("month", "week", "quarter") if part in parts][:1]]
    for name in candidates:
        if holds_numbers(columns[name]) and _is_count(name, columns[name], series):
            return [name]
    for name in candidates:
        cells = sample(columns[name], 100)
        if (
            re.search("^date|date$|timestamp|^time$|日期|^时间$", key(name))
            and name not in clocks
            and len(pc.unique(cells)) > 3
            and is_text(cells)
            and not holds_numbers(columns[name])
        ):
            raise _unreadable(name, cells[0].as_py())
    if clocks and not _ticks_evenly(columns[clocks[0]], series):
        raise InputError(
            f"{clocks[0]!r} has times of day with gaps, and no column has their dates. "
            "Add a date, or take the rows as evenly spaced with dataset.time=none."
        )
    return []


def is_date_column(name: str, column: pa.ChunkedArray) -> bool:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    if is_text(column) and holds_dates(column):
        return True
    cells = pa.chunked_array([sample(column, 200)])
    if len(cells) == 0 or not holds_numbers(cells):
        return False
    return from_number(read_numbers(cells).values, bool(DATE_NAME.search(key(name)))) is not None


def read_time(table: Table, names: list[str], order: str, usual: str | None) -> Stamps:
    """`order` and `usual` are as in `read_dates`."""
    first = table.columns[names[0]]
    parts = {part_of(name): name for name in names}
    if "year" in parts and not is_date_column(parts["year"], table.columns[parts["year"]]):
        dated = [part for part in parts if part in PARTS[:6]]
        stamps = Stamps(from_parts({part: part_values(table.columns[parts[part]]) for part in dated if part}))
        rest = [name for name in names if part_of(name) not in dated]
    elif len(names) > 1 and not is_date_column(names[0], first):
        date = next((name for name in names if is_date_column(name, table.columns[name])), None)
        if date is None:
            raise InputError(f"dataset.time: none of {listed(map(repr, names), 6)} holds a date or is named year.")
        return read_time(table, [date, *(name for name in names if name != date)], order, usual)
    else:
        stamps, rest = _read_column(names[0], first, order, usual), names[1:]
    for position, name in enumerate(rest):
        column = table.columns[name]
        if is_text(column) and holds_clocks(column):
            # In a column of its own, 08:00-09:00 is an interval and not an offset.
            clock, offsets = read_clocks(pc.replace_substring_regex(column, r"^(\s*\d+:\d\d)\s*[-–~].*", r"\1"))
            stamps = replace(stamps, wall=add(stamps.wall, clock), offsets=offsets)
        else:
            durations = to_durations(name, read_numbers(column).values, position)
            stamps = replace(stamps, wall=add(stamps.wall, durations))
    return stamps


def _read_column(name: str, column: pa.ChunkedArray, order: str, usual: str | None) -> Stamps:
    if pa.types.is_temporal(column.type):
        times = pd.DatetimeIndex(column.to_pandas()).as_unit("us")
        wall = times.tz_localize(None).to_numpy().view(np.int64)
        if times.tz is None:
            return Stamps(wall)
        return Stamps(wall, wall - times.tz_convert(None).to_numpy().view(np.int64), zone=column.type.tz)
    if is_text(column) and holds_dates(column):
        return read_dates(column, name, order, usual)
    if not holds_numbers(column):
        raise _unreadable(name, sample(column, 100)[0].as_py())
    values = read_numbers(column).values
    return from_number(values, not re.fullmatch(r"t|step|index|id", key(name))) or _as_count(values)


def _as_count(values: np.ndarray) -> Stamps:
    """Whole numbers as they are, and others, such as elapsed seconds, as a count of their usual step."""
    if (values[~np.isnan(values)] % 1).any():
        steps = np.diff(np.unique(values[~np.isnan(values)]))
        if len(steps):
            usual = steps[np.abs(steps / np.median(steps) - 1) < 0.4]
            values = np.round((values - np.nanmin(values)) / (usual.mean() if len(usual) else steps.min()))
    return Stamps(np.where(np.abs(values) < 2**62, values, NO_TIME).astype(np.int64), dated=False)


def _counts(column: pa.ChunkedArray, part: str) -> bool:
    values = part_values(pa.chunked_array([sample(column, 200)]))
    low, high = (1000, 2500) if part == "year" else (0, 2400)
    return len(values) > 0 and bool(((values >= low) & (values <= high) & (values % 1 == 0)).mean() > 0.9)


def _period(parts: dict[str, str]) -> list[str]:
    return [parts["period"]] if "period" in parts else []


def _repeats(column: pa.ChunkedArray, series: np.ndarray) -> bool:
    """Whether the column alone is too coarse to tell most of a series' rows apart."""
    head = pd.DataFrame({"cell": column[:100_000].to_pandas(), "series": series[:100_000]})
    return bool(head.duplicated().mean() > 0.2)


def _whole_days(table: Table, name: str) -> bool:
    wall = _read_column(name, pa.chunked_array([sample(table.columns[name], 200)]), "auto", "dmy").wall
    return bool((wall[wall != NO_TIME] % DAY == 0).all())


def _is_count(name: str, column: pa.ChunkedArray, series: np.ndarray) -> bool:
    """Whether a column of plain numbers is named for time and advances evenly, as 1, 2, 3 or 0.1, 0.2 do."""
    if not COUNT_NAME.fullmatch(key(name)) and (not part_of(name) or _repeats(column, series)):
        return False
    values = read_numbers(column[:100_000]).values
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    return len(steps) > 1 and bool((np.abs(steps / np.median(steps) - 1) < 0.2).mean() > 0.7)


def _ticks_evenly(column: pa.ChunkedArray, series: np.ndarray) -> bool:
    order = np.argsort(series, kind="stable")
    clock, _ = read_clocks(column)
    return len(np.unique(np.diff(clock[order])[np.diff(series[order]) == 0] % DAY)) <= 1


def _unreadable(name: str, example: str) -> InputError:
    return InputError(
        f"The times in {name!r}, such as {example!r}, cannot be read. Write them like 2024-01-31 18:00, name another "
        "column with dataset.time, or take the rows as evenly spaced with dataset.time=none."
    )
