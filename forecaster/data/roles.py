"""Deciding what each column is for."""

import re

import numpy as np
import pyarrow as pa

from forecaster.data.dates import holds_clocks, holds_dates
from forecaster.data.features import is_counter
from forecaster.data.layout import Roles
from forecaster.data.names import find, key, listed, override, resolve, suggestion
from forecaster.data.numeric_times import part_of
from forecaster.data.options import DatasetOptions
from forecaster.data.reading import Series, read_series
from forecaster.data.rows import Rows
from forecaster.data.table import Table
from forecaster.data.timecolumns import find_time, is_date_column
from forecaster.data.values import holds_numbers, is_text, read_labels, sample
from forecaster.errors import InputError

SERIES_NAME = re.compile(r"(unique|item|ts)id|series(id|name)?")
ENTITY_NAME = re.compile(
    r"id|(station|site|store|sensor|turbine|unit|engine|device|meter|city|ticker)(id|name|number)?"
)


def assign_roles(
    table: Table, options: DatasetOptions, series: list[str], codes: np.ndarray, future: Table | None
) -> Roles:
    """The roles that names and cell types decide. Targets that are not named stay among the inputs for now."""
    names = list(table.columns)
    every = options.target == "all" and "all" not in names
    named = {
        "series": series,
        "time": resolve(options.time, names, "dataset.time"),
        "target": [] if every else resolve(options.target, names, "dataset.target"),
        "future": resolve(options.future, names, "dataset.future"),
    }
    owner: dict[str, str] = {}
    for option, columns in named.items():
        for name in columns:
            if owner.setdefault(name, option) != option:
                raise InputError(f"{name!r} is in both dataset.{owner[name]} and dataset.{option}. Choose one.")
    features = resolve(options.features, names, "dataset.features")
    time = named["time"]
    if options.time is None:
        time = find_time(table, [name for name in names if name not in owner], codes)
    if options.series is None:
        _refuse_stacked_series(table, [name for name in names if name not in owner and name not in time], bool(time))
    for name in named["target"]:
        if not holds_numbers(table.columns[name]):
            example = sample(table.columns[name])[0].as_py()
            raise InputError(f"The target {name!r} holds text such as {str(example)!r}. Choose a column of numbers.")

    past, ignored = [], {}
    for name in names:
        if name in owner or name in time:
            continue
        if _tells_time(name, table.columns[name]):
            ignored[name] = "another time column"
        elif options.features is None or name in features or not named["target"]:
            past.append(name)
        else:
            ignored[name] = "not in dataset.features"
    known = named["future"]
    if future is not None and options.future is None:
        supplied = [name for name, column in future.columns.items() if column.null_count < len(column)]
        known = [name for name in past if find(name, supplied)]
    categories = [name for name in dict.fromkeys(past + known) if not holds_numbers(table.columns[name])]
    return Roles(
        time=time,
        series=series,
        targets=named["target"],
        past=[name for name in past if name not in known],
        known=known,
        categories=categories,
        ignored=ignored,
    )


def settle_roles(roles: Roles, rows: Rows, options: DatasetOptions) -> Roles:
    """The roles that depend on the values, above all the targets if they were not named."""
    targets = roles.targets or _infer_targets(roles.past, rows, options)
    for name in targets:
        if reason := _uninformative(rows.values[name], rows.series, counters=False):
            raise InputError(f"The target {name!r} is {reason}, so there is nothing to forecast.")
    past = [name for name in roles.past if name not in targets]
    ignored = dict(roles.ignored)
    if options.features is not None:
        features = resolve(options.features, [*rows.values, *roles.time, *roles.series, *ignored], "dataset.features")
        ignored |= {name: "not in dataset.features" for name in past if name not in features}
        past = [name for name in past if name in features]
    dispensable = [name for name in past if _uninformative(rows.values[name], rows.series, options.features is None)]
    # Sorted by name, so that the order of a file's columns does not change a result.
    inputs = {"past": sorted(past, key=key), "known": sorted(roles.known, key=key)}
    return roles.model_copy(update={"targets": targets, "ignored": ignored, "dispensable": dispensable, **inputs})


