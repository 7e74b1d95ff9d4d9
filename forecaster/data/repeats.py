"""Rows that share a series and a time."""

import numpy as np
import pandas as pd

from forecaster.data.features import is_angle
from forecaster.data.names import counted, listed, override
from forecaster.data.options import DatasetOptions
from forecaster.data.rows import Rows
from forecaster.errors import InputError

MOST_DISAGREEING = 0.02  # beyond this share of the times, keeping the first row would throw a real part away


def merge_repeats(rows: Rows, targets: list[str], options: DatasetOptions, time: list[str]) -> None:
    """Leave one row for each time. The rows must be sorted."""
    starts, lengths = rows.runs()
    if len(starts) == len(rows):
        return
    rule = "mean" if options.step and options.repeats == "auto" else options.repeats
    conflicts = disagreeing(rows, targets)
    if rule == "auto" and conflicts.sum() > max(6, MOST_DISAGREEING * len(starts)):
        raise _too_many(rows, targets, time, starts[conflicts])
    differing = disagreeing(rows, list(rows.values))
    if rule in ("mean", "sum"):
        rows.repairs.append(f"Combined {len(rows):,} rows into {len(starts):,} steps by the {rule} of the targets.")
    else:
        kept = "last" if rule == "last" else "first"
        if copies := int((lengths[~differing] - 1).sum()):
            rows.repairs.append(f"Dropped {counted(copies, 'row')} that repeated an earlier row exactly.")
        for what, found in (("an input", differing & ~conflicts), ("the target", conflicts)):
            if found.any():
                rows.repairs.append(
                    f"Kept the {kept} value at {counted(int(found.sum()), 'repeated time')} whose rows disagree on "
                    f"{what}, such as {listed(map(rows.describe, starts[found][:2]))}; see dataset.repeats"
                    + (", or dataset.timezone for clock changes." if what == "the target" and not rows.zone else ".")
                )
    merged = {}
    for name in list(rows.values):
        values = rows.values.pop(name)
        if rule not in ("mean", "sum") or name in rows.labels:
            merged[name] = _pick(values, starts, last=rule == "last")
        elif name not in targets and is_angle(name, values[~np.isnan(values)]):
            turns = _combine(np.exp(1j * np.radians(values)), starts, "sum")
            merged[name] = np.degrees(np.angle(turns)) % 360
        else:
            merged[name] = _combine(values, starts, rule if name in targets else "mean")
    rows.select(starts)
    rows.values = merged


def disagreeing(rows: Rows, names: list[str]) -> np.ndarray:
    """For each run of rows with one time, whether it holds different values in any of these columns."""
    starts, _ = rows.runs()
    found = np.zeros(len(starts), bool)
    for name in names:
        found |= np.fmax.reduceat(rows.values[name], starts) > np.fmin.reduceat(rows.values[name], starts)
    return found


def series_column(rows: Rows, targets: list[str]) -> str | None:
    """A column with few values that tells apart the rows of each time, as the name of a series would."""
    head = slice(0, 200_000)
    most = int(rows.runs()[1].max())
    keys = {"series": rows.series[head], "stamp": rows.stamps[head]}
    for name in sorted(set(rows.values) - set(targets), key=lambda name: (name not in rows.labels, name)):
        values = rows.values[name][head]
        few = len(pd.unique(values)) <= max(2 * most, len(values) // 50 if name in rows.labels else 0)
        if few and pd.DataFrame(keys | {"value": values}).duplicated().mean() < 0.01:
            return name
    return None


def _too_many(rows: Rows, targets: list[str], time: list[str], conflicts: np.ndarray) -> InputError:
    cause = f"{len(conflicts):,} times have several rows with different targets, such as {rows.describe(conflicts[0])}."
    combine = "combine them with dataset.repeats=mean (or sum, first, last)"
    if name := series_column(rows, targets):
        hour = "" if name in rows.labels else f" if it is a time of day, {override('dataset.time', [*time, name])};"
        return InputError(
            f"{cause} If {name!r} names a series, add {override('dataset.series', [name])};{hour} or {combine}."
        )
    return InputError(f"{cause} Name the columns that tell them apart in dataset.series or dataset.time, or {combine}.")


def _pick(values: np.ndarray, starts: np.ndarray, last: bool) -> np.ndarray:
    """The first or last value of each run that is not blank."""
    position = np.where(np.isnan(values), np.nan, np.arange(len(values)))
    chosen = (np.fmax if last else np.fmin).reduceat(position, starts)
    return values[np.where(np.isnan(chosen), starts, chosen).astype(np.int64)]


def _combine(values: np.ndarray, starts: np.ndarray, rule: str) -> np.ndarray:
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.int64)
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    return np.where(counts > 0, sums / (np.maximum(counts, 1) if rule == "mean" else 1), np.nan)
