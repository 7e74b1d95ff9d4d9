"""Golden Jackal Optimization (Chopra and Ansari, 2022).

Every jackal moves to the mean of two points near the two best ever seen. The prey's energy, drawn for each
coordinate, decides between exploring and closing in.
"""

import math

import numpy as np
from pydantic import Field

from forecaster.record import Record
from forecaster.search.optimizers.base import Optimizer


class GoldenJackal(Optimizer):
    class Constants(Record):
        energy: float = Field(1.5, gt=0)
        levy_exponent: float = Field(1.5, ge=0.3, lt=2)  # where Mantegna's method holds
        levy_scale: float = Field(0.05, gt=0)

    def propose(self) -> np.ndarray:
        pair, here = self.leaders[:2, None], self.positions  # [2, 1, dimensions], [population, dimensions]
        energy = self.constants.energy * (1 - self.progress) * (2 * self.rng.random(here.shape) - 1)
        flight = self.levy_flight()
        distance = np.where(np.abs(energy) >= 1, pair - flight * here, flight * pair - here)
        return (pair - energy * np.abs(distance)).mean(axis=0)

    def levy_flight(self) -> np.ndarray:
        """Heavy-tailed steps by Mantegna's method."""
        beta = self.constants.levy_exponent
        above = math.gamma(1 + beta) * math.sin(math.pi * beta / 2)
        below = math.gamma((1 + beta) / 2) * beta * 2 ** ((beta - 1) / 2)
        size = (above / below) ** (1 / beta) * self.rng.standard_normal(self.positions.shape)
        return self.constants.levy_scale * size / np.abs(self.rng.standard_normal(self.positions.shape)) ** (1 / beta)
