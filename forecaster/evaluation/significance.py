"""Is a difference in error more than chance? Every test is two-sided, and a p-value of NaN means too little data.

Diebold-Mariano asks whether fitted models would differ over another test period of the same kind.
Wilcoxon and Friedman ask whether methods would differ with other seeds or on other tasks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from forecaster.runs.folder import RunFolder

LEVEL = 0.05
FEWEST_ORIGINS = 8
ROUNDING = 1e-4  # a model that copies a baseline in float32 must not be found to beat it


class Outcome(NamedTuple):
    statistic: float
    p_value: float


UNTESTABLE = Outcome(math.nan, math.nan)


@dataclass(frozen=True)
class Verdict:
    baseline: str
    gain: float  # the share of the baseline's mse_scaled that the model removes; negative when the baseline wins
    p_value: float  # Diebold-Mariano, Holm-corrected over the run's baselines
    significant: bool


def verdicts(run: RunFolder) -> list[Verdict]:
    """The model against each baseline on the test period."""
    losses, baselines = run.comparison(), run.metrics["baselines"]
    periods, overlap = periods_of(losses), overlap_of(run)
    outcomes = [diebold_mariano((losses[name] - losses["model"]).to_numpy(), overlap, periods) for name in baselines]
    found = []
    for name, outcome, p_value in zip(baselines, outcomes, holm([o.p_value for o in outcomes]), strict=True):
        share = gain(run.metrics["test"]["mse_scaled"], baselines[name]["mse_scaled"])
        # The test weighs windows equally and the metric observed values, so with many blanks they can disagree.
        found.append(Verdict(name, share, float(p_value), bool(p_value < LEVEL and share * outcome.statistic > 0)))
    return found


def gain(error: float | None, reference: float | None) -> float:
    if error is None or reference is None:
        return math.nan
    if reference == 0:
        return -math.inf if error > 0 else 0.0
    share = 1 - error / reference
    return 0.0 if abs(share) < ROUNDING else share


def overlap_of(run: RunFolder) -> int:
    """How many successive test windows share a forecast time."""
    return math.ceil(run.config["window"]["horizon"] / run.config["window"]["stride"])


def periods_of(windows: pd.DataFrame) -> np.ndarray:
    """Number the windows in time order. Windows of different series at about the same time get the same number."""
    rank = pd.factorize(windows["origin"], sort=True)[0]
    if "series" not in windows:
        return rank
    # Series whose origins are staggered would otherwise stretch the time axis and hide the overlap.
    spacing = pd.Series(rank).groupby(windows["series"].to_numpy()).diff().dropna()
    return rank // max(1, int(spacing.median())) if len(spacing) else rank


def diebold_mariano(differences: np.ndarray, overlap: int = 1, periods: np.ndarray | None = None) -> Outcome:
    """Test that loss differences, one for each window, average zero.

    Windows of one period are summed, which allows for any correlation between series. The long-run variance is
    the mean square of the slowest cosine components, and the statistic follows Student's t with that many degrees
    of freedom. Unlike the usual sum of horizon - 1 autocovariances, this is never negative, and it keeps its
    level when the differences stay correlated beyond the horizon.
    """
    from scipy.special import stdtr

    scored = np.isfinite(differences)
    periods = np.unique((np.arange(len(differences)) if periods is None else periods)[scored], return_inverse=True)[1]
    differences = differences[scored].astype(float)
    if periods.max(initial=-1) + 1 < max(FEWEST_ORIGINS, 2 * overlap):
        return UNTESTABLE
    total = differences.sum()
    deviations = np.bincount(periods, differences - differences.mean())
    if not deviations.any():
        return Outcome(math.copysign(math.inf, total), 0.0) if total else Outcome(0.0, 1.0)
    count = degrees_of_freedom(deviations, overlap)
    # Up to a phase, the spectrum of the mirrored series is the cosine transform.
    cosines = np.abs(np.fft.rfft(np.concatenate([deviations, deviations[::-1]]))[1 : count + 1])
    statistic = float(total / np.sqrt(np.mean(cosines**2) / 2))
    return Outcome(statistic, float(2 * stdtr(count, -abs(statistic))))


def degrees_of_freedom(deviations: np.ndarray, overlap: int) -> int:
    """How many cosines are slow enough to see the series as uncorrelated."""
    length = len(deviations)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(deviations, 2 * length)) ** 2)[:length]
    positive = covariances[: np.argmax(covariances <= 0)]  # deviations sum to zero, so some covariance is negative
    # The root mean square lag of the correlation, which also notices a weak, slow drift beneath strong noise.
    memory = np.sqrt(2 * (positive * np.arange(len(positive)) ** 2).sum() / (2 * positive.sum() - positive[0]))
    return max(1, int(min(0.4 * length ** (2 / 3), length / (2 * overlap), length / max(1, 9 * memory))))


def wilcoxon(differences: np.ndarray) -> Outcome:
    """The signed-rank test on paired differences. Under six pairs it cannot reach 5%."""
    from scipy import stats

    differences = differences[np.isfinite(differences)]
    if len(differences) < 2:
        return UNTESTABLE
    if not differences.any():
        return Outcome(0.0, 1.0)
    result = stats.wilcoxon(differences[differences != 0])
    return Outcome(float(result.statistic), float(result.pvalue))


def friedman(errors: np.ndarray) -> Outcome:
    """Do three or more methods (columns) rank alike over the blocks (rows)? Incomplete blocks are left out."""
    from scipy import stats

    errors = errors[np.isfinite(errors).all(axis=1)]
    if errors.shape[0] < 2 or errors.shape[1] < 3:
        return UNTESTABLE
    if (errors == errors[:, :1]).all():
        return Outcome(0.0, 1.0)
    result = stats.friedmanchisquare(*errors.T)
    return Outcome(float(result.statistic), float(result.pvalue))


def holm(p_values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false positive among them stays at the level. NaN is no test."""
    adjusted = np.array(p_values, dtype=float)
    tested = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    adjusted[tested] = np.minimum(1, np.maximum.accumulate(adjusted[tested] * np.arange(len(tested), 0, -1)))
    return adjusted
