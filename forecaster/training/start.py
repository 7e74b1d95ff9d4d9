"""The starting point of the linear path: a ridge fit that shrinks towards a seasonal forecast rather than to zero.

A long window and a long horizon make more weights than a series can determine. The seasonal forecast has a few dozen
for each step: on recent means, and on the means of earlier values at the same point of each season.
"""

import numpy as np

from forecaster.ridge import FITTING_SAMPLES, PENALTIES, Ridge, Sums, apply
from forecaster.training.jobs import Task

CYCLES = (1, 2, 4, 8, 16, 1000)  # how many seasons back each mean reaches
SEASONAL_PENALTY = 1e-3
AS_GOOD = 0.01  # the most cautious fit within this share of the least held-out error is taken
ROUGH_SAMPLES = 4000


def fit_start(task: Task, lookback: int, level: str) -> np.ndarray:
    """Weights [lookback + 1, horizon]. A window counts less the harder it is to forecast, unless that does harm."""
    features, wanted = Ridge(lookback, task.horizon, level).samples(task.arrays, task.train, FITTING_SAMPLES)
    means, uses = _means(features.shape[1], task.horizon, task.seasons)

    observed = ~np.isnan(wanted)
    weights, some = observed.mean(1) + 1e-6, slice(None, None, 1 + len(features) // ROUGH_SAMPLES)
    filled = np.where(observed, wanted, features[:, -1:])
    rough = _seasonal(Sums.of(features[some], filled[some], weights[some] ** 8), means, uses)
    forecast = apply(rough.astype(np.float32), features)
    wanted = np.where(observed, wanted, forecast)  # a value that equals its own forecast pulls on almost nothing
    errors = np.square(wanted - forecast).mean(1) / weights
    robust = weights / (errors + 0.1 * errors.mean() + 1e-12)

    # The weighting and the penalty are chosen within the training rows, as a retrain must.
    cut = max(1, len(features) * 4 // 5)
    gap = min(cut // 2, len(features) * task.horizon // len(task.train))
    parts = slice(cut - gap), slice(cut - gap, cut), slice(cut, None)
    weightings = [[Sums.of(features[part], wanted[part], each[part]) for part in parts] for each in (robust, weights)]
    trials = [_try_penalties(early, late, means, uses) for early, _, late in weightings]
    plain_late = weightings[1][2]
    choice = _first_as_good([plain_late.error(fitted) for _, fitted in trials])
    (early, between, late), (penalty, _) = weightings[choice], trials[choice]
    whole = early + between + late
    start = whole.shrunk(_seasonal(whole, means, uses), penalty).astype(np.float32)
    return np.pad(start, ((lookback + 1 - len(start), 0), (0, 0)))  # a very long window has only its latest lags


def _try_penalties(early: Sums, late: Sums, means: np.ndarray, uses: np.ndarray) -> tuple[float, np.ndarray]:
    """The penalty that the late samples choose, and the early samples' weights under it."""
    prior = _seasonal(early, means, uses)
    fits = [(penalty, early.shrunk(prior, penalty)) for penalty in (100.0, *reversed(PENALTIES))]
    return fits[_first_as_good([late.error(fitted) for _, fitted in fits])]


def _first_as_good(errors: list[float]) -> int:
    sizes = np.abs(errors)  # rounding can take a perfect fit's below zero
    return int(np.argmax(sizes <= (1 + AS_GOOD) * sizes.min()))


def _seasonal(sums: Sums, means: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """The weights that forecast each step from its own few means of the window."""
    gram, moment = means.T @ sums.gram @ means, means.T @ sums.moment
    steps = np.arange(len(uses))[:, None]
    systems = gram[uses[:, :, None], uses[:, None]] + np.diag(sums.penalty(uses.shape[1], SEASONAL_PENALTY))
    shares = np.zeros_like(moment)
    shares[uses, steps] = np.linalg.solve(systems, moment[uses, steps, None])[:, :, 0]
    return means @ shares


def _means(lags: int, horizon: int, seasons: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Weights [lags + 1, n] that each take a mean of the window, and which of them each step uses [horizon, m]."""
    lag, step = np.arange(lags)[::-1, None], np.arange(1, horizon + 1)
    seasons = tuple(season for season in seasons if 1 < season <= lags)
    spans = sorted({min(lags, unit * 2**doubling) for unit in (1, *seasons[:1]) for doubling in range(11)})
    groups = [(lag < span, 0 * step) for span in spans]  # which lags each mean takes, and the mean for each step
    for season in seasons:
        phase = (lag + np.arange(season)) % season
        for cycles in sorted({min(lags // season, cycles) for cycles in CYCLES}):
            recent = lag < cycles * season
            groups.append((recent & (phase == 0), step % season))
            if cycles > 1:  # what is usual at the origin, to tell how unusual the last value is
                groups.append((recent & (lag % season == 0), 0 * step))
        groups.append((recent & np.isin(phase, (1, season - 1)), step % season))
    firsts = np.cumsum([0, *(taken.shape[1] for taken, _ in groups)])
    means = np.zeros((lags + 1, firsts[-1] + 1))
    means[:-1, :-1], means[-1, -1] = np.hstack([taken / taken.sum(0) for taken, _ in groups]), 1
    return means, firsts + np.column_stack([*(which for _, which in groups), 0 * step])
