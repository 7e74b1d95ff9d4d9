"""Finding the periods over which the targets repeat themselves."""

import numpy as np

from forecaster.data.step import DAY, HOUR, WEEK, YEAR, Step
from forecaster.data.timeline import Timeline

MAX_ROWS = 60_000  # of each stretch that is examined
MAX_STRETCHES = 12
MAX_TARGETS = 8
MAX_UNNAMED = 1_000  # the longest period looked for where the calendar suggests none


def find_seasons(timeline: Timeline, rows: np.ndarray) -> tuple[int, ...]:
    """The periods in steps, shortest first, judged from `rows` alone."""
    stretches = _stretches(timeline, rows)
    if not stretches:
        return ()
    distance = _distance_by_lag(stretches)
    noise = 1.5 / np.sqrt(max(np.isfinite(stretch).sum() for stretch in stretches))
    found: list[int] = []
    periods = _calendar_periods(timeline.layout.step)
    for period in periods:
        # A week is compared with other whole days, so that a daily cycle alone does not pass for a weekly one.
        inner = found[-1] if found and period >= 2 * found[-1] else 1
        aside = period // inner // 2 * inner
        # Weather drifts for days, so a long cycle without a short one needs clearer evidence.
        least = 0.01 if found or period == periods[0] else 0.08
        if period + aside < len(distance) and _dip(distance, period, aside) > least + noise:
            found.append(period)
    # A cycle of its own length can make a calendar period look like a shallow dip, so a far deeper one wins.
    other = _deepest_dip(distance, 0.1 + 2 * noise)
    if other and (not found or (distance[other] < 0.6 * distance[found].min() and other % found[0])):
        return (other,)
    return tuple(found)


def _calendar_periods(step: Step) -> list[int]:
    if not step.dated:
        return []
    lengths = [WEEK, YEAR] if step.duration >= DAY else [DAY, WEEK] if step.duration >= DAY / 1440 else [HOUR]
    return [round(length / step.duration) for length in lengths if length / step.duration >= 1.9]


def _stretches(timeline: Timeline, rows: np.ndarray) -> list[np.ndarray]:
    """The longest unbroken runs of single targets, without their trends and at unit spread."""
    chosen = np.flatnonzero(rows)
    runs = np.split(chosen, np.flatnonzero(np.diff(timeline.segments[chosen])) + 1)
    targets = np.unique(np.linspace(0, timeline.targets.shape[1] - 1, MAX_TARGETS).astype(int))
    stretches = []
    for run in sorted(runs, key=len, reverse=True)[:MAX_STRETCHES]:
        for values in timeline.targets[np.ix_(run[-MAX_ROWS:], targets)].T:
            seen = np.flatnonzero(~np.isnan(values))
            if len(seen) < 8 or np.ptp(values[seen]) == 0:
                continue
            values = values - values[seen].mean()
            rest = values - np.polyval(np.polyfit(seen, values[seen], 1), np.arange(len(values)))
            if np.nanstd(rest) > 1e-6 * np.nanstd(values):
                stretches.append(np.clip(rest / np.nanstd(rest), -4, 4))
    return stretches


def _distance_by_lag(stretches: list[np.ndarray]) -> np.ndarray:
    """The root mean squared difference between observed values that lie each number of steps apart."""
    lags = max(map(len, stretches)) * 2 // 3
    squares, pairs = np.zeros(lags), np.zeros(lags)
    for stretch in stretches:
        size, reach = 1 << (2 * len(stretch)).bit_length(), min(lags, len(stretch))
        values = np.nan_to_num(stretch)
        seen, first, second = np.fft.rfft([~np.isnan(stretch), values, values**2], size)
        squares[:reach] += np.fft.irfft(2 * (seen.conj() * second).real - 2 * abs(first) ** 2)[:reach]
        pairs[:reach] += np.fft.irfft(abs(seen) ** 2)[:reach]
    return np.sqrt(np.maximum(squares, 0) / np.where(pairs > 3.5, pairs, np.nan)) + 1e-6


def _dip(distance: np.ndarray, period: np.ndarray | int, aside: np.ndarray | int) -> np.ndarray:
    """How much closer values are one period apart than somewhat more and somewhat less. A trend gives 0."""
    return 1 - 2 * distance[period] / (distance[period - aside] + distance[period + aside])


def _deepest_dip(distance: np.ndarray, least: float) -> int | None:
    lags = np.arange(2, min(len(distance) * 3 // 8, MAX_UNNAMED))
    lowest_nearby = (distance[lags] <= distance[lags - 1]) & (distance[lags] <= distance[lags + 1])
    below_half = distance[lags] < (1 - least) * distance[lags - lags // 2]
    dips = lags[lowest_nearby & below_half & (_dip(distance, lags, lags // 2) > least)]
    if len(dips) == 0:
        return None
    # Multiples of a period are as deep as the period itself: take the bottom of the first deep dip.
    first = dips[distance[dips] <= 1.1 * distance[dips].min() + 0.1][0]
    near = dips[(dips >= first) & (dips < 1.4 * first)]
    return int(near[distance[near].argmin()])
