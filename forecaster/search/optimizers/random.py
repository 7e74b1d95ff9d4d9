"""Uniform random search: the yardstick that every other optimizer has to beat."""

import numpy as np

from forecaster.search.optimizers.base import Optimizer


class RandomSearch(Optimizer):
    def propose(self) -> np.ndarray:
        return self.uniform(self.population)
