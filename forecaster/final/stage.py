"""Rows made ready for fitting, and models ready for forecasting."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from forecaster.data.encoder import Encoder, fit_encoder
from forecaster.data.options import DatasetOptions
from forecaster.data.split import Window, learning_origins
from forecaster.data.timeline import Timeline
from forecaster.evaluation.ensemble import Blend
from forecaster.models.design import Design
from forecaster.training.jobs import Predict, Task, Weights
from forecaster.training.pool import Pool

VALUES_PER_JOB = 2**23


@dataclass(frozen=True)
class Stage:
    timeline: Timeline
    window: Window
    encoder: Encoder
    task: Task

    @classmethod
    def of(
        cls, timeline: Timeline, fit: np.ndarray, options: DatasetOptions, window: Window, val: np.ndarray | None = None
    ) -> Self:
        """`fit` and `val` mark rows. Scalers, categories and limits come from `fit` alone."""
        encoder = fit_encoder(timeline, fit, options, window)
        train = learning_origins(timeline, fit, window)
        checked = train[:0] if val is None else learning_origins(timeline, val, window)
        task = Task(encoder.encode(timeline), window.horizon, train, checked, window.seasons)
        return cls(timeline, window, encoder, task)


@dataclass(frozen=True)
class Member:
    design: Design
    weights: Weights
    hyperparameters: dict[str, Any]
    share: float = 1.0  # in the average, relative to the others'

    def believing(self, confidence: float) -> Self:
        return replace(self, design=self.design.model_copy(update={"confidence": confidence}))


@dataclass(frozen=True)
class Ensemble:
    """Members, the winner first, and the encoder that they were trained behind."""

    members: list[Member]
    encoder: Encoder
    window: Window

    @property
    def shares(self) -> list[float]:
        return [member.share for member in self.members]

    def forecast(self, pool: Pool, task: Task, at: np.ndarray) -> Blend:
        """In scaled units."""
        size = max(1, VALUES_PER_JOB // (task.horizon * task.arrays.columns.targets))
        pieces = np.split(at, range(size, len(at), size))
        return Blend.joined([Blend.of(each_forecast(pool, task, self.members, piece), self.shares) for piece in pieces])


def each_forecast(pool: Pool, task: Task, members: list[Member], at: np.ndarray) -> list[np.ndarray]:
    futures = [pool.submit(task, Predict(member.design, member.weights, at)) for member in members]
    return [future.result() for future in futures]
