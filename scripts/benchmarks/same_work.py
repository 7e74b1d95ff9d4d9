"""The same candidates, shapes and steps: through the product, a plain loop, and that loop in worker processes."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.stock import PlainLoop
from benchmarks.tasks import Development, show

from forecaster.models.design import Design
from forecaster.training.jobs import Course, Task, Train
from forecaster.training.pool import Pool

RECIPES = {"TCN-BiGRU-Attention": "recipe/ooa", "BiTCN-BiGRU": "recipe/cpo", "BiLSTM": "recipe/gwo"}
SHAPE = {"dataset.target": "OT", "dataset.calendar": False, "window.lookback": 48, "window.horizon": 12}
WARM_UP = 2  # steps of each candidate, untimed on every side: imports, compilation and caches

loop: PlainLoop  # one in each worker process


def measure(data: Path, pool: Pool) -> None:
    on_gpu = pool.hardware.name != "cpu"
    count, steps, processes = (24, 300, (4, 12)) if on_gpu else (4 * pool.cores, 20, (pool.cores,))
    rows = []
    for name, model in RECIPES.items():
        task = Development.of("etth1_96", data, model=model, **SHAPE, **{"model.batch": 64})
        points = np.random.default_rng(0).random((count, len(task.candidates.space.dimensions)))
        designs = [task.candidates.at(point).design for point in points]
        work = (task.stage.task, designs, steps, "cuda" if on_gpu else "cpu")
        seconds = {
            "Plain loop": _stock(*work, processes=1, threads=pool.cores),
            "Worker processes": min(_stock(*work, processes=number, threads=1) for number in processes),
            "forecaster": _ours(task.stage.task, designs, steps, pool),
        }
        gains = {
            f"Against the {side.lower()}": f"{seconds[side] / seconds['forecaster']:.1f}×" for side in list(seconds)[:2]
        }
        rows.append({"Network": name, **{side: 1e3 * s / (count * steps) for side, s in seconds.items()}, **gains})
    show(f"Same work on {pool.hardware.name}: ms for each step of {count} candidates × {steps} steps", rows)


def _ours(task: Task, designs: list[Design], steps: int, pool: Pool) -> float:
    for length in (WARM_UP, WARM_UP, steps):  # further workers start only once there is work for them
        began = time.perf_counter()
        jobs = [Train(design, seed, Course(planned=length, steps=length)) for seed, design in enumerate(designs)]
        if any(future.result().outcome.steps != length for future in [pool.submit(task, job) for job in jobs]):
            raise RuntimeError("a candidate stopped early, so the work is not the same")
    return time.perf_counter() - began


def _stock(task: Task, designs: list[Design], steps: int, device: str, processes: int, threads: int) -> float:
    with ProcessPoolExecutor(processes, get_context("spawn"), _start, (task, device, threads)) as executor:
        for length in (WARM_UP, steps):
            began = time.perf_counter()
            list(executor.map(_train, designs, range(len(designs)), [length] * len(designs)))
        return time.perf_counter() - began


def _start(*arguments: Any) -> None:
    global loop
    loop = PlainLoop(*arguments)


def _train(design: Design, seed: int, steps: int) -> None:
    for model in loop.train(design, seed, steps, steps):
        next(model.parameters()).cpu()  # waits for the device
