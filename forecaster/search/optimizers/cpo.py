"""Crested Porcupine Optimizer (Abdel-Basset, Mohamed and Abouhawwash, 2024).

Each active member tries one of four defences: sight and sound explore, odour and attack exploit. A move is kept
unless it is worse. The active part of the population shrinks and is restored in cycles.
"""

import numpy as np
from pydantic import Field

from forecaster.record import Record
from forecaster.search.optimizers.base import Optimizer


class CrestedPorcupine(Optimizer):
    class Constants(Record):
        cycles: int = Field(2, ge=1)
        convergence: float = Field(0.2, ge=0, le=1)
        odour_share: float = Field(0.8, ge=0, le=1)
        min_active: float = Field(0.5, gt=0, le=1)
        odour_scale: float = Field(0.01, ge=0)

    def propose(self) -> np.ndarray:
        count = self.active()
        odour = self.constants.odour_share / 2
        defence = np.searchsorted([0.25, 0.5, 0.5 + odour], self.rng.random(count), side="right")
        points = self.defences(count)[defence, np.arange(count)]
        return np.where(np.abs(points) > 1, self.uniform(count), points)  # redrawn, not clipped

    def accept(self, points: np.ndarray, scores: np.ndarray) -> None:
        self.move(scores <= self.scores[: len(scores)], points, scores)

    def active(self) -> int:
        """How many members move in this batch. The others keep their place until the cycle restarts."""
        fewest = max(1, self.share(self.constants.min_active))
        span, spent = self.budget - self.population, self.told - self.population
        return fewest + (self.population - fewest) * (span - self.constants.cycles * spent % span) // span

    def defences(self, count: int) -> np.ndarray:
        """Where sight, sound, odour and attack would take each active member: [4, count, dimensions]."""
        rng, here, best = self.rng, self.positions[:count], self.leaders[0]
        each = (count, 1)  # one draw for all coordinates of a member
        elapsed = (self.told - self.population) / (self.budget - self.population)  # q
        speed = self.constants.convergence + (1 - self.constants.convergence) * rng.random()  # lambda
        a, b, c = (here[rng.integers(count, size=count)] for _ in range(3))
        changed = rng.random(here.shape) > rng.random(each)  # m
        sign = 2 * rng.integers(2, size=here.shape) - 1  # delta
        midpoint = (here + a) / 2  # h
        diffusion = self.diffusion()[:count, None]  # S
        strength = 2 * rng.random(each) * (1 - elapsed) ** elapsed  # gamma
        scent = rng.random(each) * strength * diffusion * sign  # s

        sight = here + rng.standard_normal(each) * np.abs(2 * rng.random(each) * best - midpoint)
        sound = np.where(changed, midpoint + rng.random(each) * (b - c), here)
        odour = np.where(changed, a + diffusion * (b - c) - self.constants.odour_scale * scent, here)
        attack = best + speed * (sign * best - here) - scent * rng.random(here.shape) * (a - here)
        return np.stack([sight, sound, odour, attack])

    def diffusion(self) -> np.ndarray:
        """From 1 to e, by each member's share of the total score. A failed member gets e."""
        sizes, finite = np.abs(self.scores), np.isfinite(self.scores)
        return np.exp(np.where(finite, sizes / (sizes[finite].sum() + 1e-12), 1))
