"""Training losses. A target that was not observed is NaN, and contributes nothing."""

import torch
from torch import Tensor
from torch.nn import functional as F

from forecaster.models.design import Design


def training_loss(design: Design, forecast: Tensor, actual: Tensor) -> Tensor:
    """Both are [batch, horizon, targets]."""
    observed = ~actual.isnan()
    error = forecast - actual.nan_to_num()
    weight, horizon = observed.float(), actual.shape[1]
    if design.far_weight:
        weight = weight * torch.linspace(1, 1 + design.far_weight, horizon, device=actual.device)[:, None]
    loss = _weighted_mean(_penalty(design.loss, error), weight)
    if design.difference_weight and horizon > 1:
        # A forecast that lags has the right level and the wrong changes.
        both = (observed[:, 1:] & observed[:, :-1]).float()
        loss = loss + design.difference_weight * _weighted_mean(error.diff(dim=1).square(), both)
    return loss


def _penalty(kind: str, error: Tensor) -> Tensor:
    if kind == "mse":
        return error * error
    if kind == "mae":
        return error.abs()
    if kind == "huber":
        return F.huber_loss(error, torch.zeros_like(error), reduction="none")
    return 0.7 * error * error + 0.3 * error.abs()


def _weighted_mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * (weight / weight.sum().clamp(min=1))).sum()
