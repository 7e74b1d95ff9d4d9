"""Cutting a timeline into training, validation and test periods, and finding the windows in each."""

import math
from dataclasses import dataclass

import numpy as np

from forecaster.data.arrays import thin, varies
from forecaster.data.options import SplitOptions, WindowOptions
from forecaster.data.seasons import find_seasons
from forecaster.data.timeline import Timeline
from forecaster.errors import InputError
from forecaster.record import Record

TRAIN, VAL, TEST, UNUSED = 0, 1, 2, 3
PART_NAMES = ("training", "validation", "test")
LONGEST_AUTO = 336
# A part is nearly empty below this much of its share of the observed rows. The test part's limit is the
# lowest, because an outage in the test period should not move the cuts.
NEARLY_EMPTY = np.array([1 / 3, 1 / 3, 1 / 20])


class Window(Record):
    shortest: int
    longest: int
    reach: int  # the history that every origin has
    horizon: int
    stride: int = 1
    seasons: tuple[int, ...] = ()
    season: int = 1


@dataclass(frozen=True)
class Plan:
    part: np.ndarray  # int8 [rows]
    window: Window


def plan(timeline: Timeline, window: WindowOptions, split: SplitOptions) -> Plan:
    part = np.empty(len(timeline), np.int8)
    for rows in _overlapping(timeline):
        ticks = timeline.ticks[rows]
        part[rows] = np.searchsorted(
            _cuts(ticks, timeline.observed[rows], _blank_tail(timeline, rows), split), ticks, side="right"
        )
    # A series with no past in the training period, or a flat one, has no scale to be trained or scored in.
    history = np.bincount(timeline.series[(part == TRAIN) & timeline.observed], minlength=timeline.series_count)
    moving = np.array([varies(timeline.targets[span][part[span] == TRAIN]).any() for span in timeline.spans])
    history *= moving | ~moving.any()
    part[history[timeline.series] < min(8, history.max())] = UNUSED

    seasons = find_seasons(timeline, part == TRAIN) if window.season == "auto" else (window.season,)
    season = seasons[0] if seasons else 1
    shortest, longest = window.bounds or _auto_lookback(timeline, part == TRAIN, window, seasons)
    settled = Window(
        shortest=shortest,
        longest=longest,
        reach=window.reach or longest,
        horizon=window.horizon,
        stride=window.stride,
        seasons=seasons,
        season=season,
    )
    result = Plan(part, settled)
    _check(timeline, result, split)
    return result


def origins(timeline: Timeline, rows: np.ndarray, window: Window) -> np.ndarray:
    """The last input row of every window whose targets all lie in `rows`."""
    reach, horizon = window.reach, window.horizon
    count = len(timeline) - reach - horizon + 1
    if count <= 0:
        return np.empty(0, np.int64)
    # The edges of every window: its first input, its first target, and the row after its last target.
    start, middle, end = slice(0, count), slice(reach, reach + count), slice(reach + horizon, None)
    inside, seen = (np.concatenate([[0], np.cumsum(mask)]) for mask in (rows, timeline.observed))
    usable = timeline.segments[start] == timeline.segments[reach + horizon - 1 :]
    usable &= inside[end] - inside[middle] == horizon
    usable &= (seen[end] > seen[middle]) & (seen[middle] > seen[start])
    found = np.flatnonzero(usable) + (reach - 1)
    if window.stride == 1:
        return found
    # Counted in time from each series' first row in `rows`, so that a gap does not shift later origins.
    chosen = np.flatnonzero(rows)
    first = chosen[np.searchsorted(timeline.series[chosen], timeline.series[found])]
    return found[(timeline.ticks[found + 1] - timeline.ticks[first]) % window.stride == 0]


