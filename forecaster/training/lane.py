"""Where a job runs. Jobs are generators that yield whenever others may have a turn."""

from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

import numpy as np
from torch import Tensor

from forecaster.training.learner import Learner

Result = TypeVar("Result")
Work: TypeAlias = Generator[None, None, Result]


class Lane:
    """A CPU core: everything happens at once, and nothing is ever waited for."""

    def stepper(self, learner: Learner) -> Callable[[], None]:
        return learner.step

    def pace(self) -> Work[None]:
        """Called after each step."""
        yield

    def read(self, tensor: Tensor) -> Work[np.ndarray]:
        yield
        return tensor.numpy().copy()


def finish(work: Work[Result]) -> Result:
    """Run a job to its end, with no others in between."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value
