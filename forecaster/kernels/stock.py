"""The operators in terms of torch's own, as nn.Conv1d, nn.GRU and nn.LSTM call them. Shapes are as in ops.py."""

import torch
import torch.nn.functional as F
from torch import Tensor


def convolve(x: Tensor, weight: Tensor, bias: Tensor, lags: range) -> Tensor:
    padded = F.pad(x.float().permute(1, 2, 0), (lags[0], -lags[-1]))  # [batch, inputs, steps + padding]
    return F.conv1d(padded, weight.permute(2, 1, 0), bias, dilation=-lags.step).permute(2, 0, 1)


def recur(cell: str, x: Tensor, w_input: Tensor, w_hidden: Tensor, b_input: Tensor, b_hidden: Tensor) -> Tensor:
    directions, _, hidden = w_hidden.shape
    weights = [part[direction] for direction in range(directions) for part in (w_input, w_hidden, b_input, b_hidden)]
    x = x.float()
    start = x.new_zeros(directions, x.shape[1], hidden)
    # One layer at a time, with no dropout: cuDNN's would draw from a global state.
    options = (True, 1, 0.0, torch.is_grad_enabled(), bool(directions == 2), False)
    if cell == "gru":
        return torch.gru(x, start, weights, *options)[0]
    return torch.lstm(x, (start, start), weights, *options)[0]
