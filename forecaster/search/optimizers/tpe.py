"""Optuna's Tree-structured Parzen Estimator, as a yardstick. It sees the same cube and first batch as the others."""

import warnings
from typing import Any

import numpy as np
import optuna
from pydantic import Field

from forecaster.record import Record
from forecaster.search.optimizers.base import Optimizer


class TreeParzen(Optimizer):
    class Constants(Record):
        candidates: int = Field(24, ge=1, le=10_000)
        multivariate: bool = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            sampler = optuna.samplers.TPESampler(
                n_startup_trials=self.population,
                n_ei_candidates=self.constants.candidates,
                multivariate=self.constants.multivariate,
                constant_liar=True,  # points still being scored count as poor, which spreads a batch out
                seed=int(self.rng.integers(2**32)),
            )
        self.study = optuna.create_study(sampler=sampler)
        self.axes: dict[str, Any] = {
            f"x{axis}": optuna.distributions.FloatDistribution(-1, 1) for axis in range(self.dimensions)
        }
        for position in self.positions[: self.budget]:
            self.study.enqueue_trial(dict(zip(self.axes, position.tolist(), strict=True)))
        self.propose()  # opens the trials of the first batch

    def propose(self) -> np.ndarray:
        count = min(self.population, self.budget - self.told)
        self.pending = [self.study.ask(self.axes) for _ in range(count)]
        return np.array([[trial.params[axis] for axis in self.axes] for trial in self.pending])

    def accept(self, points: np.ndarray, scores: np.ndarray) -> None:
        for trial, score in zip(self.pending, scores.tolist(), strict=True):
            self.study.tell(trial, score)
