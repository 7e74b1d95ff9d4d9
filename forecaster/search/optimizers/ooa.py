"""Osprey Optimization Algorithm (Dehghani and Trojovský, 2023).

An iteration is two batches: hunt towards a better member, then take a random step that shrinks with time.
A move is kept only if it improves. Every random factor is drawn per coordinate.
"""

import numpy as np

from forecaster.search.optimizers.base import Optimizer


class Osprey(Optimizer):
    def propose(self) -> np.ndarray:
        iteration, second_phase = divmod(self.told // self.population + 1, 2)
        if second_phase:
            return self.positions + self.uniform(self.population) / iteration
        return self.hunt()

    def hunt(self) -> np.ndarray:
        ranking = np.argsort(self.scores, kind="stable")
        better = np.searchsorted(self.scores[ranking], self.scores)  # how many members beat each one
        fish = self.positions[ranking[self.rng.integers(np.maximum(better, 1))]]
        pull = 1 + self.rng.integers(2, size=self.positions.shape)  # I
        return self.positions + self.rng.random(self.positions.shape) * (fish - pull * self.positions)

    def accept(self, points: np.ndarray, scores: np.ndarray) -> None:
        self.move(scores < self.scores[: len(scores)], points, scores)
