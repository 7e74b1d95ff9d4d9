"""Calendar features: where a step lies in its day, week and year, in local time."""

import numpy as np
import pandas as pd

from forecaster.data.step import DAY, HOUR, MINUTE, WEEK, YEAR, weekdays_of
from forecaster.data.timeline import Timeline

CYCLES = {"hour": HOUR, "day": DAY, "half day": DAY // 2, "week": WEEK, "year": YEAR}
WEEKEND = {"Saturday": 5, "Sunday": 6}

FEWEST_WEEKS, MOST_WEEKS = 8, 500  # with fewer, a weekly pattern cannot be ruled out
MOST_EXAMINED = 32  # series, and targets
CHANCE = 2.0  # standard errors


def choose_calendar(timeline: Timeline, rows: np.ndarray) -> list[str]:
    """The features whose cycle the step can resolve and the fitted rows cover about twice.

    The week is left out where the targets do not follow it. A network would use it to tell the training days apart,
    and learn them by heart.
    """
    step = timeline.layout.step
    if not step.dated:
        return []
    covered = max(int(rows[span].sum()) for span in timeline.spans) * step.duration
    cycles = [
        cycle
        for cycle, length in CYCLES.items()
        if 2.5 * step.duration < length < covered / 1.9
        and (cycle != "hour" or step.duration <= 5 * MINUTE)
        and (cycle != "week" or _may_be_weekly(timeline, rows))
    ]
    names = [f"{cycle} {wave}" for cycle in cycles for wave in ("sin", "cos")]
    if "week" in cycles:
        names += [name for name, day in WEEKEND.items() if step.weekdays[day] == "1"]
    return names


def calendar_feature(name: str, local_stamps: np.ndarray) -> np.ndarray:
    if name in WEEKEND:
        return (weekdays_of(local_stamps) == WEEKEND[name]).astype(np.float64)
    cycle, wave = name.rsplit(" ", 1)
    angle = local_stamps % CYCLES[cycle] * (2 * np.pi / CYCLES[cycle])
    return np.sin(angle) if wave == "sin" else np.cos(angle)


def _may_be_weekly(timeline: Timeline, rows: np.ndarray) -> bool:
    """Whether different weeks agree, by more than chance, on the days on which the targets rise and fall."""
    rows = rows & (timeline.series % -(-timeline.series_count // MOST_EXAMINED) == 0)
    day, quarter = np.divmod(timeline.local_stamps()[rows] // (DAY // 4), 4)
    targets = pd.DataFrame(timeline.targets[rows, :: -(-len(timeline.target_names) // MOST_EXAMINED)])
    targets.index = pd.MultiIndex.from_arrays(
        [timeline.series[rows], quarter, day // 7, day % 7], names=["series", "quarter", "week", "day"]
    )
    changes = targets.groupby(targets.index.names).mean().groupby(["series", "quarter"]).diff()
    # Against the week's own median, a trend counts for nothing. As signs, outliers and units do not count either.
    signs = np.sign(changes - changes.groupby(["series", "quarter", "week"]).transform("median"))
    weeks = signs.unstack(["series", "quarter", "day"]).dropna(how="all").fillna(0).to_numpy()[-MOST_WEEKS:]
    agreement = np.triu(weeks @ weeks.T, 1)
    return len(weeks) < FEWEST_WEEKS or bool(agreement.sum() > CHANCE * np.linalg.norm(agreement))
