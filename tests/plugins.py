"""Networks from outside the package, which misbehave on request."""

from torch import nn


class Fragile(nn.Module):
    """Crashes at any width in `breaks`, and returns NaN at any width in `poisoned`."""

    def __init__(self, inputs, width, breaks=(), poisoned=()):
        super().__init__()
        self.width, self.breaks, self.poisoned = width, breaks, poisoned
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(0.1))

    def forward(self, x):
        if self.width in self.breaks:
            raise RuntimeError(f"width {self.width} is cursed")
        return self.layers(x[:, -1]) * (float("nan") if self.width in self.poisoned else 1)


class Smooth(nn.Module):
    """Plain float32 with no randomness."""

    width = 5

    def __init__(self, inputs):
        super().__init__()
        self.layer = nn.Linear(inputs, self.width)

    def forward(self, x):
        return self.layer(x).tanh().mean(1)
