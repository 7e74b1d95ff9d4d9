"""Choosing the features that each column gives, from the fitted rows alone."""

import re
from typing import Literal

import numpy as np

from forecaster.data.calendar import choose_calendar
from forecaster.data.names import resolve
from forecaster.data.options import DatasetOptions
from forecaster.data.timeline import Timeline
from forecaster.record import Record

Group = Literal["targets", "past", "known", "calendar"]

MAX_LEVELS = 8
RARE = 0.01  # categories with a smaller share of the rows are pooled
ANGLE_NAME = re.compile(
    r"dir|azimuth|bearing|heading|angle|yaw|richtung|风向|方向|(^|[^a-z])wd|deg(?!.?[cf])|°(?!.?[cf])"
)


class Feature(Record):
    name: str
    source: str
    group: Group
    kind: Literal["value", "sin", "cos", "level", "blank", "calendar"]
    level: str | None = None


def choose_features(
    timeline: Timeline, rows: np.ndarray, options: DatasetOptions
) -> tuple[list[Feature], dict[str, str]]:
    """The features in the order of a model's row, and the columns that give none, each with the reason."""
    roles = timeline.layout.roles
    angles = None if options.angles is None else resolve(options.angles, roles.inputs, "dataset.angles")
    features = [Feature(name=name, source=name, group="targets", kind="value") for name in roles.targets]
    unused = {}
    groups: dict[Group, list[str]] = {"past": roles.past, "known": roles.known}
    for group, names in groups.items():
        used = list(roles.targets) if group == "past" else []
        for name in names:
            column = timeline.inputs[name]
            seen = rows & ~np.isnan(column)
            values = column[seen]
            if len(values) == 0 or values.min() == values.max():
                unused[name] = "constant" if len(values) else "empty"
            elif name in roles.categories:
                levels = _common_levels(values, timeline.labels[name])
                features += [
                    Feature(name=f"{name}={level}", source=name, group=group, kind="level", level=level)
                    for level in levels
                ]
                if not levels:
                    unused[name] = "free text"
            elif group == "past" and options.features is None and is_counter(values, timeline.series[seen]):
                unused[name] = "row counter"
            elif is_angle(name, values) if angles is None else name in angles:
                features.append(Feature(name=f"{name} sin", source=name, group=group, kind="sin"))
                features.append(Feature(name=f"{name} cos", source=name, group=group, kind="cos"))
            else:
                features.append(Feature(name=name, source=name, group=group, kind="value"))
            if name not in unused:
                used.append(name)
        features += _flags(timeline, rows, used, group)
    calendar = choose_calendar(timeline, rows) if options.calendar else []
    features += [Feature(name=name, source="calendar", group="calendar", kind="calendar") for name in calendar]
    return features, unused


def is_counter(values: np.ndarray, series: np.ndarray) -> bool:
    """Whether the values only ever move one way, and mostly by the same amount."""
    changes = np.diff(values)[np.diff(series) == 0]
    if len(changes) < 2 or not (changes.min() > 0 or changes.max() < 0):
        return False
    return bool(np.isclose(changes, np.median(changes), rtol=1e-6, atol=0).mean() > 0.6)


def is_angle(name: str, values: np.ndarray) -> bool:
    """Whether the values are degrees round a circle: they cover most of it, and are named so or wrap round."""
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    if low < -180.5 or high > 360.5 or not 270 <= high - low <= 361:
        return False
    if ANGLE_NAME.search(name.lower()):
        return True
    jumps = np.abs(np.diff(values))
    return bool(high - low > 345 and (jumps > 315).sum() > 5 + 2 * (np.abs(jumps - 180) < 22.5).sum())


def _common_levels(codes: np.ndarray, labels: list[str]) -> list[str]:
    counts = np.bincount(codes.astype(np.int64))
    common = sorted(np.flatnonzero(counts >= max(2, RARE * len(codes))), key=lambda code: (-counts[code], labels[code]))
    if len(common) == np.count_nonzero(counts) == 2:
        common = common[1:]  # one says as much as both
    return [labels[code] for code in common[:MAX_LEVELS]]


def _flags(timeline: Timeline, rows: np.ndarray, names: list[str], group: Group) -> list[Feature]:
    """One flag for each pattern of blanks: columns that are blank in the same rows share it."""
    patterns: dict[bytes, str] = {}
    for name in names:
        blank = np.isnan(timeline.column(name))[rows]
        if blank.any():
            patterns.setdefault(np.packbits(blank).tobytes(), name)
    return [Feature(name=f"{name} is blank", source=name, group=group, kind="blank") for name in patterns.values()]
