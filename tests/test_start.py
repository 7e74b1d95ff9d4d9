"""The linear path's starting point."""

import numpy as np
import pytest
from synthetic import wave_task

from forecaster.data.arrays import Arrays, Columns, following
from forecaster.ridge import PENALTIES, Ridge
from forecaster.training.jobs import Task
from forecaster.training.start import fit_start

SEASON, LOOKBACK, HORIZON = 12, 120, 30


def seasonal_task(seed=0):
    """A pattern that drifts slowly under heavy noise, with few rows to learn it from and many to be scored on."""
    rng = np.random.default_rng(seed)
    patterns = np.cumsum(rng.normal(0, 0.05, (400, SEASON)), 0) + rng.normal(size=SEASON)
    rows = (patterns.ravel() + rng.normal(size=patterns.size)).astype(np.float32)[:, None]
    origins = np.arange(LOOKBACK, len(rows) - HORIZON)
    return Task(Arrays(rows, rows.copy(), Columns(1, 0, 0, 0)), HORIZON, origins[:600], origins[700:], (SEASON,))


def error(task, weights, level="mean"):
    forecast = Ridge(LOOKBACK, HORIZON, level).predict(task.arrays, task.val, weights)
    return np.mean((forecast - task.arrays.targets[following(task.val, HORIZON)]) ** 2)


@pytest.mark.parametrize("seed", range(3))
def test_with_few_rows_it_beats_ridge_at_any_penalty(seed):
    task = seasonal_task(seed)
    plain = [Ridge(LOOKBACK, HORIZON, "mean").fit(task.arrays, task.train, penalty) for penalty in PENALTIES]
    assert error(task, fit_start(task, LOOKBACK, "mean")) < min(error(task, weights) for weights in plain)


def test_it_still_learns_what_no_season_explains():
    task = wave_task()
    forecast = Ridge(20, task.horizon, "none").predict(task.arrays, task.val, fit_start(task, 20, "none"))
    assert np.mean((forecast - task.arrays.targets[following(task.val, task.horizon)]) ** 2) < 0.015  # noise: 0.01


def test_it_is_hardly_moved_by_an_upheaval():
    task = seasonal_task()

    def errors():
        plain = Ridge(LOOKBACK, HORIZON, "mean").fit(task.arrays, task.train, 1.0)
        return np.array([error(task, fit_start(task, LOOKBACK, "mean")), error(task, plain)])

    calm = errors()
    task.arrays.targets[400:420] += 30
    start, plain = errors() - calm
    assert start < plain / 3


def test_peaks_that_keep_coming_count_in_full():
    rows = (np.random.default_rng(0).random((4000, 1)) < 0.1).astype(np.float32)
    task = Task(Arrays(rows, rows.copy(), Columns(1, 0, 0, 0)), 1, np.arange(8, 3990))
    forecast = Ridge(8, 1, "none").predict(task.arrays, task.train, fit_start(task, 8, "none"))
    assert forecast.mean() == pytest.approx(0.1, abs=0.02)  # with the peaks counting less, it would be near 0


def test_unobserved_values_hardly_move_it():
    task = seasonal_task()
    whole = error(task, fit_start(task, LOOKBACK, "mean"))
    task.arrays.targets[300:400] = task.arrays.targets[:700:7] = np.nan
    assert error(task, fit_start(task, LOOKBACK, "mean")) < 1.05 * whole


def test_a_very_long_window_starts_from_its_latest_lags(monkeypatch):
    monkeypatch.setattr("forecaster.ridge.MAX_LAGS", 6)
    assert fit_start(wave_task(), 20, "mean").any(axis=1).tolist() == [False] * 14 + [True] * 7
