"""The ways around the core network: a linear map, a look at the latest values, and a decoder for each step."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from forecaster.kernels import Dropout

CHANGE_SPANS = (2, 3, 6, 12, 24)
MOVEMENT_SPANS = (3, 12)


class LinearPath(nn.Module):
    """One linear map from a target's past to its future, shared by all targets."""

    start: Tensor

    def __init__(self, lookback: int, horizon: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(lookback + 1, horizon))  # the last row is the intercept
        self.change = nn.Parameter(torch.zeros(lookback + 1, horizon))
        # Adam moves every weight by about the learning rate. Undamped, a long window would drown the start in noise.
        self.damping = min(1.0, 8 / lookback)

    def features(self, past: Tensor) -> Tensor:
        """[batch, lookback, outputs] -> [batch, outputs, lookback + 1]"""
        return F.pad(past.transpose(1, 2), (0, 1), value=1.0)

    def forward(self, lags: Tensor, trained: bool = True) -> Tensor:
        weight = torch.add(self.start, self.change, alpha=self.damping) if trained else self.start
        return (lags @ weight).transpose(1, 2)


class RecentPath(nn.Module):
    """Two dense layers on the last row, on how it differs from recent means, and on how much the targets move.

    Pooling over patches blurs the very latest values, and for the first steps they matter most.
    """

    changes: Tensor
    movements: Tensor

    def __init__(self, lookback: int, targets: int, others: int, fixed: int, width: int, dropout: float) -> None:
        super().__init__()
        changes = -_trailing_means(lookback, CHANGE_SPANS)
        changes[:, -1] += 1
        self.register_buffer("changes", 2 * changes, persistent=False)
        self.register_buffer("movements", _trailing_means(max(1, lookback - 1), MOVEMENT_SPANS), persistent=False)
        inputs = (targets + others) * len(self.changes) + targets * len(self.movements) + others + fixed
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.ReLU(True), Dropout(dropout), nn.Linear(width, width), nn.ReLU(True)
        )

    def features(self, past: Tensor, others: list[Tensor], fixed: list[Tensor]) -> Tensor:
        """`past` and `others` are [batch, lookback, n], and `fixed` are [batch, 1, n]."""
        moves = (past[:, 1:] - past[:, :-1]).abs() if past.shape[1] > 1 else torch.zeros_like(past)
        parts = [
            (self.movements @ moves + 1e-3).log() / 2 + 1,
            *(self.changes @ values for values in [past, *others]),
            *(values[:, -1:] for values in others),
            *fixed,
        ]
        return torch.cat([part.flatten(1) for part in parts], 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features)


class StepDecoder(nn.Module):
    """Corrects each step from the window's summary and what is known about that very step."""

    def __init__(self, summary: int, per_step: int, horizon: int, outputs: int, width: int) -> None:
        super().__init__()
        self.from_summary = nn.Linear(summary, 2 * width)
        self.from_step = nn.Linear(per_step, width, bias=False)
        self.position = nn.Parameter(torch.zeros(horizon, width))
        self.output = nn.Linear(width, outputs, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, summary: Tensor, steps: Tensor) -> Tensor:
        """[batch, summary] and [batch, horizon, per_step] -> [batch, horizon, outputs]."""
        shift, gain = self.from_summary(summary).unsqueeze(1).chunk(2, dim=2)
        hidden = (self.from_step(steps) + self.position + shift).relu_()
        return hidden @ (self.output.weight * (1 + gain)).transpose(1, 2)


def _trailing_means(length: int, spans: tuple[int, ...]) -> Tensor:
    """[spans, length]: each row averages the last few of `length` values, and the last row all of them."""
    sizes = torch.tensor(sorted({min(span, length) for span in (*spans, length)}))[:, None]
    return (torch.arange(length) >= length - sizes) / sizes
