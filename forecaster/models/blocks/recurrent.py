"""GRU and LSTM layers."""

import torch
from torch import Tensor, nn

from forecaster.kernels import ops

GATES = {"gru": 3, "lstm": 4}


class RecurrentLayer(nn.Module):
    """One layer of nn.GRU or nn.LSTM, with the directions' weights stacked so that they run together."""

    def __init__(self, inputs: int, cell: str, hidden: int, bidirectional: bool) -> None:
        super().__init__()
        self.cell = cell
        directions = 2 if bidirectional else 1
        self.width = directions * hidden

        def parameter(*columns: int) -> nn.Parameter:
            bound = hidden**-0.5  # as nn.GRU and nn.LSTM
            return nn.Parameter(torch.empty(directions, GATES[cell] * hidden, *columns).uniform_(-bound, bound))

        self.w_input, self.w_hidden = parameter(inputs), parameter(hidden)
        self.b_input, self.b_hidden = parameter(), parameter()

    def forward(self, x: Tensor) -> Tensor:
        return ops.recur(self.cell, x, self.w_input, self.w_hidden, self.b_input, self.b_hidden)
