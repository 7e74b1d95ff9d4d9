"""Worker processes behind futures: one for each core, or one that keeps a whole GPU busy.

A job's result depends on the job alone, so where and when it runs, and how often it is restarted, changes nothing.
"""

import heapq
import logging
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

import psutil

from forecaster.errors import ForecastError
from forecaster.training.jobs import Job, Task

log = logging.getLogger(__name__)

WORKER = "forecaster.training.worker"
ATTEMPTS = 3  # all but the first run alone
WORKER_BYTES = 600 * 2**20  # torch and one candidate, without the data
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # the same sums whatever else runs on the card
    "CUDNN_CONV_WSCAP_DBG": "256",  # MiB; without a cap, the free memory decides which algorithms may be chosen
    "CUDA_DEVICE_MAX_CONNECTIONS": "32",  # a hardware queue for each stream
    # Otherwise glibc returns each step's activations to the system, and faults them in again at the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    # Cached small chunks keep freed tensors from merging, so that their memory is too small to be used again.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
}


@dataclass(frozen=True)
class Hardware:
    name: str
    lanes: int  # jobs that one worker runs at once
    waited: float = 0.0  # seconds, for a card that another job of the sweep held


class Crash(ForecastError):
    """A job's failure. With `retry` it may not be the job's fault: the worker is replaced, and the job tried again."""

    def __init__(self, message: str, retry: bool = False, memory: bool = False) -> None:
        super().__init__(message)
        self.retry, self.memory = retry, memory


@dataclass(order=True)
class _Ticket:
    priority: tuple[float, ...]
    number: int
    task: Task = field(compare=False)
    job: Job = field(compare=False)
    future: Future[Any] = field(compare=False, default_factory=Future)
    attempts: int = field(compare=False, default=0)


@dataclass(eq=False)
class _Worker:
    process: subprocess.Popen[bytes]
    lanes: int = 0  # until it has started; -1 once it has broken down
    task: Task | None = None
    tickets: dict[int, _Ticket] = field(default_factory=dict)


