"""Further candidates for the last round: children of the leaders, picked by a model of every score.

Short rounds cannot tell the best candidates apart, but they do say which choices matter. A Gaussian process learns that
from them, and gives way to full-length scores as those arrive.
"""

from collections.abc import Sequence

import numpy as np

from forecaster.search.space import Space
from forecaster.search.trials import Trial, ranked
from forecaster.training.jobs import Bars

LEADERS, CHILDREN, MUTATIONS, JITTER = 5, 256, 1.5, 0.05
REMEMBERED = 512  # the latest scores; the cost of a proposal grows with the cube of their number
REACH = 8.0  # scores are nearly independent once this many choices differ
KINSHIP_POWER = 0.15  # a round's scores correlate with those of one k times as long by k to minus this power
NOISE, NOISE_POWER = 0.16, 1 / 3  # between seeds, against the spread between candidates; it grows in shorter rounds
CURIOSITY = 0.5  # standard deviations in favour of an untried child
TINY = 1e-30  # a perfect score has no logarithm


class Refinement:
    """One decision, from the trials that have been told. They include a success, and their longer rounds come last."""

    def __init__(self, told: Sequence[Trial], epochs: float) -> None:
        self.epochs = epochs
        self.scored = [trial for trial in told if not trial.duplicate and not trial.timed_out][-REMEMBERED:]
        self.leaders = ranked(list(told), max(trial.round for trial in told if not trial.problem))[:LEADERS]
        curves = [_best_so_far(trial) for trial in self.leaders]
        checks = max(map(len, curves))
        self.curves = np.array([np.pad(curve, (0, checks - len(curve)), mode="edge") for curve in curves])

    @property
    def bars(self) -> Bars:
        """A child stops at the first check at which it is behind every leader."""
        enough = len(self.leaders) == LEADERS and self.leaders[0].epochs == self.epochs
        return tuple(self.curves.max(0).tolist()) if enough else ()

    def propose(self, space: Space, running: Sequence[Trial], rng: np.random.Generator) -> np.ndarray:
        """A point of the unit cube."""
        known, count = [*self.scored, *running], len(self.scored)
        children = _breed(np.array([trial.candidate.point for trial in self.leaders]), rng)
        places = space.places(np.array([*(trial.candidate.point for trial in known), *children]))
        shortness = self.epochs / np.array([*(trial.epochs for trial in known), *[self.epochs] * CHILDREN])
        among, towards = np.hsplit(_covariance(places, np.log(shortness), len(known)), [len(known)])
        among = among + np.diag((NOISE * shortness[: len(known)] ** NOISE_POWER) ** 2)

        expected = np.linalg.solve(among[:count, :count], self._standardised()) @ towards[:count]
        # Running candidates have no score yet, but they will settle the doubt about their neighbours.
        doubt = np.sqrt(np.maximum(2 - (towards * np.linalg.solve(among, towards)).sum(0), 0))
        return children[np.argmin(expected - CURIOSITY * doubt)]

    def _standardised(self) -> np.ndarray:
        """Log scores around their round's median, in the spread of the first. A failure counts as a very bad score."""
        logs = np.array([self._projected(trial) for trial in self.scored])
        rounds = np.array([-1 if trial.problem else trial.round for trial in self.scored])
        spreads = []
        for round_ in np.unique(rounds[rounds >= 0]):
            logs[rounds == round_] -= np.median(logs[rounds == round_])
            spreads.append(1.5 * np.median(np.abs(logs[rounds == round_])))
        sizes = logs / max([*spreads[:1], 1e-3])
        return np.where(sizes > 0, 1.5 * np.tanh(sizes / 1.5), sizes)  # how bad the bad ones are must not rule the fit

    def _projected(self, trial: Trial) -> float:
        """The log score. One that stopped early is credited with what the leaders went on to gain."""
        if trial.problem or trial.round != self.leaders[0].round:
            return np.log(trial.score + TINY)
        stopped = min(len(_best_so_far(trial)), self.curves.shape[1]) - 1
        then, finally_ = np.log(self.curves[:, [stopped, -1]] + TINY).mean(0)
        return np.log(trial.score + TINY) + finally_ - then


def _best_so_far(trial: Trial) -> np.ndarray:
    return np.minimum.accumulate([score for _, _, score in trial.trainings[0].outcome.curve])


def _breed(parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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
