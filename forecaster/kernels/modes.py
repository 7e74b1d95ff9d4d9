"""What every operator reads: its precision, whether it must be the stock one, and which kernels may be used."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache

import torch

# The type that our kernels multiply in. Unlike autocast, it leaves every other layer in float32.
precision: ContextVar[torch.dtype] = ContextVar("precision", default=torch.float32)
stock_only: ContextVar[bool] = ContextVar("stock_only", default=False)
triton_operators: dict[torch.device, frozenset[str]] = {}  # those that passed the start-up check

LARGEST_TRITON_BUFFER = 2**30  # the kernels index with 32-bit integers
SCAN_TILE = 64  # hidden units that a Triton scan holds at once


def mixed_precision(device: torch.device | str) -> AbstractContextManager[None]:
    """Let the kernels use bfloat16 if the device has it. Weights, their gradients and results stay float32."""
    return setting(precision, torch.bfloat16 if has_bfloat16(torch.device(device)) else torch.float32)


def stock_ops() -> AbstractContextManager[None]:
    """Use nothing but torch's own operators, in float32: for ONNX export, and as the reference in checks."""
    return setting(stock_only, True)


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def setting[Value](switch: ContextVar[Value], value: Value) -> Iterator[None]:
    token = switch.set(value)
    try:
        yield
    finally:
        switch.reset(token)
