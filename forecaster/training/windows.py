"""Gathering windows from the rows, on the device that holds them."""

import numpy as np
import torch
from torch import Tensor

from forecaster.ridge import Ridge
from forecaster.training.jobs import Task


class Windows:
    def __init__(self, task: Task, device: torch.device) -> None:
        self.task, self.device = task, device
        self.columns, self.horizon = task.arrays.columns, task.horizon
        self.inputs = torch.from_numpy(task.arrays.inputs).to(device).contiguous()
        self.ahead = self.inputs[:, self.columns.total - self.columns.ahead :].contiguous()
        self.targets = torch.from_numpy(task.arrays.targets).to(device).contiguous()
        self._ridges: dict[tuple[int, str], np.ndarray] = {}

    def gather(self, origins: Tensor, lookback: int) -> tuple[Tensor, Tensor]:
        """The window [n, lookback, features] and what is known of its future [n, horizon, ahead]."""
        return _runs(self.inputs, origins - (lookback - 1), lookback), _runs(self.ahead, origins + 1, self.horizon)

    def actual(self, origins: Tensor) -> Tensor:
        """[n, horizon, targets], NaN where nothing was observed."""
        return _runs(self.targets, origins + 1, self.horizon)

    def send(self, array: np.ndarray) -> Tensor:
        """Copy to the device without making the host wait for the current stream."""
        tensor = torch.from_numpy(np.ascontiguousarray(array))
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.device.type == "cuda" else tensor

    def ridge(self, lookback: int, level: str) -> np.ndarray:
        """Ridge weights for the linear path. The penalty is chosen within the training rows, as a retrain must."""
        if (lookback, level) not in self._ridges:
            ridge, arrays, origins = Ridge(lookback, self.horizon, level), self.task.arrays, self.task.train
            cut = len(origins) * 4 // 5
            _, penalty = ridge.choose_penalty(arrays, origins[: max(1, cut - self.horizon)], origins[cut:])
            weights = ridge.fit(arrays, origins, penalty)  # for the latest lags only, if the window is very long
            self._ridges[lookback, level] = np.pad(weights, ((lookback + 1 - len(weights), 0), (0, 0)))
        return self._ridges[lookback, level]


def _runs(rows: Tensor, starts: Tensor, length: int) -> Tensor:
    """rows[start : start + length] for each start. Each is one block of memory, and is copied as such."""
    count, width = rows.shape
    if not width:
        return rows.new_empty(len(starts), length, 0)
    overlapping = rows.as_strided((count - length + 1, length * width), (width, 1))
    return overlapping.index_select(0, starts).view(-1, length, width)
