"""Which finalists to average, with what shares, and their average."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forecaster.evaluation.confidence import ENOUGH_HORIZONS

WORTHWHILE = 0.003  # a larger ensemble is preferred unless it is worse than the best by more than this share
VOTES = 20  # that are handed out among the members, for the fitted half of their shares


@dataclass(frozen=True)
class Blend:
    """The members' forecasts, combined. Each array is [origins, horizon, targets]."""

    mean: np.ndarray
    first: np.ndarray  # the winner alone
    doubt: np.ndarray  # the standard deviation between members
    members: int
    floor: np.ndarray | float = -np.inf  # [targets]

    @classmethod
    def of(cls, forecasts: Sequence[np.ndarray], shares: Sequence[float] | None = None) -> Blend:
        stacked = np.stack(forecasts)
        mean = np.average(stacked, 0, None if shares is None else np.array(shares, stacked.dtype))
        return cls(mean, forecasts[0], stacked.std(0), len(forecasts))

    @classmethod
    def joined(cls, parts: Sequence[Blend]) -> Blend:
        if len(parts) == 1:
            return parts[0]
        mean, first, doubt = map(np.concatenate, zip(*((p.mean, p.first, p.doubt) for p in parts), strict=True))
        return cls(mean, first, doubt, min(part.members for part in parts), parts[-1].floor)

    def __getitem__(self, origins: slice | np.ndarray) -> Blend:
        return Blend(self.mean[origins], self.first[origins], self.doubt[origins], self.members, self.floor)

    def unscaled(self, center: np.ndarray, scale: np.ndarray, floor: np.ndarray) -> Blend:
        mean, first = (np.maximum(values * scale + center, floor) for values in (self.mean, self.first))
        return Blend(mean, first, self.doubt * scale, self.members, floor)


def choose_members(errors: list[np.ndarray], most: int, horizons: float) -> tuple[dict[int, float], float]:
    """The share of each chosen finalist by its index (the winner first), and their average's squared validation error.

    `errors` are scaled validation errors, best first, NaN where nothing was observed. The winner always takes part.
    Others join one at a time, the most helpful first, for as long as they do little harm: the winner's score flatters
    it, and several good models carry over to new data better than one.
    The fewer `horizons` the validation windows span, the less their verdict means, and the more harm is tolerated.
    """
    stacked = np.stack([error[~np.isnan(errors[0])] for error in errors])
    products = stacked @ stacked.T / stacked.shape[1]

    def loss(members: list[int]) -> float:
        return float(products[np.ix_(members, members)].mean())

    members, least = [0], loss([0])
    while len(members) < min(most, len(errors)):
        larger = min(([*members, other] for other in range(len(errors)) if other not in members), key=loss)
        if loss(larger) > least * (1 + max(WORTHWHILE, 1 / horizons)):
            break
        members, least = larger, min(least, loss(larger))

    # Shares that are wholly fitted follow the validation period's luck, and over few horizons even half of that harms.
    voted = list(members)
    if horizons >= ENOUGH_HORIZONS:
        voted = []
        for _ in range(VOTES):
            voted = min(([*voted, member] for member in members), key=loss)
    shares = np.array([(1 / len(members) + voted.count(member) / len(voted)) / 2 for member in members])
    return dict(zip(members, shares.tolist(), strict=True)), float(shares @ products[np.ix_(members, members)] @ shares)
