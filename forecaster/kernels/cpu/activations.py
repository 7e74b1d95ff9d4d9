"""A tanh that is fast on every CPU."""

import torch
from torch import Tensor

ONE, MINUS_ONE = torch.tensor(1.0), torch.tensor(-1.0)  # a Python number would be wrapped anew on every call


def tanh_(x: Tensor) -> Tensor:
    """In place. torch hands float32 tanh to MKL, which on AMD processors takes six times as long as a sigmoid."""
    if x.dtype != torch.float32:
        return x.tanh_()  # 2 * sigmoid - 1 would lose most of a short mantissa near zero
    return torch.add(MINUS_ONE, x.add_(x).sigmoid_(), alpha=2, out=x)
