"""Convolution, ReLU and dropout on a CPU.

A time-major sequence [steps, batch, channels] is also one channels-last image, `steps` high and `batch` wide.
oneDNN convolves that in place: nothing is reordered or padded, and its inner loops run along the batch.
"""

from typing import Any

import torch
from torch import Tensor

from forecaster.kernels.taps import live_taps


def as_image(x: Tensor) -> Tensor:
    steps, batch, channels = x.shape
    return x.as_strided((1, channels, steps, batch), (x.numel(), 1, batch * channels, channels))


def image_rows(image: Tensor, first: int, steps: int) -> Tensor:
    return image.permute(0, 2, 3, 1)[0, first : first + steps]


class Convolution(torch.autograd.Function):
    """ops.convolve on a contiguous `x` of the working type. `mask` is dropout's, or None."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, lags: range, relu: bool, mask: Tensor | None
    ) -> Tensor:
        live = live_taps(lags, len(x))
        lags = lags[live]
        filters = weight[live].permute(1, 2, 0).unsqueeze(3).to(x.dtype, memory_format=torch.channels_last)
        # torch pads both ends alike, so a one-sided kernel yields surplus rows, which are cut off without a copy.
        padding = max(lags[0], -lags[-1])
        image = torch.conv2d(as_image(x), filters, bias.to(x.dtype), 1, (padding, 0), (-lags.step, 1))
        y = image_rows(image, padding - lags[0], len(x))
        if relu:
            y.relu_()
        if mask is not None:
            y.mul_(mask)
        ctx.save_for_backward(x, filters, y if relu else None, mask)
        ctx.lags, ctx.live, ctx.weight_shape = lags, live, weight.shape
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, filters, y, mask = ctx.saved_tensors
        lags, (steps, batch, _) = ctx.lags, x.shape
        dy = dy.contiguous()
        if y is not None:
            dy = torch.ops.aten.threshold_backward(dy, y, 0)
        if mask is not None:
            dy.mul_(mask)

        dx = None
        if ctx.needs_input_grad[0]:
            image = torch.conv_transpose2d(as_image(dy), filters, dilation=(-lags.step, 1))
            dx = image_rows(image, lags[0], steps)

        # Each tap's gradient is one product of two shifted row ranges, so padding costs nothing.
        rows = steps * batch
        x_rows, dy_columns = x.view(rows, -1), dy.view(rows, -1).T
        dweight = x.new_zeros(ctx.weight_shape)
        for lag, dtap in zip(lags, dweight.unbind()[ctx.live], strict=True):
            later, earlier = max(lag, 0) * batch, max(-lag, 0) * batch
            torch.mm(dy_columns[:, later : rows - earlier], x_rows[earlier : rows - later], out=dtap)
        return dx, dweight, dy_columns.sum(1), None, None, None