def learning_origins(timeline: Timeline, rows: np.ndarray, window: Window) -> np.ndarray:
    """Origins to train or validate on. A stride thins them unevenly, so that they meet every hour of the day."""
    every = origins(timeline, rows, window.model_copy(update={"stride": 1}))
    return thin(every, -(-len(every) // window.stride))


def periods(timeline: Timeline, part: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The test part as `count` successive periods of equal length, each as (its past, the period)."""
    period = np.where(part == UNUSED, count, -1)
    for rows in _overlapping(timeline):
        test = rows[part[rows] == TEST]
        if len(test):
            elapsed = timeline.ticks[test] - timeline.ticks[test].min()
            period[test] = elapsed * count // (elapsed.max() + 1)
    return [(period < index, period == index) for index in range(count)]


def _overlapping(timeline: Timeline) -> list[np.ndarray]:
    """The rows of each set of series that are linked by overlapping in time, and so share their cuts."""
    spans = [span for span in timeline.spans if span.stop > span.start]
    groups: list[list[np.ndarray]] = []
    end = -math.inf
    for span in sorted(spans, key=lambda span: timeline.ticks[span.start]):
        if timeline.ticks[span.start] > end or timeline.layout.step.unit == "row":
            groups.append([])
        groups[-1].append(np.arange(span.start, span.stop))
        end = max(end, timeline.ticks[span.stop - 1])
    return [np.concatenate(group) for group in groups]


def _blank_tail(timeline: Timeline, rows: np.ndarray) -> int:
    """The steps for which the file goes on after the last target, unless they are there for known-ahead values."""
    ahead = timeline.ahead
    if timeline.layout.roles.known or len(ahead.ticks) == 0:
        return 0
    last = timeline.ticks[rows].max()
    return int(ahead.ticks[np.isin(ahead.series, timeline.series[rows])].max(initial=last) - last)


def _cuts(ticks: np.ndarray, observed: np.ndarray, tail: int, split: SplitOptions) -> np.ndarray:
    """The first tick after each of the three parts."""
    first, length = ticks.min(), np.ptp(ticks) + 1
    ends = np.cumsum(split.sizes)
    if split.counts_rows:
        return first + ends.astype(np.int64)
    if tail <= split.test * length / 3:  # a few blanks at the end belong to the test period, and so move no cut
        length += tail
    cuts = first + np.append(np.floor(ends[:2] * length + 1e-6).astype(np.int64), length)
    seen = np.sort(ticks[observed], kind="stable")
    held = np.diff(np.searchsorted(seen, cuts), prepend=0)
    if (held < NEARLY_EMPTY * split.sizes * len(seen)).any():
        cuts[:2] = seen[(ends[:2] * len(seen)).astype(np.int64)]
    return cuts


def _auto_lookback(
    timeline: Timeline, train: np.ndarray, window: WindowOptions, seasons: tuple[int, ...]
) -> tuple[int, int]:
    """From about two short seasons to about one long one, leaving a short series most of its windows."""
    short, long = (seasons[0], seasons[-1]) if seasons else (1, 1)
    shortest = min(max(24, 2 * short, window.horizon), 96)
    longest = min(max(2 * shortest, 2 * short, 2 * window.horizon, long, 96), LONGEST_AUTO)
    if window.lookback == "seasons" and seasons:
        shortest, longest = 2 * short, 3 * short
    lengths = np.bincount(timeline.segments[train], minlength=1)
    typical = np.quantile(lengths[timeline.segments[train]], 0.25) if train.any() else 0
    longest = min(longest, max(int(typical - window.horizon) // 4, 4), window.reach or longest)
    return min(shortest, max(longest * 2 // 3, min(longest, 4))), longest


def _check(timeline: Timeline, made: Plan, split: SplitOptions) -> None:
    window = made.window
    rows = max(int(timeline.ticks[span.stop - 1] - timeline.ticks[span.start]) + 1 for span in timeline.spans)
    has = f"the longest series has {rows:,}" if timeline.series_count > 1 else f"the data has {rows:,}"
    if split.counts_rows and rows < sum(split.sizes):
        raise InputError(f"This split needs {int(sum(split.sizes)):,} rows and {has}. Use split=70_15_15.")
    least = (window.reach + window.horizon, window.horizon, window.horizon)
    sizes = f"a lookback of {window.reach} and a horizon of {window.horizon}"
    fix = "lower window.lookback or window.horizon"
    for index, name in enumerate(PART_NAMES):
        if len(origins(timeline, made.part == index, window)):
            continue
        if split.counts_rows and split.sizes[index] < least[index]:
            raise InputError(f"The {name} part needs {least[index]:,} rows for {sizes}. Enlarge it, or {fix}.")
        needed = max(math.ceil(count / share) for count, share in zip(least, split.sizes, strict=True))
        if not split.counts_rows and rows < needed:
            fitting = int(rows * min(split.val, split.test))
            if 0 < fitting < window.horizon:
                fix = f"set window.horizon={max(1, fitting // 2)} or less"
            raise InputError(f"Too few rows: {sizes} need at least {needed:,} rows, and {has}. Add data, or {fix}.")
        raise InputError(
            f"Gaps, blanks or window.stride leave the {name} period with no window for {sizes}. "
            f"Change the split, raise dataset.max_gap, or {fix}."
        )
    for index, name in enumerate(timeline.target_names):
        if np.isnan(timeline.targets[made.part == TRAIN, index]).all():
            raise InputError(
                f"The target {name!r} has no value in the training period. Leave it out of dataset.target."
            )
