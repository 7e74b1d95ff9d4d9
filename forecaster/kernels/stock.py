"""The operators in terms of torch's own, as nn.Conv1d, nn.GRU and nn.LSTM call them. Shapes are as in ops.py."""

import torch
import torch.nn.functional as F
from torch import Tensor


def convolve(x: Tensor, weight: Tensor, bias: Tensor, lags: range) -> Tensor:
    padded = F.pad(x.permute(1, 2, 0), (lags[0], -lags[-1]))  # [batch, inputs, steps + padding]
    filters = weight.permute(1, 2, 0).to(x.dtype)
    return F.conv1d(padded, filters, bias.to(x.dtype), dilation=-lags.step).permute(2, 0, 1)


def recur(cell: str, x: Tensor, *weights: Tensor) -> Tensor:
    directions, _, hidden = weights[1].shape
    by_direction = [part.to(x.dtype).unbind() for part in weights]
    flat = [part[direction] for direction in range(directions) for part in by_direction]
    start = x.new_zeros(directions, x.shape[1], hidden)
    # One layer at a time, with no dropout: cuDNN's would draw from a global state.
    options = (True, 1, 0.0, torch.is_grad_enabled(), bool(directions == 2), False)
    if cell == "gru":
        return torch.gru(x, start, flat, *options)[0]
    return torch.lstm(x, (start, start), flat, *options)[0]


def attention_weights(states: Tensor, weight: Tensor, bias: Tensor, score: Tensor) -> Tensor:
    """[steps, batch, 1]"""
    return F.linear(F.linear(states.float(), weight, bias).tanh(), score).softmax(0)


def attend(states: Tensor, weight: Tensor, bias: Tensor, score: Tensor) -> Tensor:
    states = states.float()
    return (attention_weights(states, weight, bias, score) * states).sum(0)
