"""Dropout that depends on one candidate's seed and on nothing else in the process."""

import random
from itertools import count

import numpy as np
import torch
from torch import Tensor, nn

from forecaster.kernels.cpu.tape import on_host
from forecaster.kernels.modes import LARGEST_TRITON_BUFFER, stock_only, triton_operators

POOL_OFFSETS = 1 << 16  # how many different masks one pool holds
LEVELS = 1 << 16  # a pool's rate is rounded to a multiple of 1 / LEVELS


class Noise:
    """The source of one model's dropout masks."""

    def __init__(self, seed: int, device: torch.device | str) -> None:
        self.generator = torch.Generator(device).manual_seed(seed)
        self._random = random.Random(seed)
        # The Triton kernels hash this key. It lives on the device so that a replayed graph sees it change.
        self.key = torch.full((1,), self._random.getrandbits(62), dtype=torch.int64, device=device)
        self.next_site = count().__next__  # tells apart the masks that are drawn with one key
        self._pools: dict[tuple[float, torch.dtype, int], Tensor] = {}

    def attach(self, model: nn.Module) -> None:
        """Make every dropout layer in `model` draw from this source. A plug-in's nn.Dropout is replaced by ours."""
        for parent in list(model.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Dropout:
                    setattr(parent, name, Dropout(child.p).train(child.training))
        for layer in model.modules():
            if isinstance(layer, Dropout):
                layer.noise = self

    def advance(self) -> None:
        """Move on to the next training step's masks."""
        self.key.add_(1)

    def pooled_mask(self, rate: float, like: Tensor) -> Tensor:
        """A mask for the CPU, where drawing one costs more than the layer: a run from a pool, at a random offset."""
        size, dtype = like.numel(), like.dtype
        pool = self._pools.get((rate, dtype, size))
        if pool is None:
            words = torch.empty((size + POOL_OFFSETS) // 4 + 1, dtype=torch.int64)
            draws = words.random_(-(2**63), None, generator=self.generator).view(torch.int16)
            kept = draws >= min(round(rate * LEVELS), LEVELS - 1) - LEVELS // 2
            pool = self._pools[rate, dtype, size] = kept.to(dtype).div_(1 - rate)
        offset = np.empty(1, np.int64)  # read through a tensor, so that a replayed step sees it change
        on_host(lambda: offset.fill(self._random.randrange(POOL_OFFSETS)))
        run = pool.unfold(0, size, 1).index_select(0, torch.from_numpy(offset))
        return run.as_strided(like.shape, torch.empty_like(like).stride())  # the same memory order, without any gaps


class Dropout(nn.Module):
    """nn.Dropout with masks from the attached Noise. Until one is attached it uses torch's global generator."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.noise: Noise | None = None

    @property
    def active(self) -> bool:
        return self.training and self.rate > 0

    def mask(self, like: Tensor) -> Tensor:
        """Zero for a dropped value and 1 / (1 - rate) for a kept one."""
        if self.noise and not stock_only.get():
            if "dropout" in triton_operators.get(like.device, ()) and 0 < like.numel() < LARGEST_TRITON_BUFFER:
                from forecaster.kernels.gpu import dropout

                return dropout.mask(self.noise, self.rate, like)
            if like.is_cpu:
                return self.noise.pooled_mask(self.rate, like)
        generator = self.noise.generator if self.noise else None
        return torch.empty_like(like).bernoulli_(1 - self.rate, generator=generator).div_(1 - self.rate)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.mask(x) if self.active else x
