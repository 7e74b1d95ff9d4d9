"""The plain loop in worker processes, as tuning libraries run it."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from queue import SimpleQueue
from typing import Any, Self

import torch
from benchmarks.stock import PlainLoop

from forecaster.models.design import Design
from forecaster.training.jobs import Task

GPU_SIZES = (4, 8, 12)
WARM_UP = 2  # steps of each candidate, untimed on every side: imports, compilation and caches

_loop: PlainLoop  # one in each process


class Team:
    """`sizes` are the numbers of processes worth trying. Those left over stand idle."""

    def __init__(self, device: str, cores: int) -> None:
        self.device, self.sizes = device, (cores,) if device == "cpu" else GPU_SIZES
        self._members = [ProcessPoolExecutor(1, get_context("spawn")) for _ in range(max(self.sizes))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ThreadPoolExecutor(len(self._members)) as threads:
            threads.map(ProcessPoolExecutor.shutdown, self._members)

    def load(self, task: Task) -> None:
        for future in [member.submit(_load, task, self.device) for member in self._members]:
            future.result()

    def warm_up(self, designs: Sequence[Design]) -> None:
        """Any process may get any candidate, so each sees them all."""
        for future in [member.submit(_call, _train, one, 0, WARM_UP, 1) for one in designs for member in self._members]:
            future.result()

    def share(self, processes: int, work: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> None:
        """work(loop, *job) for each job, in whichever of so many processes is free."""
        free: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()
        for member in self._members[:processes]:
            free.put(member)

        def hand_over(job: tuple[Any, ...]) -> None:
            member = free.get()
            try:
                member.submit(_call, work, *job).result()
            finally:
                free.put(member)

        with ThreadPoolExecutor(processes) as threads:
            list(threads.map(hand_over, jobs))

    def step_time(self, processes: int, designs: Sequence[Design], steps: int, threads: int = 1) -> float:
        """Milliseconds for each step of each candidate."""
        began = time.perf_counter()
        self.share(processes, _train, [(design, seed, steps, threads) for seed, design in enumerate(designs)])
        return 1e3 * (time.perf_counter() - began) / (len(designs) * steps)

    def best_size(self, designs: Sequence[Design], steps: int) -> int:
        if len(self.sizes) == 1:
            return self.sizes[0]
        return min(self.sizes, key=lambda processes: self.step_time(processes, designs, steps))


def _load(task: Task, device: str) -> None:
    global _loop
    _loop = PlainLoop(task, device)


def _call(work: Callable[..., None], *arguments: Any) -> None:
    torch.set_num_threads(1)
    work(_loop, *arguments)


def _train(loop: PlainLoop, design: Design, seed: int, steps: int, threads: int) -> None:
    torch.set_num_threads(threads)
    for model in loop.train(design, seed, steps, steps):
        next(model.parameters()).cpu()  # waits for the device
