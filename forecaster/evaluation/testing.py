"""Scoring the test period, once: as a whole, or as successive periods that are each refitted on their own past."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from forecaster.data.arrays import following
from forecaster.data.encoder import target_spread
from forecaster.data.split import TRAIN, Plan, origins, periods
from forecaster.data.timeline import Timeline
from forecaster.errors import InputError
from forecaster.evaluation.baselines import Baselines
from forecaster.evaluation.ensemble import Blend
from forecaster.evaluation.metrics import PEAK_QUANTILE, Truth
from forecaster.final.retrain import Retrainer
from forecaster.final.stage import Ensemble
from forecaster.settings import Settings
from forecaster.training.jobs import Task

MAX_TEST_VALUES = 100_000_000


@dataclass(frozen=True)
class Period:
    past: np.ndarray  # marks rows
    origins: np.ndarray


@dataclass(frozen=True)
class Tested:
    model: Ensemble  # of the last period
    origins: np.ndarray
    folds: np.ndarray | None  # each window's period, if there are several
    actual: np.ndarray  # [windows, horizon, targets]
    forecast: Blend
    window_losses: dict[str, np.ndarray]
    figures: dict[str, Any]


def divide(timeline: Timeline, split: Plan, folds: int) -> list[Period]:
    """The test periods, or a refusal that comes before any training."""
    found = [Period(past, origins(timeline, rows, split.window)) for past, rows in periods(timeline, split.part, folds)]
    if not all(len(period.origins) for period in found):
        raise InputError(f"backtest.folds={folds} leaves a period without one whole horizon; use fewer folds")
    values = sum(len(period.origins) for period in found) * split.window.horizon * len(timeline.target_names)
    if values > MAX_TEST_VALUES:
        raise InputError(
            f"the test would hold {values:,} forecast values, and the limit is {MAX_TEST_VALUES:,}; "
            "raise window.stride, or take fewer targets or a shorter horizon"
        )
    return found


def evaluate(timeline: Timeline, split: Plan, tests: list[Period], retrainer: Retrainer, settings: Settings) -> Tested:
    searched, pool, baselines = retrainer.searched, retrainer.journal.pool, None
    blends, parts = [], []
    for number, period in enumerate(tests):
        refit = settings.final.refit or len(tests) > 1
        retraining = retrainer.fit(f"period {number}", timeline, period.past) if refit else None
        stage = retraining.stage if retraining else searched
        # The baselines are fitted here while the workers retrain.
        baselines = baselines or Baselines(searched, settings.baselines.lightgbm, pool.cores)
        task = Task(stage.encoder.encode(timeline), split.window.horizon)
        rivals = baselines.forecast(stage, timeline, task.arrays, period.origins)
        model = retraining.result() if retraining else retrainer.unchanged()
        scaling = stage.encoder.target_scaling(timeline, timeline.series[period.origins])
        blends.append(model.forecast(pool, task, period.origins).unscaled(*scaling))
        parts.append({"model": blends[-1].mean, "single": blends[-1].first, **rivals})

    at = np.concatenate([period.origins for period in tests])
    order = np.argsort(at)
    folds = np.repeat(np.arange(len(tests)), [len(period.origins) for period in tests])[order]
    forecasts = parts[0] if len(parts) == 1 else {n: np.concatenate([p[n] for p in parts])[order] for n in parts[0]}
    at = at[order]
    truth = _truth(timeline, split, at)
    figures, losses = _score(truth, forecasts)
    figures["scored_on"] = _fingerprint(timeline, at, truth)
    if len(tests) > 1:
        figures["folds"] = [
            _fold(
                timeline, replace(truth, actual=truth.actual[folds == n], series=truth.series[folds == n]), period, part
            )
            for n, (period, part) in enumerate(zip(tests, parts, strict=True))
        ]
        return Tested(model, at, folds, truth.actual, Blend.joined(blends)[order], losses, figures)
    return Tested(model, at, None, truth.actual, blends[0], losses, figures)


def _truth(timeline: Timeline, split: Plan, at: np.ndarray) -> Truth:
    training = split.part == TRAIN
    spread = target_spread(timeline, training)
    by_series = pd.DataFrame(timeline.targets[training]).groupby(timeline.series[training])
    peak = by_series.quantile(PEAK_QUANTILE).reindex(range(len(spread))).to_numpy()
    actual = timeline.targets[following(at, split.window.horizon)]
    return Truth(actual, timeline.series[at], spread, peak, timeline.target_names, timeline.series_names)


def _score(truth: Truth, forecasts: dict[str, np.ndarray]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    figures, losses = {}, {}
    for name, forecast in forecasts.items():
        figures[name], losses[name] = truth.score(forecast)
    return {"test": figures.pop("model"), "single": figures.pop("single"), "baselines": figures}, losses


def _fold(timeline: Timeline, truth: Truth, period: Period, forecasts: dict[str, np.ndarray]) -> dict[str, Any]:
    first, last = timeline.times[period.origins + 1], timeline.times[period.origins + truth.actual.shape[1]]
    return {"start": str(first.min()), "end": str(last.max()), **_score(truth, forecasts)[0]}


def _fingerprint(timeline: Timeline, at: np.ndarray, truth: Truth) -> str:
    """Equal for two runs only if they were scored on the same windows and values, in the same units."""
    digest = hashlib.sha256(repr((truth.target_names, truth.series_names, truth.actual.shape)).encode())
    stamps = pd.util.hash_array(
        timeline.times[at].to_numpy("datetime64[us]" if timeline.times.dtype.kind == "M" else None)
    )
    for array in (stamps, truth.series, np.nan_to_num(truth.actual, nan=np.inf), truth.spread):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]
