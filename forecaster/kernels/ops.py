"""The operators that the blocks call."""

import torch

from forecaster.kernels import stock


def prepare(device: torch.device | str) -> None:
    """Call once in each process that trains, before any CUDA graph is captured."""
    torch.set_flush_denormal(True)


convolve = stock.convolve
recur = stock.recur
