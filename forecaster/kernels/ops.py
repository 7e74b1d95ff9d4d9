"""The operators that the blocks call. Each picks the fastest version that suits its device and sizes.

Sequences are [steps, batch, features]. They come back in the working type (see mixed_precision), with any strides.
"""

import os
import warnings

import torch
from torch import Tensor

from forecaster.kernels import stock
from forecaster.kernels.cpu.attention import Attention
from forecaster.kernels.cpu.convolution import Convolution
from forecaster.kernels.cpu.gru import Gru
from forecaster.kernels.gpu.check import working_operators
from forecaster.kernels.modes import (
    LARGEST_TRITON_BUFFER,
    SCAN_TILE,
    has_bfloat16,
    precision,
    stock_only,
    triton_operators,
)
from forecaster.kernels.noise import Dropout
from forecaster.kernels.taps import NO_LAG

LARGEST_TRITON_HIDDEN = 256  # each program of a scan reads all the recurrent weights at every step


def prepare(device: torch.device | str) -> None:
    """Call first in each process that trains. Until then, no Triton kernel is used."""
    # oneDNN and torch each keep the code for 1,024 shapes, which over a search adds up to a gigabyte.
    # These sizes hold the largest candidate's. Both are read at the first product.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "192")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "96")
    torch.set_flush_denormal(True)  # vanishing gradients would otherwise slow a CPU down many times
    device = torch.empty(0, device=device).device  # "cuda" -> "cuda:0"
    if device.type != "cuda" or device in triton_operators:
        return
    torch.cuda.set_device(device)  # Triton launches on the current device
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.deterministic = True
    # Our weights are not in cuDNN's order, so it copies them on every call, and says so.
    warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")
    triton_operators[device] = working_operators(device) if has_bfloat16(device) else frozenset()


def working_type() -> torch.dtype:
    return torch.float32 if stock_only.get() else precision.get()


def working(x: Tensor) -> Tensor:
    return x.to(working_type())


def arranged(x: Tensor) -> Tensor:
    """A sequence in the working type, laid out so that convolutions need not copy it."""
    if x.requires_grad or not suits_triton("convolution", x, x.shape[0], x.shape[2]):
        return working(x).contiguous()
    from forecaster.kernels.gpu.packing import pack_sequence, unpack_sequence

    return unpack_sequence(pack_sequence(x, working_type()), *x.shape[1:])


def suits_cpu(x: Tensor) -> bool:
    return x.is_cpu and not stock_only.get()


def suits_triton(operator: str, x: Tensor, steps: int, width: int) -> bool:
    """`steps` and `width` bound the operator's buffers. Float32 is left to cuDNN: tensor cores would round it."""
    if working_type() == torch.float32 or operator not in triton_operators.get(x.device, ()):
        return False
    return steps * x.shape[1] * (width + 128) < LARGEST_TRITON_BUFFER  # 128 allows for padding


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return convolve(x, weight.unsqueeze(0), bias, NO_LAG)


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor, lags: range, dropout: Dropout | None = None, skip: Tensor | None = None
) -> Tensor:
    """y[t] = bias + sum of weight[k] @ x[t - lags[k]], with zeros outside the window; weight is [taps, out, in].

    Given a dropout layer, the result is activate(y, dropout, skip).
    """
    x = working(x)
    drops = dropout if dropout and dropout.active else None
    padded_steps = x.shape[0] - len(lags) * lags.step
    if suits_triton("convolution", x, padded_steps, max(weight.shape[1:])) and (not drops or drops.noise):
        from forecaster.kernels.gpu import convolution

        return convolution.convolve(x, weight, bias, lags, dropout, skip)
    if not suits_cpu(x):
        y = stock.convolve(x, weight, bias, lags)
    elif drops:
        mask = drops.mask(x.new_empty((*x.shape[:2], bias.shape[0])))
        return join(Convolution.apply(x.contiguous(), weight, bias, lags, mask), skip)
    else:
        y = Convolution.apply(x.contiguous(), weight, bias, lags, None)
    return activate(y, dropout, skip) if dropout else y


def activate(y: Tensor, dropout: Dropout, skip: Tensor | None) -> Tensor:
    """dropout(relu(y)), and then relu(that + skip) if there is a skip connection."""
    return join(dropout(y.relu()), skip)


def join(y: Tensor, skip: Tensor | None) -> Tensor:
    return y if skip is None else (y + skip).relu_()


def recur(cell: str, x: Tensor, *weights: Tensor) -> Tensor:
    """One "gru" or "lstm" layer from a zero state -> [steps, batch, directions * hidden].

    `weights` are nn.GRU's or nn.LSTM's weight_ih, weight_hh, bias_ih and bias_hh, each stacked by direction.
    """
    x, hidden = working(x), weights[1].shape[2]
    if suits_cpu(x):
        # torch's LSTM is already one fused oneDNN call, in bfloat16 too. Its GRU is a loop of small operators.
        return Gru.apply(x, *weights) if cell == "gru" else stock.recur(cell, x, *weights)
    kernel = f"{'narrow' if hidden <= SCAN_TILE else 'wide'} {cell}"
    if suits_triton(kernel, x, x.shape[0] + 1, max(8 * hidden, x.shape[2])) and hidden <= LARGEST_TRITON_HIDDEN:
        from forecaster.kernels.gpu import recurrent

        return recurrent.recur(cell, x, *weights)
    return stock.recur(cell, x.float(), *weights)


def attend(states: Tensor, weight: Tensor, bias: Tensor, score: Tensor) -> Tensor:
    """The mean of the states, weighted by softmax(score @ tanh(weight @ state + bias)) -> float32 [batch, width]."""
    if suits_cpu(states):
        return Attention.apply(working(states), weight, bias, score)
    if suits_triton("attention", states, states.shape[0], max(2 * len(weight), states.shape[2])):
        from forecaster.kernels.gpu import attention

        return attention.Attention.apply(working(states), weight, bias, score)
    return stock.attend(states, weight, bias, score)
