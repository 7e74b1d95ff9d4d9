"""Convolution, ReLU and dropout on a CPU.

A time-major sequence [steps, batch, channels] is also one channels-last image, `steps` high and `batch` wide.
oneDNN convolves that as it lies: nothing is reordered or padded, and its inner loops run along the batch.
"""

from typing import Any

import torch
from torch import Tensor

from forecaster.kernels.taps import live_taps


def as_image(x: Tensor) -> Tensor:
    steps, batch, channels = x.shape
    return x.as_strided((1, channels, steps, batch), (x.numel(), 1, batch * channels, channels))


def as_sequence(image: Tensor, first: int, steps: int) -> Tensor:
    _, channels, _, batch = image.shape
    _, channel_stride, step_stride, batch_stride = image.stride()
    return image.as_strided((steps, batch, channels), (step_stride, batch_stride, channel_stride), first * step_stride)


class Convolution(torch.autograd.Function):
    """ops.convolve on a contiguous `x` of the working type. `mask` is dropout's, and implies the ReLU."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, lags: range, mask: Tensor | None) -> Tensor:
        steps = x.shape[0]
        live = live_taps(lags, steps)
        lags = lags[live]
        filters = weight[live, :, :, None].permute(1, 2, 0, 3).to(x.dtype, memory_format=torch.channels_last)
        # torch pads both ends alike, so a one-sided kernel yields surplus rows, which are cut off without a copy.
        padding = max(lags[0], -lags[-1])
        image = torch.conv2d(as_image(x), filters, bias.to(x.dtype), 1, (padding, 0), (-lags.step, 1))
        y, slope = as_sequence(image, padding - lags[0], steps), None
        if mask is not None:
            slope = torch.ops.aten.threshold_backward.default(mask, y, 0)  # the mask where y > 0, else 0
            y.mul_(slope)
        ctx.save_for_backward(x, filters, slope)
        ctx.lags, ctx.live, ctx.weight_shape = lags, live, weight.shape
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, filters, slope = ctx.saved_tensors
        lags, (steps, batch, _) = ctx.lags, x.shape
        dy = (dy if slope is None else slope * dy).contiguous()
        dx = None
        if ctx.needs_input_grad[0]:
            dx = as_sequence(torch.conv_transpose2d(as_image(dy), filters, dilation=(-lags.step, 1)), lags[0], steps)

        # Each tap's gradient is one product of two shifted row ranges, so padding costs nothing.
        rows = steps * batch
        x_rows, dy_columns = x.view(rows, -1), dy.view(rows, -1).T
        dweight = x.new_zeros(ctx.weight_shape)
        for lag, dtap in zip(lags, dweight.unbind()[ctx.live], strict=True):
            later, earlier = max(lag, 0) * batch, max(-lag, 0) * batch
            torch.mm(dy_columns[:, later : rows - earlier], x_rows[earlier : rows - later], out=dtap)
        return dx, dweight, dy_columns.sum(1), None, None
