"""The operators that the blocks call. Each picks the fastest version that suits its device and sizes.

Sequences are [steps, batch, features]. They come back in the working type (see mixed_precision), with any strides.
"""

import torch
from torch import Tensor

from forecaster.kernels import stock
from forecaster.kernels.cpu.attention import Attention
from forecaster.kernels.cpu.convolution import Convolution
from forecaster.kernels.cpu.gru import Gru
from forecaster.kernels.modes import precision, stock_only
from forecaster.kernels.noise import Dropout


def prepare(device: torch.device | str) -> None:
    """Call once in each process that trains, before any CUDA graph is captured."""
    torch.set_flush_denormal(True)


def working(x: Tensor) -> Tensor:
    return x.to(torch.float32 if stock_only.get() else precision.get())


def tuned_for_cpu(x: Tensor) -> bool:
    return x.is_cpu and not stock_only.get()


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return stock.linear(working(x), weight, bias)


def convolve(x: Tensor, weight: Tensor, bias: Tensor, lags: range, dropout: Dropout | None = None) -> Tensor:
    """y[t] = bias + sum of weight[k] @ x[t - lags[k]], with zeros outside the window; weight is [taps, out, in].

    Given a dropout layer, the result is dropout(relu(y)).
    """
    x = working(x)
    if tuned_for_cpu(x):
        mask = dropout.mask(x.new_empty((*x.shape[:2], len(bias)))) if dropout and dropout.active else None
        return Convolution.apply(x.contiguous(), weight, bias, lags, dropout is not None, mask)
    y = stock.convolve(x, weight, bias, lags)
    return dropout(y.relu()) if dropout else y


def recur(cell: str, x: Tensor, *weights: Tensor) -> Tensor:
    """One "gru" or "lstm" layer from a zero state -> [steps, batch, directions * hidden].

    `weights` are nn.GRU's or nn.LSTM's weight_ih, weight_hh, bias_ih and bias_hh, each stacked by direction.
    """
    x = working(x)
    if tuned_for_cpu(x) and cell == "gru":
        return Gru.apply(x, *weights)
    return stock.recur(cell, x, *weights)  # on a CPU, torch's LSTM is already one fused oneDNN call


def attend(states: Tensor, weight: Tensor, bias: Tensor, score: Tensor) -> Tensor:
    """The mean of the states, weighted by softmax(score @ tanh(weight @ state + bias)) -> float32 [batch, width]."""
    if tuned_for_cpu(states):
        return Attention.apply(working(states), weight, bias, score)
    return stock.attend(states, weight, bias, score)