class Pool:
    """`workers` limits the processes on a CPU and the streams on a GPU. `sweep` is where jobs share out the cards."""

    def __init__(self, device: str, workers: int | None, cores: int, sweep: Path | None = None) -> None:
        self._command = [sys.executable, "-P", "-m", WORKER, device, str(sweep or "")]
        self._limit, self.cores = workers, cores
        self._lock = threading.RLock()
        self._workers: list[_Worker] = []
        self._listeners: list[threading.Thread] = []
        self._waiting: list[_Ticket] = []
        self.waited = 0.0  # seconds in which there was no card to work on
        self._numbers = count()
        self._hardware: Future[Hardware] = Future()
        self._failed_starts = 0
        self._ended: ForecastError | None = None
        self._start_worker()  # it imports torch while the caller reads the data

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._give_up(ForecastError("the workers were stopped"))
        for listener in self._listeners:  # one may still be storing a result
            listener.join()

    @property
    def hardware(self) -> Hardware:
        return self._hardware.result()

    def submit(self, task: Task, job: Job, priority: tuple[float, ...] = ()) -> Future[Any]:
        """The lowest priority goes first."""
        with self._lock:
            if self._ended:
                raise self._ended
            ticket = _Ticket(priority, next(self._numbers), task, job)
            heapq.heappush(self._waiting, ticket)
            self._dispatch()
        return ticket.future

    def _dispatch(self) -> None:
        while self._waiting and not self._ended:
            ticket = self._waiting[0]
            in_flight = [other for worker in self._workers for other in worker.tickets.values()]
            if in_flight and any(other.attempts for other in [ticket, *in_flight]):
                return
            worker = next((worker for worker in self._workers if len(worker.tickets) < worker.lanes), None)
            if worker is None:
                wanted = min(self._most_workers(ticket.task), len(in_flight) + len(self._waiting))
                for _ in range(wanted - len(self._workers)):
                    self._start_worker()
                return
            worker.tickets[ticket.number] = heapq.heappop(self._waiting)
            assert worker.process.stdin
            with suppress(OSError):  # it has died, and its listener will hand the ticket back
                if worker.task is not ticket.task:
                    worker.task = ticket.task
                    pickle.dump(ticket.task, worker.process.stdin, protocol=5)
                pickle.dump((ticket.number, ticket.job), worker.process.stdin, protocol=5)
                worker.process.stdin.flush()

    def _most_workers(self, task: Task) -> int:
        if not self._hardware.done() or self.hardware.name != "cpu" or self._failed_starts >= ATTEMPTS:
            return 1
        each = WORKER_BYTES + 3 * task.arrays.inputs.nbytes
        return self._limit or max(1, min(self.cores, len(self._workers) + psutil.virtual_memory().available // each))

    def _start_worker(self) -> None:
        process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **ENVIRONMENT, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            process_group=0,  # Ctrl-C is the parent's to handle
        )
        worker = _Worker(process)
        self._workers.append(worker)
        listener = threading.Thread(target=self._listen, args=(worker,), daemon=True)
        listener.start()
        self._listeners.append(listener)

    def _listen(self, worker: _Worker) -> None:
        assert worker.process.stdin and worker.process.stdout
        try:
            fatal = None
            with worker.process.stdout as answers, suppress(EOFError, pickle.UnpicklingError):
                while fatal is None:
                    fatal = self._receive(worker, pickle.load(answers))
            worker.process.kill()
            code = worker.process.wait()
            with self._lock:
                with suppress(OSError):
                    worker.process.stdin.close()
                self._replace(worker, *(fatal or (None, Crash(f"its worker died with exit code {code}"))))
        except Exception as error:  # such as no memory for a new process; whoever waits must hear of it
            with self._lock:
                self._give_up(ForecastError(f"the workers cannot go on: {error!r}"))

    def _receive(self, worker: _Worker, message: Any) -> tuple[int, Crash] | None:
        """Returns the message if the worker has to be replaced."""
        with self._lock:
            if isinstance(message, ForecastError):
                self._give_up(message)
            if self._ended:
                return None
            if isinstance(message, Hardware):
                worker.lanes, self._failed_starts = min(message.lanes, self._limit or message.lanes), 0
                self.waited += message.waited
                if not self._hardware.done():
                    self._hardware.set_result(message)
                self._dispatch()
                return None
            number, result = message
            if isinstance(result, Crash) and result.retry:
                worker.lanes = -1
                return message
            future = worker.tickets.pop(number).future
            self._dispatch()
        if isinstance(result, ForecastError):
            future.set_exception(result)
        else:
            future.set_result(result)
        return None

    def _replace(self, worker: _Worker, reporter: int | None, crash: Crash) -> None:
        self._workers.remove(worker)
        if self._ended:
            return
        log.warning("Replacing a worker: %s", crash)
        self._failed_starts += worker.lanes == 0
        if self._failed_starts >= ATTEMPTS and not self._workers:
            return self._give_up(ForecastError(f"no worker could be started: {crash}"))
        if crash.memory and len(worker.tickets) > 1:  # too many streams for this card
            self._limit = len(worker.tickets) * 2 // 3
        for number, ticket in worker.tickets.items():
            # Memory runs out in the job that asked for it. Any other fault may have come from any stream.
            ticket.attempts += number == reporter or not crash.memory
            if ticket.attempts < ATTEMPTS:
                heapq.heappush(self._waiting, ticket)
            else:
                ticket.future.set_exception(crash)
        if not self._workers:
            self._start_worker()
        self._dispatch()

    def _give_up(self, error: ForecastError) -> None:
        self._ended = self._ended or error
        for worker in self._workers:
            worker.process.kill()
        tickets = [*self._waiting, *(ticket for worker in self._workers for ticket in worker.tickets.values())]
        for future in [self._hardware, *(ticket.future for ticket in tickets)]:
            if not future.done():
                future.set_exception(error)
