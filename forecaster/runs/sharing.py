"""Jobs side by side on one machine, in processes that end with the command that started them."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from joblib import register_parallel_backend
from joblib.parallel import LokyBackend


@dataclass(frozen=True)
class Share:
    """This job is one of `jobs` that run side by side on the machine."""

    sweep: Path
    jobs: int


def tie_joblib_to_this_process() -> None:
    """Its processes would otherwise go on training, and holding their folders, after a `kill -9`."""
    register_parallel_backend("loky", partial(LokyBackend, initializer=_follow, initargs=(os.getpid(),)))


def side_by_side(work: Callable[[Path], None], jobs: Sequence[Path], parallel: int) -> Iterator[tuple[Path, int]]:
    """Yields each job with its exit code. Unlike in a pool, a process that is killed takes no other with it."""
    waiting, running = deque(jobs), dict[Any, tuple[Path, Any]]()
    while waiting or running:
        while waiting and len(running) < parallel:
            job = waiting.popleft()
            process = multiprocessing.get_context("spawn").Process(
                target=_work_for, args=(os.getpid(), work, job), daemon=True
            )
            process.start()
            running[process.sentinel] = job, process
        for sentinel in wait(list(running)):
            job, ended = running.pop(sentinel)
            ended.join()
            yield job, ended.exitcode


def _work_for(parent: int, work: Callable[[Path], None], job: Path) -> None:
    _follow(parent)
    work(job)


def _follow(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=watch, daemon=True).start()
