"""What is asked of a worker and what comes back. The asking side needs no torch."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np

from forecaster.data.arrays import Arrays
from forecaster.models.design import Design
from forecaster.record import Record

Weights = dict[str, np.ndarray]
Fitness = Literal["mse", "rmse", "mae"]
Bars = tuple[float, ...]  # for each check, the score that a training must have reached in order to go on


@dataclass(frozen=True, eq=False)
class Task:
    """The rows that a group of jobs may see. It is sent to each worker once."""

    arrays: Arrays
    horizon: int
    train: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # origins
    val: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    seasons: tuple[int, ...] = ()

    @cached_property
    def units(self) -> np.ndarray:
        """Turns each target's errors into training standard deviations, whatever the scaler.

        A target that was flat in training is still in its own units and could outweigh the rest. It gets no say.
        """
        spread = np.ma.masked_invalid(self.arrays.targets[self.train + 1]).std(0).filled(0)
        flat = spread < 1e-6
        return np.where(flat, float(flat.all()), 1 / np.maximum(spread, 1e-6)).astype(np.float32)


class Course(Record):
    """The length and learning-rate curve of a training: enough to replay it without validation rows."""

    planned: int  # steps that the schedule spans
    steps: int  # steps that are taken
    halvings: tuple[int, ...] = ()  # steps from which the plateau schedule halves the rate
    haste: float = 1.0  # times the design's learning rate

    def stretched(self, factor: float) -> Self:
        return type(self)(
            planned=max(1, round(self.planned * factor)),
            steps=round(self.steps * factor),
            halvings=tuple(round(step * factor) for step in self.halvings),
            haste=self.haste,
        )


class Checks(Record):
    """When and how a training is scored on validation rows."""

    every: int  # steps
    windows: int
    patience: int | None = None  # checks without a new best before it stops
    fitness: Fitness = "mse"
    untrained: bool = False  # also score the starting point, which may be a good linear model


@dataclass(frozen=True)
class Train:
    design: Design
    seed: int
    course: Course
    checks: Checks | None = None  # None replays the course to its end
    deadline: float | None = None  # by time.time()
    finish_anyway: bool = False  # at the deadline, score what there is rather than give up
    bars: Bars = ()


@dataclass(frozen=True)
class Predict:
    """Answered with scaled forecasts [origins, horizon, targets]."""

    design: Design
    weights: Weights
    origins: np.ndarray


@dataclass(frozen=True)
class Explain:
    """Answered with an Explanation."""

    design: Design
    weights: Weights
    origins: np.ndarray
    attention_origins: np.ndarray
    groups: dict[str, list[int]]  # the features of each input column


@dataclass(frozen=True)
class Vet:
    """Raises InputError unless the core's class exists and takes these arguments."""

    designs: list[Design]


Job = Train | Predict | Explain | Vet


class Outcome(Record):
    status: Literal["ok", "diverged", "failed", "timeout"]
    error: str = ""
    score: float | None = None
    steps: int = 0  # taken, including those after the best
    parameters: int = 0
    course: Course | None = None  # up to the best weights
    curve: tuple[tuple[int, float | None, float], ...] = ()  # step, training loss, validation score


@dataclass(frozen=True)
class Trained:
    outcome: Outcome
    weights: Weights | None = None


@dataclass(frozen=True)
class Explanation:
    attention: np.ndarray | None  # [origins, patches]
    receptive_field: int | None  # in patches
    importance: dict[str, float]
