"""Further candidates for the last round: children of the best so far, picked by a model of every score.

Short rounds cannot tell the best candidates apart, but they do say which choices matter. A Gaussian process learns that
from them, and gives way to full-length scores as those arrive.
"""

from collections.abc import Sequence

import numpy as np

from forecaster.search.space import Space
from forecaster.search.trials import Trial, ranked

PARENTS, CHILDREN, MUTATIONS, JITTER = 5, 256, 1.5, 0.05
REMEMBERED = 512  # the latest scores; the cost of a proposal grows with the cube of their number
REACH = 8.0  # scores are nearly independent once this many choices differ
KINSHIP_POWER = 0.15  # a round's scores correlate with those of one k times as long by k to minus this power
NOISE, NOISE_POWER = 0.12, 1 / 3  # between seeds, against the spread between candidates; it grows in shorter rounds
CURIOSITY = 0.5  # standard deviations in favour of an untried child


class Refinement:
    def __init__(self, space: Space, epochs: float, seed: int) -> None:
        self.space, self.epochs, self.rng = space, epochs, np.random.default_rng([seed, 1])

    def propose(self, told: Sequence[Trial], running: Sequence[Trial]) -> np.ndarray:
        """A point of the unit cube. `told` has at least one success, and its longer rounds come last."""
        scored = [trial for trial in told if not trial.duplicate][-REMEMBERED:]
        children = self._breed(ranked(list(told), max(trial.round for trial in told if not trial.problem))[:PARENTS])
        known = [*scored, *running]
        places = self.space.places(np.array([*(trial.candidate.point for trial in known), *children]))
        shortness = self.epochs / np.array([*(trial.epochs for trial in known), *[self.epochs] * CHILDREN])
        covariance = _covariance(places, np.log(shortness), len(known))
        among, towards = covariance[:, : len(known)], covariance[:, len(known) :]
        among = among + np.diag((NOISE * shortness[: len(known)] ** NOISE_POWER) ** 2)

        count = len(scored)
        expected = np.linalg.solve(among[:count, :count], _standardised(scored)) @ towards[:count]
        # Running candidates have no score yet, but they will settle the doubt about their neighbours.
        doubt = np.sqrt(np.maximum(2 - (towards * np.linalg.solve(among, towards)).sum(0), 0))
        return children[np.argmin(expected - CURIOSITY * doubt)]

    def _breed(self, best: Sequence[Trial]) -> np.ndarray:
        parents, rng = np.array([trial.candidate.point for trial in best]), self.rng
        mothers, fathers = rng.choice(parents, (2, CHILDREN))
        children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers) + rng.normal(0, JITTER, mothers.shape)
        mutated = rng.random(mothers.shape) < MUTATIONS / mothers.shape[1]
        return np.where(mutated, rng.random(mothers.shape), children.clip(0, 1))


def _covariance(places: np.ndarray, log_shortness: np.ndarray, rows: int) -> np.ndarray:
    """Of the first `rows` scores with all. Each round has a level of its own, so rounds are never ranked together."""
    lengths = np.square(places).sum(1)
    distances = lengths[:rows, None] + lengths - 2 * places[:rows] @ places.T
    apart = np.abs(log_shortness[:rows, None] - log_shortness)
    return np.exp(-distances / REACH - KINSHIP_POWER * apart) + (apart == 0)


def _standardised(trials: Sequence[Trial]) -> np.ndarray:
    """Log scores around their round's median, in the first round's spread. A failure counts as a very bad score."""
    rounds, logs = np.array([trial.round for trial in trials]), np.log([trial.score + 1e-30 for trial in trials])
    for round_ in np.unique(rounds[np.isfinite(logs)]):
        logs[rounds == round_] -= np.median(logs[(rounds == round_) & np.isfinite(logs)])
    first = np.abs(logs[(rounds == rounds[np.isfinite(logs)].min(initial=rounds.max())) & np.isfinite(logs)])
    sizes = logs / max(1.5 * np.median(first) if len(first) else 0, 1e-3)
    return np.where(sizes > 0, 1.5 * np.tanh(sizes / 1.5), sizes)  # how bad a bad candidate is must not rule the fit
