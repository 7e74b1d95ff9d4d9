"""The steps after the end of the data, ready to be forecast."""

from dataclasses import dataclass, replace

import numpy as np

from forecaster.data.arrays import following
from forecaster.data.names import listed
from forecaster.data.split import Window
from forecaster.data.timeline import Timeline
from forecaster.errors import InputError


@dataclass(frozen=True)
class Outlook:
    timeline: Timeline  # with `horizon` more rows after each series
    origins: np.ndarray  # the last row with data of each series that has enough history
    needs: str | None  # which known-ahead values are missing, and how to supply them
    skipped: str | None  # which series have too little history


def outlook(timeline: Timeline, window: Window) -> Outlook:
    ends = np.array([span.stop - 1 for span in timeline.spans if span.stop > span.start])
    history = np.bincount(timeline.segments)[timeline.segments[ends]]
    ready = history >= window.longest
    if not ready.any():
        since = " after the last long gap" if timeline.segments[-1] >= len(ends) else ""
        raise InputError(
            f"Too little history: a forecast needs the last {window.longest:,} steps of {timeline.layout.step}, "
            f"and the data has {history.max():,}{since}. Supply more rows."
        )
    skipped = None
    if timeline.series_names and not ready.all():
        short = listed(repr(timeline.series_names[series]) for series in timeline.series[ends[~ready]])
        skipped = (
            f"No forecast for series {short}: fewer than {window.longest:,} steps of history (see window.lookback)."
        )
    extended = _extend(timeline, ends, window.horizon)
    origins = (ends + window.horizon * np.arange(len(ends)))[ready]
    return Outlook(extended, origins, _needs(extended, following(origins, window.horizon).ravel()), skipped)


def _extend(timeline: Timeline, ends: np.ndarray, horizon: int) -> Timeline:
    last = np.repeat(ends, horizon)  # for each new row, the last row of its series
    series = timeline.series[last]
    ticks = following(timeline.ticks[ends], horizon).ravel()

    def added(old: np.ndarray, new: np.ndarray | float) -> np.ndarray:
        return np.insert(old, last + 1, new, axis=0)

    ahead = timeline.ahead
    supplied = {step: row for row, step in enumerate(zip(ahead.series.tolist(), ahead.ticks.tolist(), strict=True))}
    rows = [supplied.get(step, -1) for step in zip(series.tolist(), ticks.tolist(), strict=True)]
    known = {name: np.append(values, np.nan)[rows] for name, values in ahead.values.items()}
    return replace(
        timeline,
        series=added(timeline.series, series),
        ticks=added(timeline.ticks, ticks),
        stamps=added(timeline.stamps, timeline.layout.step.stamps(ticks)),
        offsets=None if timeline.offsets is None else added(timeline.offsets, timeline.offsets[last]),
        present=added(timeline.present, False),
        targets=added(timeline.targets, np.nan),
        inputs={name: added(values, known.get(name, np.nan)) for name, values in timeline.inputs.items()},
    )


def _needs(timeline: Timeline, rows: np.ndarray) -> str | None:
    lacking = {}
    for name in timeline.layout.roles.known:
        column, labels = timeline.inputs[name], timeline.labels.get(name, [])
        blank = np.isnan(column[rows])
        # An empty cell is a category only where the history uses it as one, as in a column of holiday names.
        if "" in labels and labels.index("") not in column[timeline.present]:
            blank |= column[rows] == labels.index("")
        if blank.any():
            lacking[name] = rows[blank]
    if not lacking:
        return None
    missing = np.unique(np.concatenate(list(lacking.values())))
    series = np.unique(timeline.series[missing])
    first = missing[timeline.series[missing] == series[0]]
    where = f" in series {listed(repr(timeline.series_names[i]) for i in series)}" if timeline.series_names else ""
    return (
        f"The forecast needs {listed(map(repr, lacking), 8)} from {timeline.times[first[0]]} to "
        f"{timeline.times[first[-1]]}{where}. Add those rows to the file with the target left blank, "
        "or give them in a second file (dataset.future_path)."
    )
