"""Grey Wolf Optimizer (Mirjalili, Mirjalili and Lewis, 2014).

Every wolf moves, even to a worse place, to the mean of three points scattered around the three best ever seen.
"""

import numpy as np
from pydantic import Field

from forecaster.record import Record
from forecaster.search.optimizers.base import Optimizer


class GreyWolf(Optimizer):
    class Constants(Record):
        amplitude: float = Field(2.0, gt=0)

    def propose(self) -> np.ndarray:
        leaders = self.leaders[:, None]  # [3, 1, dimensions]
        shape = (len(leaders), *self.positions.shape)
        reach = self.constants.amplitude * (1 - self.progress)  # a
        stride = reach * (2 * self.rng.random(shape) - 1)  # A
        emphasis = 2 * self.rng.random(shape)  # C
        return (leaders - stride * np.abs(emphasis * leaders - self.positions)).mean(axis=0)
