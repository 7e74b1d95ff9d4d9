"""What every core network is wrapped in: level removal, patches, the paths around it and the head.

The core only has to learn what a straight line cannot, and it starts from that line: the head begins at zero.
"""

import pkgutil
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from forecaster.data.arrays import Columns, season_earlier
from forecaster.kernels import Dropout
from forecaster.models.design import Design
from forecaster.models.paths import LinearPath, RecentPath, StepDecoder

# Added to a window's variance before dividing by its spread, so that a flat window cannot blow up.
VARIANCE_FLOOR = 0.1
FIRST_LOG_VARIANCE = -1.5  # a typical squared error on a scaled target


@dataclass(frozen=True)
class _Inputs:
    """A window taken apart. Lists leave out empty tensors, whose shapes ONNX misreads."""

    past: Tensor  # [batch, lookback, outputs], less the level
    level: Tensor  # [batch, 1, outputs]
    spread: Tensor | None  # likewise
    others: list[Tensor]  # [batch, lookback, n] each
    calendar: list[Tensor]

    @property
    def shape(self) -> Tensor:
        """The past as the network sees it."""
        return self.past if self.spread is None else self.past / self.spread


class Prepared(NamedTuple):
    """All that follows from the samples without any weight, so that training can compute it for many steps at once."""

    patches: Tensor  # [batch, patches, inputs]
    level: Tensor  # [batch, 1, outputs]
    spread: Tensor | None  # likewise
    lags: Tensor | None  # for the linear path
    latest: Tensor | None  # for the recent path
    future: Tensor | None  # for the decoder


class Estimate(NamedTuple):
    """What training compares with the actual values. Both are [batch, horizon, outputs]."""

    forecast: Tensor
    log_variance: Tensor | None = None  # of the forecast's error, for the Gaussian loss


