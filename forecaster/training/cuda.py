"""A GPU as many lanes: each is a stream, a whole step is one graph, and the host never waits for one candidate."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from forecaster.training.jobs import Task
from forecaster.training.lane import Lane, Processor, Work
from forecaster.training.learner import Learner
from forecaster.training.windows import Windows

MAX_STREAMS = 24  # torch hands out 32 distinct streams in turn, and no two lanes may share one
STEPS_PER_TURN = 16
TURNS_IN_FLIGHT = 3  # a full launch queue would block the host, and with it every other stream
SPARE_MEMORY = 0.05  # share of the card that is left free


class Card(Processor):
    def __init__(self, device: torch.device) -> None:
        self.name, self.device = f"{device} ({torch.cuda.get_device_name(device)})", device
        self.lanes: list[CudaLane] = [CudaLane(device) for _ in range(MAX_STREAMS)]  # type: ignore[assignment]

    def load(self, task: Task) -> Windows:
        windows = super().load(task)
        torch.cuda.current_stream().synchronize()  # the lanes' streams do not wait for this one
        return windows

    def make_room(self, running: int) -> bool:
        if not running or self._fits(running):
            return True
        for lane in self.lanes:
            lane.give_up_memory()
        torch.cuda.empty_cache()  # waits for every stream
        return self._fits(running)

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
        self.anchor: torch.cuda.CUDAGraph | None = None  # keeps the memory of one job's graph for the next
        self.turns: deque[torch.cuda.Event] = deque()
        self.steps = 0

    def enter(self) -> None:
        torch.cuda.set_stream(self.stream)

    def stepper(self, learner: Learner, steps: int) -> Callable[[], None]:
        def step() -> None:
            if self.graph is not None:
                return self.graph.replay()
            self.anchor = self.anchor or capture(lambda: torch.zeros(1, device=self.stream.device))
            self.graph, self.settling = first_step(learner, self.anchor), False

        self.settling = True
        return step

    def pace(self) -> Work[None]:
        self.steps += 1
        if self.steps % STEPS_PER_TURN == 0:
            self.turns.append(self.stream.record_event())
            yield
            if len(self.turns) >= TURNS_IN_FLIGHT:
                yield from _until(self.turns.popleft())

    def outcome[Result](self, future: Future[Result]) -> Work[Result]:
        while not future.done():
            yield
        return future.result()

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

    def give_up_memory(self) -> None:
        if self.anchor is not None and self.graph is None:
            self.anchor.reset()
            self.anchor = None


def first_step(learner: Learner, anchor: torch.cuda.CUDAGraph) -> torch.cuda.CUDAGraph:
    """Take a step, and return the graph that takes the next."""
    # A network that calls F.dropout draws from the default generator, which must not be shared between candidates.
    torch.cuda.default_generators[torch.cuda.current_device()].graphsafe_set_state(learner.noise.generator)
    if learner.has_plug_in:  # a plug-in may set things up in its first call
        learner.step()
        return capture(learner.step, anchor)
    graph = capture(learner.step, anchor)
    graph.replay()
    return graph


def capture(work: Callable[[], object], sharing: torch.cuda.CUDAGraph | None = None) -> torch.cuda.CUDAGraph:
    """Record work on the current stream. torch.cuda.graph() would wait for the device, and so stall every lane."""
    graph = torch.cuda.CUDAGraph()
    try:
        # Relaxed, so that libraries may load their kernels and the garbage collector free pinned memory meanwhile.
        graph.capture_begin(pool=sharing.pool() if sharing else None, capture_error_mode="relaxed")
        work()
        graph.capture_end()
    except Exception as error:
        with suppress(RuntimeError):  # it would only say that something failed earlier
            graph.capture_end()
        raise RuntimeError(f"the step cannot be captured as a CUDA graph: {error}") from error
    return graph


def _until(event: torch.cuda.Event) -> Work[None]:
    while not event.query():
        yield
