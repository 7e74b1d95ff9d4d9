"""Where a job runs. Jobs are generators that yield whenever others may have a turn."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from functools import partial

import numpy as np
import torch
from torch import Tensor

from forecaster.kernels.cpu.tape import record
from forecaster.training.jobs import Task
from forecaster.training.learner import Learner
from forecaster.training.windows import Windows

STEPS_WORTH_RECORDING = 40  # a recording costs as much as about 15 replays save

type Work[Result] = Generator[None, None, Result]


class Lane:
    """A CPU core: everything happens at once, and nothing is ever waited for."""

    settling = False  # its job has yet to take the memory that it will need

    def enter(self) -> None:
        """Called before each turn of the lane's job."""

    def stepper(self, learner: Learner, steps: int) -> Callable[[], None]:
        """What to call for each of at most so many steps."""
        if learner.has_plug_in or steps < STEPS_WORTH_RECORDING:  # a plug-in's Python may differ from step to step
            return learner.step
        return partial(next, _replayed(learner.step))

    def pace(self) -> Work[None]:
        """Called after each step."""
        yield

    def outcome[Result](self, future: Future[Result]) -> Work[Result]:
        """Of work that another thread does."""
        yield
        return future.result()

    def read(self, tensor: Tensor) -> Work[np.ndarray]:
        return (yield from self.read_all([tensor]))[0]

    def read_all(self, tensors: Sequence[Tensor]) -> Work[list[np.ndarray]]:
        yield
        return [tensor.numpy().copy() for tensor in tensors]

    def release(self) -> None:
        """Called when the job has ended, before the lane is given another."""


class Processor:
    """What one worker computes on: here a CPU core, which is one lane."""

    def __init__(self) -> None:
        self.name, self.device = "cpu", torch.device("cpu")
        self.lanes = [Lane()]

    def load(self, task: Task) -> Windows:
        return Windows(task, self.device)

    def make_room(self, running: int) -> bool:
        """Whether one more job may start beside those that are running. A job alone always may."""
        return True


def _replayed(step: Callable[[], None]) -> Work[None]:
    step()  # the first one also makes dropout's pools
    yield
    replay = record(step)
    while True:
        yield
        replay()
