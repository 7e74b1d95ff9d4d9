"""Which finalists to average."""

import numpy as np

WORTHWHILE = 0.002  # a larger ensemble is preferred unless it is worse than the best by more than this share


def choose_members(errors: list[np.ndarray], most: int) -> tuple[list[int], float]:
    """Indices into the finalists (best first), and their mean's squared validation error.

    `errors` are scaled validation errors, NaN where nothing was observed. The winner always takes part. Others
    join one at a time, the most helpful first, for as long as they do no harm: validation rows are few, and
    an equal mean of several good models carries over to new data better than a finely fitted one.
    """
    stacked = np.stack([error[~np.isnan(errors[0])] for error in errors])
    products = stacked @ stacked.T / stacked.shape[1]

    def loss(members: list[int]) -> float:
        return float(products[np.ix_(members, members)].mean())

    members, least = [0], loss([0])
    while len(members) < min(most, len(errors)):
        larger = min(([*members, other] for other in range(len(errors)) if other not in members), key=loss)
        if loss(larger) > min(least * (1 + WORTHWHILE), loss([0])):
            break
        members, least = larger, min(least, loss(larger))
    return members, loss(members)
