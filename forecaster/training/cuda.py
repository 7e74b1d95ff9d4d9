"""A CUDA stream as a lane: the whole step is one graph, and the host never waits for a single candidate."""

import gc
from collections import deque
from collections.abc import Callable
from pathlib import Path
from time import sleep

import numpy as np
import torch
from filelock import BaseFileLock, FileLock, Timeout
from torch import Tensor

from forecaster.training.lane import Lane, Work
from forecaster.training.learner import Learner

MAX_STREAMS = 24  # torch hands out 32 distinct streams, and more than 24 gained nothing
STEPS_PER_TURN = 4
TURNS_IN_FLIGHT = 3  # a full launch queue would block the host, and with it every other stream


class CudaLane(Lane):
    def __init__(self, device: torch.device) -> None:
        self.stream = torch.cuda.Stream(device)
        self.turns: deque[torch.cuda.Event] = deque()
        self.steps = 0

    def stepper(self, learner: Learner) -> Callable[[], None]:
        graph: torch.cuda.CUDAGraph | None = None

        def step() -> None:
            nonlocal graph
            if graph is None:
                learner.step()  # the first step is the warm-up too; capturing runs nothing
                graph = _capture(learner)
            else:
                graph.replay()

        return step

    def pace(self) -> Work[None]:
        self.steps += 1
        if self.steps % STEPS_PER_TURN == 0:
            self.turns.append(self.stream.record_event())
            yield
            if len(self.turns) >= TURNS_IN_FLIGHT:
                yield from _until(self.turns.popleft())

    def read(self, tensor: Tensor) -> Work[np.ndarray]:
        host = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
        host.copy_(tensor, non_blocking=True)
        yield from _until(self.stream.record_event())
        return host.numpy().copy()


def has_room(device: torch.device, running: int) -> bool:
    """Whether another candidate is likely to fit, judged by what the running ones hold."""
    free, total = torch.cuda.mem_get_info(device)
    needed = 2 * torch.cuda.memory_reserved(device) / running + 0.05 * total
    return free > needed


def claim_card(folder: Path, cards: int) -> tuple[int, BaseFileLock]:
    """Wait for a card that no other job of the sweep holds. The lock ends with this process."""
    while True:
        for card in range(cards):
            lock = FileLock(folder / f".gpu{card}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            return card, lock
        sleep(0.2)


def _capture(learner: Learner) -> torch.cuda.CUDAGraph:
    # torch.cuda.graph() would wait for the whole device first, and so stall every other candidate.
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(learner.noise.generator)
    gc.disable()  # collecting a finished candidate's graph is not allowed during a capture
    graph.capture_begin()
    try:
        learner.step()
    finally:
        gc.enable()
        graph.capture_end()
    return graph


def _until(event: torch.cuda.Event) -> Work[None]:
    while not event.query():
        yield
