"""A GPU as many lanes: each is a stream, a whole step is one graph, and the host never waits for one candidate."""

import gc
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from forecaster.training.jobs import Task
from forecaster.training.lane import Lane, Processor, Work
from forecaster.training.learner import Learner
from forecaster.training.windows import Windows

MAX_STREAMS = 24  # torch hands out 32 distinct streams in turn, and no two lanes may share one
STEPS_PER_TURN = 4
TURNS_IN_FLIGHT = 3  # a full launch queue would block the host, and with it every other stream
SPARE_MEMORY = 0.05  # share of the card that is left free


class Card(Processor):
    def __init__(self, device: torch.device) -> None:
        self.name, self.device = f"{device} ({torch.cuda.get_device_name(device)})", device
        self.lanes = [CudaLane(device) for _ in range(MAX_STREAMS)]
        self._started = 0  # since the cache was last emptied

    def load(self, task: Task) -> Windows:
        windows = super().load(task)
        torch.cuda.current_stream().synchronize()  # the lanes' streams do not wait for this one
        return windows

    def make_room(self, running: int) -> bool:
        # A finished graph's memory pool is never reused, and a capture cannot free it, so it must be freed here.
        # That waits for every stream, and is therefore done only now and then.
        if self._started >= MAX_STREAMS or not self._fits(running):
            torch.cuda.empty_cache()
            self._started = 0
        self._started += 1
        return not running or self._fits(running)

    def _fits(self, running: int) -> bool:
        """Whether a candidate twice the size of the running ones would."""
        free, total = torch.cuda.mem_get_info(self.device)
        return free > 2 * torch.cuda.memory_reserved(self.device) / max(1, running) + SPARE_MEMORY * total


class CudaLane(Lane):
    """It is the only owner of its job's graph.

    Destroying a graph can free the cuBLAS workspace of its stream, which the stream's next graph would point into.
    So that must happen before the next job begins, and never when the garbage collector chooses.
    """

    def __init__(self, device: torch.device) -> None:
        self.stream = torch.cuda.Stream(device)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.turns: deque[torch.cuda.Event] = deque()
        self.steps = 0

    def active(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self.stream)

    def stepper(self, learner: Learner) -> Callable[[], None]:
        def step() -> None:
            if self.graph is None:
                self.graph, self.settling = step_and_capture(learner), False
            else:
                self.graph.replay()

        self.settling = True
        return step

    def pace(self) -> Work[None]:
        self.steps += 1
        if self.steps % STEPS_PER_TURN == 0:
            self.turns.append(self.stream.record_event())
            yield
            if len(self.turns) >= TURNS_IN_FLIGHT:
                yield from _until(self.turns.popleft())

    def read_all(self, tensors: Sequence[Tensor]) -> Work[list[np.ndarray]]:
        copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]  # into pinned memory
        yield from _until(self.stream.record_event())
        return [copy.numpy().copy() for copy in copies]

    def release(self) -> None:
        self.stream.synchronize()  # it is idle already, unless the job failed part-way
        if self.graph is not None:
            self.graph.reset()
        self.graph, self.settling, self.steps = None, False, 0
        self.turns.clear()


def step_and_capture(learner: Learner) -> torch.cuda.CUDAGraph:
    """Take the first step, which also warms up the libraries on this stream, and record the next without taking it."""
    generator = learner.noise.generator
    # A network that calls F.dropout draws from the default generator, which must not be shared between candidates.
    torch.cuda.default_generators[torch.cuda.current_device()].graphsafe_set_state(generator)
    learner.step()
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(generator)
    gc.disable()  # freeing another job's pinned memory or events would invalidate the capture
    try:
        graph.capture_begin()  # torch.cuda.graph() would wait for the whole device, and so stall every other lane
        learner.step()
        graph.capture_end()
    except Exception as error:
        with suppress(RuntimeError):  # it would only say that something failed earlier
            graph.capture_end()
        raise RuntimeError(f"the step cannot be captured as a CUDA graph: {error}") from error
    finally:
        gc.enable()
    return graph


def _until(event: torch.cuda.Event) -> Work[None]:
    while not event.query():
        yield
