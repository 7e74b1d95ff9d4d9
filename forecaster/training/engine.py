"""Runs jobs inside a worker: one at a time on a CPU core, or many in turn on a GPU's streams."""

import gc
import inspect
import pkgutil
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import torch

from forecaster import kernels
from forecaster.errors import ForecastError, InputError
from forecaster.training import cuda
from forecaster.training.inference import explain, predict
from forecaster.training.jobs import Explain, Job, Predict, Task, Train, Vet
from forecaster.training.lane import Lane, Work
from forecaster.training.loop import train
from forecaster.training.pool import Crash, Hardware
from forecaster.training.windows import Windows


def serve(request: str, sweep: Path | None, inbox: SimpleQueue[Any], answer: Callable[[Any], None]) -> None:
    torch.set_num_threads(1)
    if request == "auto":
        request = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(request)
    if device.type == "cuda":
        cards = torch.cuda.device_count()
        if (device.index or 0) >= cards:
            answer(InputError(f"device={request}: torch sees {cards} CUDA devices; use device=cpu or device=auto"))
            return
        card, _lock = cuda.claim_card(sweep, cards) if sweep and device.index is None else (device.index or 0, None)
        device = torch.device("cuda", card)
        torch.cuda.set_device(device)
        torch.backends.cudnn.deterministic = True
    kernels.prepare(device)
    engine = Engine(device, answer)
    name = f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"
    answer(Hardware(name, len(engine.idle)))
    gc.freeze()  # torch's own objects never die, and would be walked at every collection
    while True:
        while not inbox.empty() or not engine.busy:
            engine.accept(inbox.get())
        engine.turn()


@dataclass
class _Running:
    ticket: int
    lane: Lane
    work: Work[Any]


class Engine:
    def __init__(self, device: torch.device, answer: Callable[[Any], None]) -> None:
        self.device, self.answer = device, answer
        self.on_gpu = device.type == "cuda"
        self.idle = [cuda.CudaLane(device) for _ in range(cuda.MAX_STREAMS)] if self.on_gpu else [Lane()]
        self.waiting: deque[tuple[int, Job, Windows]] = deque()
        self.running: list[_Running] = []
        self.full = False

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self.running)

    def accept(self, message: Task | tuple[int, Job]) -> None:
        if isinstance(message, Task):
            self.windows = Windows(message, self.device)
            if self.on_gpu:
                torch.cuda.current_stream().synchronize()  # other streams will read these rows
        else:
            self.waiting.append((*message, self.windows))

    def turn(self) -> None:
        """Start one more job if there is room, and let every running one continue a little."""
        if self.waiting and self.idle and self._has_room():
            ticket, job, windows = self.waiting.popleft()
            lane = self.idle.pop()
            self.running.append(_Running(ticket, lane, _work(job, windows, lane)))
        for job_in_hand in list(self.running):
            try:
                if isinstance(job_in_hand.lane, cuda.CudaLane):
                    with torch.cuda.stream(job_in_hand.lane.stream):
                        next(job_in_hand.work)
                else:
                    next(job_in_hand.work)
            except StopIteration as end:
                self._end(job_in_hand, end.value)
            except ForecastError as error:
                self._end(job_in_hand, error)
            except Exception as error:
                message = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
                memory = isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in message
                # After these, a CUDA context or its cache cannot be trusted: the pool starts a new worker.
                self._end(job_in_hand, Crash(message, retry=memory or (self.on_gpu and "CUDA" in message)))

    def _has_room(self) -> bool:
        if self.running and not self.full and not cuda.has_room(self.device, len(self.running)):
            torch.cuda.empty_cache()  # finished candidates' graphs may still hold their pools
            self.full = not cuda.has_room(self.device, len(self.running))
        return not self.full

    def _end(self, job: _Running, result: Any) -> None:
        self.running.remove(job)
        self.idle.append(job.lane)
        self.full = False
        self.answer((job.ticket, result))


def _work(job: Job, windows: Windows, lane: Lane) -> Work[Any]:
    match job:
        case Train():
            return (yield from train(job, windows, lane))
        case Predict():
            return (yield from predict(job, windows, lane))
        case Explain():
            return explain(job, windows)
        case Vet():
            return _vet(job)


def _vet(job: Vet) -> None:
    for design in job.designs:
        try:
            core_class = pkgutil.resolve_name(design.network)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"model._target_: cannot import {design.network} ({error})") from error
        try:
            inspect.signature(core_class).bind(1, **design.core)
        except TypeError as error:
            raise InputError(f"model: {design.network} {error}") from error
        try:
            core_class(1, **design.core)
        except InputError:
            raise
        except Exception:  # any other failure is that candidate's own, and is recorded if it is ever tried
            continue
