"""How much of what a network has learnt to believe.

A wrapped network starts as persistence or ridge. On a series with nothing more to learn, such as a random walk, the
best of many candidates still shows a small validation gain, by chance, and then loses to its own starting point.
"""

import numpy as np

from forecaster.evaluation.significance import diebold_mariano

LARGE_GAIN = 0.06  # of the starting point's squared error
CLEAR_STATISTIC = 2.5
# Fewer horizons of validation raise both bars in proportion, down to the least.
ENOUGH_HORIZONS, LEAST_HORIZONS = 25, 3


def confidence(
    start_errors: np.ndarray, errors: np.ndarray, overlap: int, periods: np.ndarray, horizons: float
) -> float:
    """1 if the gain over the starting point is large or clear, and less in proportion if it is neither.

    Errors are [origins, horizon, targets], NaN where nothing was observed. A gain is clear when the network's
    changes to the starting forecast keep pointing towards the actual values. Over few `horizons`, one spell of
    unusual weather or demand can make it both.
    """
    before, after = np.nanmean(start_errors**2), np.nanmean(errors**2)
    if not 0 <= after < before:
        return 1.0  # it is the starting point itself, or was chosen by another measure
    agreement = np.nanmean(start_errors * (start_errors - errors), axis=(1, 2))
    statistic = np.nan_to_num(diebold_mariano(agreement, overlap, periods).statistic)
    evidence = max((1 - after / before) / LARGE_GAIN, statistic / CLEAR_STATISTIC)
    evidence *= np.clip(horizons, LEAST_HORIZONS, ENOUGH_HORIZONS) / ENOUGH_HORIZONS
    return round(float(np.clip(evidence, 0.01, 1)), 2)
