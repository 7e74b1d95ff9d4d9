"""Arrays and designs for tests that train in this process."""

import numpy as np
import torch

from forecaster.data.arrays import Arrays, Columns
from forecaster.models.design import Design
from forecaster.training.jobs import Course, Task, Train
from forecaster.training.lane import Lane
from forecaster.training.loop import train
from forecaster.training.windows import Windows

HORIZON = 3


def wave_task(targets=1, rows=500, seed=0):
    rng = np.random.default_rng(seed)
    waves = np.sin(np.arange(rows)[:, None] / (2 + np.arange(targets))) + 0.1 * rng.normal(size=(rows, targets))
    inputs = np.column_stack([waves, rng.normal(size=(rows, 3))]).astype(np.float32)
    arrays = Arrays(inputs, inputs[:, :targets].copy(), Columns(targets, 1, 1, 1))
    return Task(arrays, HORIZON, np.arange(23, 400 - HORIZON), np.arange(399, rows - HORIZON))


def design(**values):
    small = {"_target_": "forecaster.models.network.Network", "channels": 8, "hidden": 8, "blocks": 1, "lookback": 8}
    return Design.of(small | {"lr": 0.01, "batch": 16} | values)


def fit(task, design, course, checks=None, seed=0, bars=()):
    torch.set_num_threads(1)
    course = Course(planned=course, steps=course) if isinstance(course, int) else course
    work = train(Train(design, seed, course, checks, bars=bars), Windows(task, torch.device("cpu")), Lane())
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def same_weights(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)
