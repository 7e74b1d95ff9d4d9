"""Ways to reduce a sequence [steps, batch, width] to one vector per window, and attention over the inputs."""

import torch
from torch import Tensor, nn

from forecaster.kernels import ops, stock


class FinalState(nn.Module):
    """The state that has seen the whole window: the last step's, or the first step's for a backward direction."""

    def __init__(self, two_way: bool) -> None:
        super().__init__()
        self.two_way = two_way

    def forward(self, states: Tensor) -> Tensor:
        if not self.two_way:
            return states[-1].float()
        half = states.shape[2] // 2
        return torch.cat([states[-1, :, :half], states[0, :, half:]], 1).float()


class AdditiveAttention(nn.Module):
    """A mean over steps, weighted by softmax(v . tanh(W state + b))."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, size)
        self.score = nn.Linear(size, 1, bias=False)  # softmax would cancel a bias

    def weights(self, states: Tensor) -> Tensor:
        """[steps, batch]"""
        return stock.attention_weights(states, self.project.weight, self.project.bias, self.score.weight).squeeze(2)

    def forward(self, states: Tensor) -> Tensor:
        return ops.attend(states, self.project.weight, self.project.bias, self.score.weight)


class DotAttention(nn.Module):
    """Multi-head scaled dot-product attention, with the final state as the query.

    With one query, the key and value projections can be applied to the query and to the weighted mean,
    once per window instead of once per step. The result is the same.
    """

    def __init__(self, width: int, heads: int, key_size: int, two_way: bool) -> None:
        super().__init__()
        self.heads, self.key_size = heads, key_size
        self.final = FinalState(two_way)
        self.query = nn.Linear(width, heads * key_size)
        # Softmax would cancel a key bias, and the output's bias absorbs a value bias.
        self.key = nn.Linear(width, heads * key_size, bias=False)
        self.value = nn.Linear(width, heads * key_size, bias=False)
        self.output = nn.Linear(heads * key_size, width)

    def head_weights(self, states: Tensor) -> Tensor:
        """[batch, heads, steps]"""
        queries = self.query(self.final(states)).view(-1, self.heads, self.key_size) * self.key_size**-0.5
        probes = queries.transpose(0, 1) @ self.key.weight.view(self.heads, self.key_size, -1)  # [heads, batch, width]
        return (probes.transpose(0, 1) @ states.permute(1, 2, 0)).softmax(2)

    def weights(self, states: Tensor) -> Tensor:
        """[steps, batch], the mean of the heads"""
        return self.head_weights(states.float()).mean(1).T

    def forward(self, states: Tensor) -> Tensor:
        states = states.float()
        means = self.head_weights(states) @ states.transpose(0, 1)  # [batch, heads, width]
        values = means.transpose(0, 1) @ self.value.weight.view(self.heads, self.key_size, -1).transpose(1, 2)
        return self.output(values.transpose(0, 1).flatten(1))


class VariableAttention(nn.Module):
    """Reweights the inputs of each step by a softmax over them, scaled so that equal weights change nothing."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.score = nn.Linear(inputs, inputs)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.score(x).softmax(2) * self.score.out_features
