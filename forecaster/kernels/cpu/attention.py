"""Additive attention on a CPU, with the batch as the innermost axis, as the GRU leaves it."""

from typing import Any

import torch
from torch import Tensor

from forecaster.kernels.cpu.activations import tanh_


class Attention(torch.autograd.Function):
    """ops.attend for `states` of the working type. Only the products with `weight` are done in that type."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, score: Tensor) -> Tensor:
        steps, batch, width = states.shape
        rows = states.permute(2, 0, 1).contiguous().view(width, steps * batch)
        weight = weight.to(rows.dtype)
        keys = tanh_(torch.mm(weight, rows).float().add_(bias.unsqueeze(1)))  # [size, steps * batch]
        shares = torch.mm(score, keys).view(steps, batch).softmax(0)
        values = rows.float().view(width, steps, batch)
        ctx.save_for_backward(rows, values, weight, score, keys, shares)
        return (values * shares).sum(1).T.contiguous()

    @staticmethod
    def backward(ctx: Any, dpooled: Tensor) -> tuple[Tensor, ...]:
        rows, values, weight, score, keys, shares = ctx.saved_tensors
        dpooled = dpooled.T.contiguous().unsqueeze(1)  # [width, 1, batch]
        dshares = (values * dpooled).sum(0)
        dscores = torch._softmax_backward_data(dshares, shares, 0, shares.dtype).view(1, -1)
        dkeys = torch.ops.aten.tanh_backward(score.T * dscores, keys)
        dbias, dkeys = dkeys.sum(1), dkeys.to(rows.dtype)
        drows = (dpooled * shares).to(rows.dtype).view_as(rows).addmm_(weight.T, dkeys)
        return drows.view_as(values).permute(1, 2, 0), torch.mm(dkeys, rows.T), dbias, torch.mm(dscores, keys.T)
