"""Training losses, as penalties and their weights. A target that was not observed is NaN, and has no weight."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from forecaster.models.design import Design
from forecaster.models.forecaster import Estimate

PENALTIES: dict[str, Callable[..., Tensor]] = {"mse": F.mse_loss, "mae": F.l1_loss, "huber": F.huber_loss}
# Added to each squared error in the Gaussian loss, so that exact forecasts, as of calm nights, do not take all weight.
LEAST_VARIANCE = 0.05
LEAST_LOG_VARIANCE = -6.0  # far below that: only an outlying window gets there, and it must not overflow


def penalties(design: Design, estimate: Estimate, wanted: Tensor) -> Tensor:
    """One for each value, followed along the horizon by one for each change from step to step, if those count."""
    forecast, log_variance = estimate
    if log_variance is not None:  # a window that is known to be hard to forecast counts less, and is not memorised
        squares = F.mse_loss(forecast, wanted, reduction="none") + LEAST_VARIANCE
        log_variance = log_variance.clamp(min=LEAST_LOG_VARIANCE)
        each = torch.addcmul(log_variance, squares, (-log_variance).exp())
    elif design.loss == "blend":
        size = F.l1_loss(forecast, wanted, reduction="none")
        each = size * (0.7 * size + 0.3)
    else:
        each = PENALTIES[design.loss](forecast, wanted, reduction="none")
    if design.difference_weight:  # a forecast that lags has the right level and the wrong changes
        return torch.cat([each, (forecast - wanted).diff(dim=1).square()], 1)
    return each


def penalty_weights(design: Design, actual: Tensor) -> Tensor:
    """`actual` is [..., batch, horizon, targets]: it may hold many batches."""
    observed = (~actual.isnan()).float()
    far = torch.linspace(1, 1 + design.far_weight, actual.shape[-2], device=actual.device)[:, None]
    weights = _shares(observed * far)
    if design.difference_weight:
        both = observed[..., 1:, :] * observed[..., :-1, :]
        return torch.cat([weights, design.difference_weight * _shares(both)], -2)
    return weights


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum((-3, -2, -1), keepdim=True).clamp(min=1)