def match_roles(table: Table, roles: Roles) -> tuple[Roles, Series]:
    """Find the training file's columns in another table, where the time may have moved to other columns."""
    values = roles.targets + roles.inputs
    needed = [name for name in roles.series + values if name not in roles.dispensable]
    _match_columns(table, needed, roles.time + roles.dispensable)
    series = read_series(table, roles.series)
    if all(name in table.columns for name in roles.time):
        return roles, series
    time = find_time(table, [name for name in table.columns if name not in roles.series + values], series.codes)
    if not time:
        _match_columns(table, roles.time, [])
    return roles.model_copy(update={"time": time}), series


def _match_columns(table: Table, needed: list[str], optional: list[str]) -> None:
    """Give the table's columns the training file's spelling of their names."""
    names = list(table.columns)
    found = {name: find(name, names) for name in needed + optional}
    if missing := [name for name in needed if found[name] is None]:
        others = [name for name in names if name not in found.values()]
        raise InputError(
            f"{table.name} lacks {listed(map(repr, missing), 8)}, which the model was trained with. "
            + (suggestion(missing[0], others) if others else "Add the missing columns.")
        )
    renamed = {column: name for name, column in found.items() if column}
    table.columns = {renamed.get(name, name): column for name, column in table.columns.items()}


def _refuse_stacked_series(table: Table, names: list[str], timed: bool) -> None:
    """Series that follow one another repeat no time, so nothing else would keep them from being joined."""
    for name in names:
        if SERIES_NAME.fullmatch(key(name)) or (not timed and ENTITY_NAME.fullmatch(key(name))):
            codes, labels = read_labels(table.columns[name], str)
            if 1 < len(labels) == 1 + np.count_nonzero(np.diff(codes)) <= len(codes) // 10:
                raise InputError(
                    f"{name!r} seems to name {len(labels):,} series. Add {override('dataset.series', [name])}, "
                    "or dataset.series=none if the rows are one series."
                )


def _tells_time(name: str, column: pa.ChunkedArray) -> bool:
    if holds_numbers(column):
        return bool(key(name).endswith(("date", "timestamp"))) and is_date_column(name, column)
    return not is_text(column) or holds_dates(column) or holds_clocks(column)


def _infer_targets(candidates: list[str], rows: Rows, options: DatasetOptions) -> list[str]:
    numeric = [name for name in candidates if name not in rows.labels]
    # Judged on the earlier half of the time, so that test rows cannot change what is forecast.
    early = rows.stamps <= np.quantile(rows.stamps, 0.5, method="lower")
    series = rows.series[early]
    varying = [name for name in numeric if not _uninformative(rows.values[name][early], series, counters=False)]
    measured = [name for name in varying if not part_of(name) and not _numbers_rows(rows.values[name][early], series)]
    found = measured or varying or numeric
    if not found:
        raise InputError(
            "No column holds numbers, so there is nothing to forecast. Check the separator and the header."
        )
    if len(found) > 1 and options.target != "all":
        raise InputError(
            f"Name the column to forecast, as in {override('dataset.target', found[-1:])}, or use dataset.target=all. "
            f"The numeric columns are {listed(map(repr, found), 30)}."
        )
    return found


def _uninformative(values: np.ndarray, series: np.ndarray, counters: bool) -> str | None:
    seen = ~np.isnan(values)
    if not seen.any():
        return "empty"
    if np.nanmin(values) == np.nanmax(values):
        return "constant"
    return "a counter" if counters and is_counter(values[seen], series[seen]) else None


def _numbers_rows(values: np.ndarray, series: np.ndarray) -> bool:
    return not (values % 1).any() and is_counter(values, series)