class Forecaster(nn.Module):
    """window [batch, lookback, features] and future [batch, horizon, ahead] -> [batch, horizon, targets]."""

    def __init__(self, design: Design, columns: Columns, horizon: int) -> None:
        super().__init__()
        self.design, self.columns, self.horizon = design, columns, horizon
        self.outputs = outputs = 1 if design.sharing == "each" else columns.targets
        self.hides_level = design.level != "none" and not design.absolute
        others = columns.known + (columns.past if design.covariates else 0)
        fixed = columns.calendar + (0 if self.hides_level else outputs)
        per_patch = fixed - (outputs if design.level == "none" else 0)

        self.input_dropout = Dropout(design.input_dropout)
        core_class = pkgutil.resolve_name(design.network)
        self.core = core_class((outputs + others) * design.patch_length + per_patch, **design.core)
        self.linear = None if design.linear == "none" else LinearPath(design.lookback, horizon)
        self.recent = None
        if design.recent:
            self.recent = RecentPath(design.lookback, outputs, others, fixed, design.recent, design.input_dropout)
        summary = self.core.width + design.recent
        self.head = nn.Linear(summary, horizon * outputs)
        if self.linear is not None or design.level != "none":
            nn.init.zeros_(self.head.weight)
            nn.init.zeros_(self.head.bias)
        # Declared known-ahead inputs always reach their steps, even where the design asks for no decoder.
        width = design.decoder or (16 if columns.known else 0)
        self.echoes = 0 < design.echo <= design.lookback
        per_step = 2 * outputs + columns.ahead + (outputs + others if self.echoes else 0)
        self.decoder = StepDecoder(summary, per_step, horizon, outputs, width) if width else None
        self.variance = nn.Linear(summary, horizon * outputs) if design.loss == "gaussian" else None
        if self.variance is not None:
            nn.init.zeros_(self.variance.weight)
            nn.init.constant_(self.variance.bias, FIRST_LOG_VARIANCE)

    def forward(self, window: Tensor, future: Tensor) -> Tensor:
        targets, forecasts = self.columns.targets, self.finish(self.prepare(*self.samples(window, future)))
        return forecasts if targets == self.outputs else forecasts.reshape(-1, targets, self.horizon).transpose(1, 2)

    def samples(self, window: Tensor, future: Tensor) -> tuple[Tensor, Tensor]:
        """One for each window, or one for each of its targets if the network takes them alone."""
        if self.columns.targets == self.outputs:
            return window, future
        return self._separate(window), future.repeat_interleave(self.columns.targets, dim=0)

    def attention(self, window: Tensor) -> Tensor | None:
        """Weights [batch, patches], if the core has any."""
        if not hasattr(self.core, "attention"):
            return None
        samples = window if self.outputs == self.columns.targets else self._separate(window)
        weights = self.core.attention(self._patches(self._take_apart(samples)))
        return None if weights is None else weights.reshape(len(window), -1, weights.shape[1]).mean(1)

    def prepare(self, window: Tensor, future: Tensor) -> Prepared:
        """`window` has only as many targets as the network has outputs."""
        inputs, latest = self._take_apart(window), None
        if self.recent is not None:
            last = inputs.level + inputs.past[:, -1:]
            fixed = [*(values[:, -1:] for values in inputs.calendar), *([] if self.hides_level else [last])]
            latest = self.recent.features(inputs.shape, inputs.others, fixed)
        lags = None if self.linear is None else self.linear.features(inputs.past)
        ahead = None if self.decoder is None else self._about_steps(inputs, future)
        return Prepared(self._patches(inputs), inputs.level, inputs.spread, lags, latest, ahead)

    def finish(self, inputs: Prepared) -> Tensor:
        confidence = self.design.confidence
        if confidence == 1:
            return self._change(self._summary(inputs), inputs) + inputs.level
        start = torch.zeros_like(inputs.level).expand(-1, self.horizon, -1)
        if self.linear is not None:
            start = self.linear(inputs.lags, trained=False)
        if confidence > 0:
            start = start + confidence * (self._change(self._summary(inputs), inputs) - start)
        return start + inputs.level

    def estimate(self, inputs: Prepared) -> Estimate:
        summary = self._summary(inputs)
        forecast = self._change(summary, inputs) + inputs.level
        if self.variance is None:
            return Estimate(forecast)
        log_variance = self.variance(summary).view_as(forecast)
        return Estimate(forecast, log_variance if inputs.spread is None else log_variance + 2 * inputs.spread.log())

    def _summary(self, inputs: Prepared) -> Tensor:
        summary = self.core(inputs.patches)
        return summary if self.recent is None else torch.cat([summary, self.recent(inputs.latest)], 1)

    def _change(self, summary: Tensor, inputs: Prepared) -> Tensor:
        """The forecast less the level."""
        change = self.head(summary).reshape(-1, self.horizon, self.outputs)
        line = None if self.linear is None else self.linear(inputs.lags)
        if self.decoder is not None:
            shown = torch.zeros_like(change) if line is None else line
            steps = [change, shown if self.hides_level else shown + inputs.level]
            steps += [] if inputs.future is None else [inputs.future]
            change = change + self.decoder(summary, torch.cat(steps, 2))
        change = change if inputs.spread is None else change * inputs.spread
        return change if line is None else change + line

    def _take_apart(self, window: Tensor) -> _Inputs:
        design, columns = self.design, self.columns
        if self.input_dropout.active:  # whole inputs are hidden, never the targets, and the rest keep their scale
            kept = (self.input_dropout.mask(window[:, :1, self.outputs :]) > 0).to(window.dtype)
            window = window * F.pad(kept, (self.outputs, 0), value=1.0)
        widths = [self.outputs, columns.past, columns.known, columns.calendar]
        past, covariates, known, calendar = window.split(widths, 2)
        past = past.contiguous()
        if design.level == "mean":
            level = past.mean(1, keepdim=True)
        else:
            level = past[:, -1:] if design.level == "last" else torch.zeros_like(past[:, -1:])
        past = past - level
        spread = (past.square().mean(1, keepdim=True) + VARIANCE_FLOOR).sqrt() if design.rescale else None
        if design.covariates == "changes":  # slow inputs' levels let a network recognise each training day
            covariates = covariates - covariates[:, -1:]
        others = [part.contiguous() for part in [known, *([covariates] if design.covariates else [])] if part.shape[2]]
        return _Inputs(past, level, spread, others, [calendar] if columns.calendar else [])

    def _about_steps(self, inputs: _Inputs, future: Tensor) -> Tensor | None:
        """What is known of each step, and of the latest time in the window at the same point of the season."""
        parts = [future] if future.shape[2] else []
        if self.echoes:
            steps = torch.arange(1, self.horizon + 1, device=future.device)
            earlier = self.design.lookback - 1 + season_earlier(steps, self.design.echo)
            parts += [part.index_select(1, earlier) for part in [inputs.shape, *inputs.others]]
        return torch.cat(parts, 2) if parts else None

    def _patches(self, inputs: _Inputs) -> Tensor:
        """The core's input: [batch, patches, inputs]."""
        length, count, steps = self.design.patch_length, self.design.patch_count, self.design.core_steps
        first = self.design.lookback - steps
        padding = length * count - steps  # on the oldest side, so the last patch ends at the origin
        seen = [part[:, first:] for part in [inputs.shape, *inputs.others]]
        parts = [
            (F.pad(part, (0, 0, padding, 0)) if padding else part).reshape(-1, count, length * part.shape[2])
            for part in seen
        ]
        parts += [values[:, first + length - 1 - padding :: length] for values in inputs.calendar]  # a stamp a patch
        if self.design.level != "none" and not self.hides_level:
            parts.append(inputs.level.expand(-1, count, -1))
        return torch.cat(parts, 2)

    def _separate(self, window: Tensor) -> Tensor:
        """[batch, steps, targets + others] -> [batch * targets, steps, 1 + others]."""
        targets = self.columns.targets
        own = window[:, :, :targets].transpose(1, 2).reshape(-1, self.design.lookback, 1)
        if targets == self.columns.total:
            return own
        return torch.cat([own, window[:, :, targets:].repeat_interleave(targets, dim=0)], 2)
