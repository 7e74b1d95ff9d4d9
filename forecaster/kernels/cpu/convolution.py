"""Convolution, ReLU and dropout on a CPU.

A time-major sequence [steps, batch, channels] is also a matrix with `batch` rows for each step. A tap is then one
product of two shifted row ranges, so padding costs nothing. That is the fastest way in float32.

In bfloat16 it would round the sum after every tap. There the sequence is read as one channels-last image, `steps` high
and `batch` wide, which oneDNN convolves as it lies.
"""

from typing import Any

import torch
from torch import Tensor

from forecaster.kernels.taps import live_taps


class Convolution(torch.autograd.Function):
    """ops.convolve on a contiguous `x` of the working type. `mask` is dropout's, and implies the ReLU."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, lags: range, mask: Tensor | None) -> Tensor:
        live = live_taps(lags, x.shape[0])
        lags, filters, slope = lags[live], weight[live], None
        if x.dtype == torch.float32:
            y = _sum_of_taps(x, filters.mT, lags, bias)
        else:
            filters = filters[..., None].permute(1, 2, 0, 3).to(x.dtype, memory_format=torch.channels_last)
            # torch pads both ends alike, so a one-sided kernel yields surplus rows, which are cut off without a copy.
            padding = max(lags[0], -lags[-1])
            image = torch.conv2d(_as_image(x), filters, bias.to(x.dtype), 1, (padding, 0), (-lags.step, 1))
            y = _as_sequence(image, padding - lags[0], x.shape[0])
        if mask is not None:
            slope = torch.ops.aten.threshold_backward.default(mask, y, 0)  # the mask where y > 0, else 0
            y.mul_(slope)
        ctx.save_for_backward(x, filters, slope)
        ctx.lags, ctx.live, ctx.weight_shape = lags, live, weight.shape
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, filters, slope = ctx.saved_tensors
        lags, dx = ctx.lags, None
        dy = (dy if slope is None else slope * dy).contiguous()
        if ctx.needs_input_grad[0] and x.dtype == torch.float32:
            dx = _sum_of_taps(dy, filters, range(-lags.start, -lags.stop, -lags.step))
        elif ctx.needs_input_grad[0]:
            image = torch.conv_transpose2d(_as_image(dy), filters, dilation=(-lags.step, 1))
            dx = _as_sequence(image, lags[0], x.shape[0])

        dweight = x.new_zeros(ctx.weight_shape)
        for lag, dtap in zip(lags, dweight.unbind()[ctx.live], strict=True):
            torch.mm(_rows(dy, lag).T, _rows(x, -lag), out=dtap)
        return dx, dweight, _rows(dy, 0).sum(0), None, None


def _rows(sequence: Tensor, skipped: int) -> Tensor:
    """A contiguous sequence as a matrix, without so many of its first steps, or of its last if that is negative."""
    steps, batch, width = sequence.shape
    start = sequence.storage_offset() + max(skipped, 0) * batch * width
    return sequence.as_strided(((steps - abs(skipped)) * batch, width), (width, 1), start)


def _sum_of_taps(x: Tensor, filters: Tensor, lags: range, bias: Tensor | None = None) -> Tensor:
    """y[t] = bias + the sum of x[t - lags[k]] @ filters[k]"""
    taps, y = dict(zip(lags, filters.unbind(), strict=True)), x.new_empty((*x.shape[:2], filters.shape[2]))
    if bias is None:
        torch.mm(_rows(x, 0), taps.pop(0), out=_rows(y, 0))
    else:
        y.copy_(bias)
    for lag, tap in taps.items():
        _rows(y, lag).addmm_(_rows(x, -lag), tap)
    return y


def _as_image(x: Tensor) -> Tensor:
    steps, batch, channels = x.shape
    return x.as_strided((1, channels, steps, batch), (x.numel(), 1, batch * channels, channels))


def _as_sequence(image: Tensor, first: int, steps: int) -> Tensor:
    _, channels, _, batch = image.shape
    _, channel_stride, step_stride, batch_stride = image.stride()
    return image.as_strided((steps, batch, channels), (step_stride, batch_stride, channel_stride), first * step_stride)
