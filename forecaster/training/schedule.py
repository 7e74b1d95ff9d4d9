"""How a training unfolds: its rates and the order of its windows."""

from collections.abc import Iterator

import numpy as np

from forecaster.models.design import Design
from forecaster.training.jobs import Course

WARM_UP = 0.03  # share of a cosine schedule


def learning_rates(design: Design, course: Course, steps: np.ndarray) -> np.ndarray:
    rates = design.lr * course.haste * 0.5 ** np.searchsorted(course.halvings, steps, side="right")
    if design.schedule == "cosine":
        warm = np.minimum(1, (steps + 1) / (WARM_UP * course.planned))
        rates = rates * warm * (1 + np.cos(np.pi * steps / course.planned)) / 2
    return rates.astype(np.float32)


def averaging_shares(design: Design, course: Course, steps: np.ndarray) -> np.ndarray:
    """Each step's share in the weights' average: a plain mean at first, so that untrained weights do not linger."""
    return (1 / np.minimum(steps + 1, max(1.0, design.averaging * course.planned))).astype(np.float32)


def batches(origins: np.ndarray, design: Design, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless full batches. Every window is used once before any is used again."""
    waiting = origins[:0]
    while True:
        while len(waiting) < design.batch:
            waiting = np.concatenate([waiting, rng.permutation(origins) if design.shuffle else origins])
        yield waiting[: design.batch]
        waiting = waiting[design.batch :]
