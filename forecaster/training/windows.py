"""Gathering windows from the rows, on the device that holds them."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from forecaster.models.design import Design
from forecaster.training.jobs import Task
from forecaster.training.start import fit_start

_threads = ThreadPoolExecutor(4)


class Windows:
    def __init__(self, task: Task, device: torch.device) -> None:
        self.task, self.device = task, device
        self.columns, self.horizon = task.arrays.columns, task.horizon
        self.inputs = torch.from_numpy(task.arrays.inputs).to(device).contiguous()
        self.ahead = self.inputs[:, self.columns.total - self.columns.ahead :].contiguous()
        self.targets = torch.from_numpy(task.arrays.targets).to(device).contiguous()
        self._starts: dict[tuple[int, str], Future[np.ndarray]] = {}

    def gather(self, origins: Tensor, lookback: int) -> tuple[Tensor, Tensor]:
        """The window [n, lookback, features] and what is known of its future [n, horizon, ahead]."""
        return _runs(self.inputs, origins - (lookback - 1), lookback), _runs(self.ahead, origins + 1, self.horizon)

    def actual(self, origins: Tensor) -> Tensor:
        """[n, horizon, targets], NaN where nothing was observed."""
        return _runs(self.targets, origins + 1, self.horizon)

    def one_target(self, origins: Tensor, picks: Tensor, lookback: int) -> tuple[Tensor, Tensor, Tensor]:
        """The window, its future and the actual values, as if each origin's pick were the only target."""
        own_inputs, own_targets, others = self._by_target
        at, first = picks * len(self.inputs) + origins, 1 - lookback
        window = torch.cat([_runs(own_inputs, at + first, lookback), _runs(others, origins + first, lookback)], 2)
        return window, _runs(self.ahead, origins + 1, self.horizon), _runs(own_targets, at + 1, self.horizon)

    @cached_property
    def _by_target(self) -> tuple[Tensor, Tensor, Tensor]:
        """The targets one after another, as inputs and as observed, and the other inputs."""
        own, others = self.inputs.tensor_split([self.columns.targets], 1)
        parts = own.T.reshape(-1, 1), self.targets.T.reshape(-1, 1), others.contiguous()
        if self.device.type == "cuda":
            torch.cuda.current_stream().synchronize()  # other streams will read them too
        return parts

    def send(self, array: np.ndarray) -> Tensor:
        """Copy to the device without making the host wait for the current stream."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.device.type == "cuda" else tensor

    def start(self, design: Design) -> Future[np.ndarray]:
        """The linear path's first weights. A thread fits them, so that a GPU's other lanes need not wait."""
        form = design.lookback, design.level
        if form not in self._starts:
            self._starts[form] = _threads.submit(fit_start, self.task, *form)
        return self._starts[form]


def _runs(rows: Tensor, starts: Tensor, length: int) -> Tensor:
    """rows[start : start + length] for each start. Each is one block of memory, and is copied as such."""
    count, width = rows.shape
    if not width:
        return rows.new_empty(len(starts), length, 0)
    overlapping = rows.as_strided((count - length + 1, length * width), (width, 1))
    return overlapping.index_select(0, starts).view(-1, length, width)
