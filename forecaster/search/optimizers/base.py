"""What all optimizers share: the budget, the first batch, the frame and the best points so far.

Callers see the unit cube. Subclasses work in [-1, 1], because most of the published updates multiply
positions by random factors and so assume a box centred on zero.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from pydantic import ValidationError

from forecaster.errors import InputError
from forecaster.record import Record, explain

LEADERS = 3


class Optimizer(ABC):
    """Minimises. A subclass writes `propose`, and `accept` unless every member always moves."""

    Constants: type[Record] = Record
    constants: Any

    def __init__(
        self,
        dimensions: int,
        population: int,
        budget: int,
        seed: int,
        starts: np.ndarray | None = None,
        **constants: Any,
    ) -> None:
        if min(population, budget) < 1:
            raise InputError(f"search.population ({population}) and search.trials ({budget}) must be at least 1")
        try:
            self.constants = self.Constants(**constants)
        except ValidationError as error:
            raise InputError(explain("optimizer", error, self.Constants)) from None
        self.dimensions, self.population, self.budget = dimensions, population, budget
        self.rng = np.random.default_rng(seed)
        self.told = 0
        self.positions = self.uniform(population)  # [population, dimensions]
        self.scores = np.full(population, np.inf)
        if starts is not None and len(starts):
            chosen = np.clip(np.asarray(starts, dtype=float)[:population], 0, 1)
            self.positions[: len(chosen)] = 2 * chosen - 1
        self.leaders = np.empty((0, dimensions))  # the best points ever told, best first
        self.leader_scores = np.empty(0)
        self._asked: np.ndarray | None = None

    def ask(self) -> np.ndarray:
        """The next batch, [n, dimensions] in the unit cube: the same until it is told, empty after the budget."""
        if self.told >= self.budget:
            return np.empty((0, self.dimensions))
        if self._asked is None:
            points = self.propose() if self.told else self.positions
            self._asked = np.clip(points[: self.budget - self.told], -1, 1)
        return (self._asked + 1) / 2

    def tell(self, scores: np.ndarray | list[float]) -> None:
        """One score for each point asked, in order. Anything that is not finite is a failure and ranks last."""
        points, told = self._asked, np.asarray(scores, dtype=float)
        if points is None or told.shape != (len(points),):
            raise ValueError("tell() takes one score for each point of the last ask()")
        told = np.where(np.isfinite(told), told, np.inf)
        pool = np.concatenate([self.leader_scores, told])
        best = np.argsort(pool, kind="stable")[:LEADERS]
        self.leaders, self.leader_scores = np.concatenate([self.leaders, points])[best], pool[best]
        self.accept(points, told)
        self.told += len(points)
        self._asked = None

    @abstractmethod
    def propose(self) -> np.ndarray:
        """Every batch after the first, [n >= 1, dimensions]. It is clipped to [-1, 1] and cut to the budget."""

    def accept(self, points: np.ndarray, scores: np.ndarray) -> None:
        """Take in the results of any batch, the first included."""
        self.move(np.full(len(points), True), points, scores)

    def move(self, which: np.ndarray, points: np.ndarray, scores: np.ndarray) -> None:
        """Member i goes to points[i] wherever which[i] is true."""
        members = np.flatnonzero(which)
        self.positions[members], self.scores[members] = points[members], scores[members]

    def uniform(self, count: int) -> np.ndarray:
        return 2 * self.rng.random((count, self.dimensions)) - 1

    def share(self, fraction: float) -> int:
        """That part of the population, rounded up."""
        return math.ceil(round(fraction * self.population, 9))  # 0.07 * 100 is just above 7

    @property
    def progress(self) -> float:
        """From 0 after the first batch towards 1 at the end of the budget."""
        return (self.told - self.population) / self.budget
