"""The parts that every core network is wrapped in: level removal, patches, a linear path and the head.

The core only has to learn what a straight line cannot, and it starts from that line: the head begins at zero.
"""

import pkgutil

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from forecaster.data.arrays import Columns
from forecaster.models.design import Design

# Added to a window's variance before dividing by its spread, so that a flat window cannot blow up.
VARIANCE_FLOOR = 0.1


class Forecaster(nn.Module):
    """window [batch, lookback, features] and future [batch, horizon, ahead] -> [batch, horizon, targets]."""

    def __init__(self, design: Design, columns: Columns, horizon: int) -> None:
        super().__init__()
        self.design, self.columns, self.horizon = design, columns, horizon
        self.outputs = 1 if design.sharing == "each" else columns.targets
        per_step = self.outputs + columns.known + (columns.past if design.covariates else 0)
        per_patch = columns.calendar + (self.outputs if self.shows_level else 0)
        core_class = pkgutil.resolve_name(design.network)
        self.core = core_class(per_step * design.patch_length + per_patch, **design.core)
        self.head = nn.Linear(self.core.width, horizon * self.outputs)
        self.linear = None if design.linear == "none" else LinearPath(design.lookback, horizon)
        if self.linear is not None or design.level != "none":
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        # Declared known-ahead inputs always reach their steps, even where the design asks for no decoder.
        width = design.decoder or (16 if columns.known else 0)
        self.decoder = StepDecoder(self.core.width, columns.ahead, horizon, self.outputs, width) if width else None

    @property
    def shows_level(self) -> bool:
        return self.design.absolute and self.design.level != "none"

    def forward(self, window: Tensor, future: Tensor) -> Tensor:
        targets = window.shape[2] - (self.columns.total - self.columns.targets)
        if targets == self.outputs:
            return self._forecast(window, future)
        forecasts = self._forecast(self._separate(window), future.repeat_interleave(targets, dim=0))
        return forecasts.reshape(-1, targets, self.horizon).transpose(1, 2)

    def attention(self, window: Tensor) -> Tensor | None:
        """Weights [batch, patches], if the core has any."""
        if not hasattr(self.core, "attention"):
            return None
        samples = window if self.outputs == self.columns.targets else self._separate(window)
        weights = self.core.attention(self._prepare(samples)[0])
        return None if weights is None else weights.reshape(len(window), -1, weights.shape[1]).mean(1)

    def _forecast(self, window: Tensor, future: Tensor) -> Tensor:
        patches, past, level, spread = self._prepare(window)
        summary = self.core(patches)
        change = self.head(summary).reshape(-1, self.horizon, self.outputs)
        if self.decoder is not None:
            change = change + self.decoder(summary, future, change)
        if spread is not None:
            change = change * spread
        if self.linear is not None:
            change = change + self.linear(past)
        return change + level

    def _prepare(self, window: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """The core's input [batch, patches, inputs], the targets' past less its level, that level and the spread."""
        design, columns = self.design, self.columns
        past, covariates, known, calendar = window.split(
            [self.outputs, columns.past, columns.known, columns.calendar], 2
        )
        if design.level == "mean":
            level = past.mean(1, keepdim=True)
        else:
            level = past[:, -1:] if design.level == "last" else torch.zeros_like(past[:, -1:])
        past = past - level
        spread = (past.square().mean(1, keepdim=True) + VARIANCE_FLOOR).sqrt() if design.rescale else None
        steps = [past if spread is None else past / spread, known, *([covariates] if design.covariates else [])]

        length, count = design.patch_length, design.patch_count
        padding = length * count - design.lookback  # on the oldest side, so the last patch ends at the origin
        parts = [
            (F.pad(part, (0, 0, padding, 0)) if padding else part).reshape(-1, count, length * part.shape[2])
            for part in steps
            if part.shape[2]
        ]
        if columns.calendar:  # a patch's last stamp says when all of it happened
            parts.append(calendar[:, length - 1 - padding :: length])
        if self.shows_level:
            parts.append(level.expand(-1, count, -1))
        return torch.cat(parts, 2), past, level, spread

    def _separate(self, window: Tensor) -> Tensor:
        """[batch, steps, targets + others] -> [batch * targets, steps, 1 + others]."""
        targets = self.columns.targets
        own = window[:, :, :targets].transpose(1, 2).reshape(-1, self.design.lookback, 1)
        if targets == self.columns.total:  # ONNX misreads the shape of an empty tensor that is repeated
            return own
        return torch.cat([own, window[:, :, targets:].repeat_interleave(targets, dim=0)], 2)


class LinearPath(nn.Module):
    """One linear map from a target's past to its future, shared by all targets."""

    start: Tensor

    def __init__(self, lookback: int, horizon: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.zeros(lookback + 1, horizon))  # the last row is the intercept
        self.change = nn.Parameter(torch.zeros(lookback + 1, horizon))
        # Adam moves every weight by about the learning rate. Undamped, a long window would drown the start in noise.
        self.damping = min(1.0, 8 / lookback)

    def forward(self, past: Tensor) -> Tensor:
        weight = torch.add(self.start, self.change, alpha=self.damping)
        return F.linear(past.transpose(1, 2), weight[:-1].T, weight[-1]).transpose(1, 2)


class StepDecoder(nn.Module):
    """Corrects each step from the window's summary and what is known about that very step."""

    def __init__(self, summary: int, ahead: int, horizon: int, outputs: int, width: int) -> None:
        super().__init__()
        self.from_summary = nn.Linear(summary, 2 * width)
        self.from_step = nn.Linear(ahead + outputs, width, bias=False)
        self.position = nn.Parameter(torch.zeros(horizon, width))
        self.output = nn.Linear(width, outputs, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, summary: Tensor, future: Tensor, draft: Tensor) -> Tensor:
        shift, gain = self.from_summary(summary).unsqueeze(1).chunk(2, dim=2)
        step = torch.cat([future, draft], 2) if future.shape[2] else draft  # see Forecaster._separate
        hidden = self.from_step(step) + self.position + shift
        return self.output(hidden.relu() * (1 + gain))
