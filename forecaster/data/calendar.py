"""Calendar features: where a step lies in its day, week and year, in local time."""

import numpy as np

from forecaster.data.step import DAY, HOUR, MINUTE, WEEK, YEAR, weekdays_of
from forecaster.data.timeline import Timeline

CYCLES = {"hour": HOUR, "day": DAY, "half day": DAY // 2, "week": WEEK, "year": YEAR}
WEEKEND = {"Saturday": 5, "Sunday": 6}


def choose_calendar(timeline: Timeline, rows: np.ndarray) -> list[str]:
    """The features whose cycle the step can resolve and the fitted rows cover about twice."""
    step = timeline.layout.step
    if not step.dated:
        return []
    covered = max(int(rows[span].sum()) for span in timeline.spans) * step.duration
    names = []
    for cycle, length in CYCLES.items():
        if 2.5 * step.duration < length < covered / 1.9 and (cycle != "hour" or step.duration <= 5 * MINUTE):
            names += [f"{cycle} sin", f"{cycle} cos"]
    if "week sin" in names:
        names += [name for name, day in WEEKEND.items() if step.weekdays[day] == "1"]
    return names


def calendar_feature(name: str, local_stamps: np.ndarray) -> np.ndarray:
    if name in WEEKEND:
        return (weekdays_of(local_stamps) == WEEKEND[name]).astype(np.float64)
    cycle, wave = name.rsplit(" ", 1)
    angle = local_stamps % CYCLES[cycle] * (2 * np.pi / CYCLES[cycle])
    return np.sin(angle) if wave == "sin" else np.cos(angle)
