"""A default model's step on one CPU core: in the plain loop, in the product as it is written, and from its tape."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from benchmarks.stock import PlainLoop
from benchmarks.tasks import SINGLE_SITE, Development, progress, show

from forecaster import kernels
from forecaster.training.jobs import Course, Train
from forecaster.training.lane import Lane
from forecaster.training.learner import Learner
from forecaster.training.pool import ENVIRONMENT

TURNS, STEPS = 30, 20  # the sides take turns, so that a machine's changing speed reaches them all
COURSE = Course(planned=TURNS * STEPS, steps=TURNS * STEPS)


def measure(data: Path) -> None:
    with patch.dict(os.environ, ENVIRONMENT), ProcessPoolExecutor(1, get_context("spawn")) as like_a_worker:
        like_a_worker.submit(_measure, data).result()


def _measure(data: Path) -> None:
    kernels.prepare("cpu")
    rows = []
    for name in SINGLE_SITE:
        task = Development.of(name, data)
        loop, design = PlainLoop(task.stage.task, "cpu"), task.candidates.fixed({}).design
        eager, taped = (Learner(Train(design, 0, COURSE), loop.windows) for _ in range(2))
        sides = {
            "Plain loop": loop.train(design, 0, COURSE.steps, STEPS),
            "Without the tape": _turns(eager, eager.step),
            "forecaster": _turns(taped, Lane().stepper(taped, COURSE.steps)),
        }
        times = np.median([[_step_time(side) for side in sides.values()] for _ in range(TURNS)], axis=0)
        gains = ", ".join(f"{other / times[-1]:.1f}×" for other in times[:-1])
        rows.append(progress({"Task": name, **dict(zip(sides, times.tolist(), strict=True)), "Gain over each": gains}))
    show("The default model on one core: ms for each step", rows)


def _turns(learner: Learner, step: Callable[[], None]) -> Iterator[None]:
    for taken in count():
        learner.feed.serve(COURSE, taken)
        step()
        if (taken + 1) % STEPS == 0:
            yield


def _step_time(turns: Iterator[object]) -> float:
    began = time.perf_counter()
    next(turns)
    return 1e3 * (time.perf_counter() - began) / STEPS
