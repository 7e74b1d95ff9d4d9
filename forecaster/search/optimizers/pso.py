"""Particle swarm (Kennedy and Eberhart, 1995) with falling inertia (Shi and Eberhart, 1999).

Two additions: the best particles rest, and so cost nothing, and the worst restart when the swarm has collapsed.
"""

from typing import Any

import numpy as np
from pydantic import Field

from forecaster.record import Record
from forecaster.search.optimizers.base import Optimizer


class ParticleSwarm(Optimizer):
    class Constants(Record):
        inertia_start: float = Field(0.9, ge=0)
        inertia_end: float = Field(0.4, ge=0)
        cognitive: float = Field(2.0, ge=0)
        social: float = Field(2.0, gt=0)
        max_speed: float = Field(0.2, gt=0, le=1)
        elite_share: float = Field(0.05, ge=0, lt=1)
        restart_share: float = Field(0.2, ge=0, le=1)
        min_diversity: float = Field(0.05, ge=0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.velocities = np.zeros_like(self.positions)
        self.memories, self.memory_scores = self.positions.copy(), self.scores.copy()  # each particle's own best
        self.moving = np.arange(self.population)

    def propose(self) -> np.ndarray:
        constants, here = self.constants, self.positions
        elites = min(self.share(constants.elite_share), self.population - 1)  # someone has to move
        movers = np.argsort(self.scores, kind="stable")[elites:]

        own = constants.cognitive * self.rng.random(here.shape) * (self.memories - here)
        shared = constants.social * self.rng.random(here.shape) * (self.leaders[0] - here)
        limit = 2 * constants.max_speed  # the box is 2 wide
        velocities = np.clip(self.inertia() * self.velocities + own + shared, -limit, limit)
        points = here + velocities
        velocities[np.abs(points) > 1] = 0

        if self.diversity() < constants.min_diversity:
            worst = movers[::-1][: self.share(constants.restart_share)]
            points[worst] = self.memories[worst] = self.uniform(len(worst))
            velocities[worst], self.memory_scores[worst] = 0, np.inf

        self.moving = np.sort(movers)
        self.velocities[self.moving] = velocities[self.moving]
        return points[self.moving]

    def accept(self, points: np.ndarray, scores: np.ndarray) -> None:
        moved = self.moving[: len(points)]
        self.positions[moved], self.scores[moved] = points, scores
        improved = self.scores < self.memory_scores
        self.memories[improved], self.memory_scores[improved] = self.positions[improved], self.scores[improved]

    def inertia(self) -> float:
        elapsed = min(1, (self.told - self.population) / max(1, self.budget - 2 * self.population))
        return self.constants.inertia_start + elapsed * (self.constants.inertia_end - self.constants.inertia_start)

    def diversity(self) -> float:
        """Mean distance from the swarm's centre, as a share of the box's diagonal: about 0.28 at the start."""
        distances = np.linalg.norm(self.positions - self.positions.mean(axis=0), axis=1)
        return distances.mean() / (2 * np.sqrt(max(1, self.dimensions)))
