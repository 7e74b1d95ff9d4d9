"""Temporal convolutions: one layer, a residual block of layers, and parallel stacks of blocks."""

import torch
from torch import Tensor, nn

from forecaster.kernels import Dropout, ops
from forecaster.kernels.taps import tap_lags


class ConvLayer(nn.Module):
    """A convolution that keeps the length, then the norm, ReLU, dropout and any skip connection."""

    def __init__(self, inputs: int, channels: int, lags: range, norm: str, dropout: float) -> None:
        super().__init__()
        self.lags = lags
        bound = (inputs * len(lags)) ** -0.5  # as nn.Conv1d
        self.weight = nn.Parameter(torch.empty(len(lags), channels, inputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(channels).uniform_(-bound, bound))
        self.gain = nn.Parameter(self.filter_norms().detach()) if norm == "weight" else None
        self.batch_norm = nn.BatchNorm1d(channels) if norm == "batch" else None
        self.dropout = Dropout(dropout)

    def filter_norms(self) -> Tensor:
        return self.weight.square().sum((0, 2), keepdim=True).sqrt()

    def forward(self, x: Tensor, skip: Tensor | None) -> Tensor:
        weight = self.weight if self.gain is None else self.weight * (self.gain / self.filter_norms())
        if self.batch_norm is None:
            return ops.convolve(x, weight, self.bias, self.lags, self.dropout, skip)
        y = ops.convolve(x, weight, self.bias, self.lags).contiguous()  # torch's fast GPU kernels take no padded rows
        return ops.activate(self.batch_norm(y.flatten(0, 1)).view_as(y), self.dropout, skip)


class ConvBlock(nn.Module):
    """Layers of one dilation, with an optional residual connection around them."""

    def __init__(
        self, inputs: int, channels: int, lags: range, layers: int, residual: bool, norm: str, dropout: float
    ) -> None:
        super().__init__()
        self.residual = residual
        self.layers = nn.ModuleList(
            ConvLayer(channels if layer else inputs, channels, lags, norm, dropout) for layer in range(layers)
        )
        self.resize = nn.Linear(inputs, channels) if residual and inputs != channels else None

    def forward(self, x: Tensor) -> Tensor:
        skip = x if self.residual else None
        if self.resize is not None:
            skip = ops.linear(x, self.resize.weight, self.resize.bias)
        *inner, last = self.layers
        for layer in inner:
            x = layer(x, None)
        return last(x, skip)


class Convolutions(nn.Module):
    """Stacks of blocks with dilations 1, 2, 4, ..., run side by side and concatenated."""

    def __init__(
        self,
        inputs: int,
        style: str,
        channels: int,
        kernel: int,
        blocks: int,
        layers: int,
        residual: bool,
        norm: str,
        dropout: float,
    ) -> None:
        super().__init__()
        branches = {
            "causal": [(kernel, "back")],
            "centred": [(kernel, "around")],
            # Looking ahead is a causal stack on the reversed window, without the two reversals.
            "bidirectional": [(kernel, "back"), (kernel, "ahead")],
            "multiscale": [(kernel, "back"), (kernel + 2, "back"), (kernel + 4, "back")],
        }[style]
        self.stacks = nn.ModuleList()
        for taps, looks in branches:
            stack = nn.Sequential()
            for block in range(blocks):
                lags = tap_lags(taps, 2**block, looks)
                stack.append(ConvBlock(channels if block else inputs, channels, lags, layers, residual, norm, dropout))
            self.stacks.append(stack)
        self.width = channels * len(branches)
        self.receptive_field = 1 + layers * (max(taps for taps, _ in branches) - 1) * (2**blocks - 1)

    def forward(self, x: Tensor) -> Tensor:
        x = ops.arranged(x)  # once, for every stack and skip connection
        outputs = [stack(x) for stack in self.stacks]
        return torch.cat(outputs, 2) if len(outputs) > 1 else outputs[0]
