"""What each training step is given, worked out for many steps at once.

Taking windows apart needs no weights and many small operators, so it is done in bulk. The results lie in one table on
the device, a row for each step, and a step fetches its row without talking to the host.
"""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from forecaster.models.forecaster import Forecaster, Prepared
from forecaster.training.flat import Layout
from forecaster.training.jobs import Course
from forecaster.training.losses import penalty_weights
from forecaster.training.schedule import averaging_shares, batches, learning_rates
from forecaster.training.windows import Windows

TABLE_VALUES = {"cpu": 2**20, "cuda": 2**23}  # in the windows of one table; a CPU's should stay in its last cache
MOST_STEPS = 128


class Meal(NamedTuple):
    inputs: Prepared
    wanted: Tensor  # [batch, horizon, outputs], zero where nothing was observed
    weights: Tensor  # of the penalties
    learning_rate: Tensor
    averaging_share: Tensor


class Feed:
    def __init__(self, model: Forecaster, windows: Windows, course: Course, seed: int) -> None:
        self.model, self.windows, self.design = model, windows, model.design
        self.rng = np.random.default_rng(seed)
        self.batches = batches(windows.task.train, self.design, self.rng)
        features = model.outputs + windows.columns.total - windows.columns.targets
        values = self.design.batch * (self.design.lookback + windows.horizon) * features
        self.steps = max(1, min(MOST_STEPS, course.planned, TABLE_VALUES[windows.device.type] // values))
        self.cursor = torch.zeros(1, dtype=torch.int64, device=windows.device)

        parts = self._draw()
        self.layout = Layout([None if part is None else part.shape[1:] for part in parts] + [(2,)])
        self.table = torch.empty(self.steps, self.layout.size, device=windows.device)
        *self.columns, self.rates = self.layout.views(self.table)
        self._store(parts)
        self.course: Course | None = None  # that the rates in the table are from

    def serve(self, course: Course, step: int) -> None:
        """Call before each step."""
        if step and step % self.steps == 0:
            self._store(self._draw())
            self.cursor.zero_()
            self.course = None
        if course is not self.course:
            steps, self.course = step - step % self.steps + np.arange(self.steps), course
            rates = [curve(self.design, course, steps) for curve in (learning_rates, averaging_shares)]
            self.rates.copy_(self.windows.send(np.stack(rates, 1)))

    def take(self) -> Meal:
        *inputs, wanted, weights, rates = self.layout.views(self.table.index_select(0, self.cursor)[0])
        self.cursor += 1
        return Meal(Prepared(*inputs), wanted, weights, *rates)

    def _draw(self) -> list[Tensor | None]:
        """The next table's parts, [steps, batch, ...] each."""
        windows, lookback, by_step = self.windows, self.design.lookback, (self.steps, self.design.batch)
        origins = windows.send(np.concatenate(list(islice(self.batches, self.steps))))
        if self.model.outputs < windows.columns.targets:  # one target of each window, however many there are
            picks = windows.send(self.rng.integers(windows.columns.targets, size=math.prod(by_step)))
            window, future, actual = windows.one_target(origins, picks, lookback)
        else:
            window, future, actual = *windows.gather(origins, lookback), windows.actual(origins)
        inputs = [None if part is None else part.unflatten(0, by_step) for part in self.model.prepare(window, future)]
        actual = actual.unflatten(0, by_step)
        return [*inputs, actual.nan_to_num(), penalty_weights(self.design, actual)]

    def _store(self, parts: list[Tensor | None]) -> None:
        for column, part in zip(self.columns, parts, strict=True):
            if part is not None:
                column.copy_(part)
