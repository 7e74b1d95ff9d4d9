"""Convolution, ReLU, dropout and the skip connection on a GPU, in one kernel."""

# mypy: allow-untyped-defs, allow-incomplete-defs

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from forecaster.kernels.gpu.packing import pack_sequence, pack_weights, padded
from forecaster.kernels.gpu.products import Activation, shifted_product, weight_gradients
from forecaster.kernels.noise import Dropout

ROWS, COLUMNS = tl.constexpr(64), tl.constexpr(32)


def convolve(
    x: Tensor, weight: Tensor, bias: Tensor, lags: range, dropout: Dropout | None, skip: Tensor | None
) -> Tensor:
    """ops.convolve for `x` and `skip` of the working type. An active dropout layer must have a Noise."""
    activation = None if dropout is None else Activation()
    if dropout and dropout.active and dropout.noise:
        activation = Activation(dropout.rate, dropout.noise.key, dropout.site)
    return Convolution.apply(x, weight, bias, None if skip is None else skip.contiguous(), lags, activation)


class Convolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        skip: Tensor | None,
        lags: range,
        activation: Activation | None,
    ) -> Tensor:
        (steps, batch, _), outputs = x.shape, weight.shape[1]
        rows, weights = pack_sequence(x), pack_weights(weight, x.dtype)
        y, joined = shifted_product(rows, weights, lags, batch, outputs, bias=bias, activation=activation, skip=skip)
        ctx.save_for_backward(rows, weights, *((y, joined) if activation else ()))
        ctx.lags, ctx.activation, ctx.skips, ctx.inputs = lags, activation, skip is not None, x.shape[2]
        return joined.view(steps, batch, outputs)

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor | None, ...]:
        rows, weights, *results = ctx.saved_tensors
        steps, batch, outputs = dout.shape
        dx = dskip = None
        if ctx.activation:
            dout = dout.contiguous()
            dy = dout.new_empty((steps * batch, padded(outputs)))
            dskip = torch.empty_like(dout) if ctx.skips else None
            activation_gradient_kernel[triton.cdiv(len(dy), ROWS.value), triton.cdiv(dy.shape[1], COLUMNS.value)](
                dout,
                *results,
                dy,
                dy if dskip is None else dskip,
                *dy.shape,
                outputs,
                int(ctx.skips),
                1 / (1 - ctx.activation.rate),
                outputs == padded(outputs),
            )
        else:
            dy = pack_sequence(dout)
        if ctx.needs_input_grad[0]:
            dx = shifted_product(dy, weights, ctx.lags, batch, ctx.inputs, transposed=True)[0].view(steps, batch, -1)
        dweight, dbias = weight_gradients(rows, dy, ctx.lags, batch, (1, outputs, ctx.inputs))
        return dx, dweight, dbias, dskip, None, None


@triton.jit(do_not_specialize=["rows", "width", "skips"])
def activation_gradient_kernel(
    dout, y, joined, dy, dskip, rows, padded_width, width, skips, scale, ALIGNED: tl.constexpr
):
    if ALIGNED:
        width = padded_width  # as in product_kernel
    row = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    cell, inside = row * width + column, (row < rows) & (column < width)
    gradient = tl.load(dout + cell, inside, 0.0).to(tl.float32)
    if skips != 0:
        gradient = tl.where(tl.load(joined + cell, inside, 0.0) > 0, gradient, 0.0)
        tl.store(dskip + cell, gradient, inside)
    # A value is positive only if it passed the ReLU and was kept, so the mask need not be drawn again.
    gradient = tl.where(tl.load(y + cell, inside, 0.0) > 0, gradient * scale, 0.0)
    tl.store(dy + row * padded_width + column, gradient, (row < rows) & (column < padded_width))
