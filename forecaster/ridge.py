"""Ridge regression on windows: a baseline, and the samples and sums that the networks' linear path starts from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forecaster.data.arrays import Arrays, following, preceding, thin

PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0)  # per sample
MAX_FEATURES = 800  # other inputs get as many of their latest lags as fit beside the targets' own
FITTING_SAMPLES = 40_000
CHOOSING_SAMPLES = 8_000
FILLING_ROUNDS = 8
MAX_LAGS = 1024
MAX_VALUES = 2**25  # in the samples' windows or their horizons


@dataclass(frozen=True)
class Ridge:
    """Either every target from its own past through shared weights, or all of them from the whole window."""

    lookback: int
    horizon: int
    level: str
    whole_window: bool = False

    def choose_penalty(self, arrays: Arrays, train: np.ndarray, held_out: np.ndarray) -> tuple[float, float]:
        """The least mean squared error on the held-out origins, and the penalty that gives it."""
        problem = _Problem(*self.samples(arrays, train, CHOOSING_SAMPLES))
        features, wanted = self.samples(arrays, held_out, CHOOSING_SAMPLES // 2)
        return min(
            (float(np.nanmean((apply(problem.solve(penalty, rounds=1), features) - wanted) ** 2)), penalty)
            for penalty in PENALTIES
        )

    def fit(self, arrays: Arrays, origins: np.ndarray, penalty: float) -> np.ndarray:
        """Weights [features + 1, outputs]; the last row is the intercept."""
        return _Problem(*self.samples(arrays, origins, FITTING_SAMPLES)).solve(penalty, FILLING_ROUNDS)

    def predict(self, arrays: Arrays, origins: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[origins, horizon, targets]."""
        targets, forecasts = arrays.columns.targets, []
        chunk = max(1, 4096 // targets)
        for start in range(0, len(origins), chunk):
            features, level = self._features(arrays, origins[start : start + chunk])
            forecasts.append(apply(weights, features).reshape(-1, targets, self.horizon) + level)
        return np.concatenate(forecasts).transpose(0, 2, 1)

    def _lags(self, targets: int) -> int:
        return min(self.lookback, max(1, MAX_FEATURES // targets) if self.whole_window else MAX_LAGS)

    def samples(self, arrays: Arrays, origins: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """Features and the values wanted from them, in the order of the origins."""
        targets = arrays.columns.targets
        fitting = MAX_VALUES // (
            targets * max(self.horizon, self._lags(targets) if self.whole_window else self.lookback)
        )
        origins = thin(origins, max(16, min(fitting, limit // (1 if self.whole_window else targets))))
        features, level = self._features(arrays, origins)
        wanted = arrays.targets[following(origins, self.horizon)].transpose(0, 2, 1) - level
        return features, wanted.reshape(len(features), -1)

    def _features(self, arrays: Arrays, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Features [samples, features] and the level [origins, targets, 1] that was taken out of them."""
        columns, inputs = arrays.columns, arrays.inputs
        lags = self._lags(columns.targets)
        span = self.lookback if self.level == "mean" else lags
        past = inputs[:, : columns.targets][preceding(origins, span)].transpose(0, 2, 1)
        level = past.mean(2, keepdims=True) if self.level == "mean" else past[:, :, -1:] * (self.level == "last")
        past = past[:, :, -lags:] - level
        if not self.whole_window:
            return past.reshape(-1, lags), level
        known_start, calendar_start = columns.total - columns.ahead, columns.total - columns.calendar
        others = inputs[:, columns.targets : calendar_start]
        room = (MAX_FEATURES - lags * columns.targets) // max(1, others.shape[1])
        ahead = thin(np.arange(1, self.horizon + 1), max(1, MAX_FEATURES // max(1, columns.known)))
        parts = [
            past,
            others[preceding(origins, int(np.clip(room, 1, self.lookback)))],
            inputs[:, known_start:calendar_start][origins[:, None] + ahead],
            inputs[origins, calendar_start:],
        ]
        return np.concatenate([part.reshape(len(origins), -1) for part in parts], axis=1), level


@dataclass(frozen=True)
class Sums:
    """Of products over samples: all that least squares needs of them. The last feature is a constant."""

    gram: np.ndarray  # [features, features]
    moment: np.ndarray  # [features, outputs]
    squares: float  # of the wanted values

    @classmethod
    def of(cls, features: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> Self:
        root = np.sqrt(weights, dtype=np.float64)[:, None]
        features, wanted = np.hstack([features * root, root]), wanted * root
        return cls(features.T @ features, features.T @ wanted, np.vdot(wanted, wanted))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.gram + other.gram, self.moment + other.moment, self.squares + other.squares)

    def penalty(self, size: int, per_sample: float) -> np.ndarray:
        """Each weight's, of which the last, the constant's, is free."""
        return np.append(np.full(size - 1, per_sample * self.gram[-1, -1]), 0)

    def shrunk(self, prior: np.ndarray, per_sample: float) -> np.ndarray:
        """The weights [features, outputs] that fit best, with a penalty on their distance from the prior."""
        penalty = self.penalty(len(prior), per_sample)
        return np.linalg.solve(self.gram + np.diag(penalty), self.moment + penalty[:, None] * prior)

    def error(self, weights: np.ndarray) -> float:
        return self.squares + float((weights * (self.gram @ weights - 2 * self.moment)).sum())


class _Problem:
    """Least squares in which some of the wanted values (NaN) were never observed."""

    def __init__(self, features: np.ndarray, wanted: np.ndarray) -> None:
        missing = np.isnan(wanted)
        self.mean = np.nansum(wanted, 0, dtype=np.float64) / np.maximum(1, (~missing).sum(0))
        self.sums = Sums.of(features, np.where(missing, 0, wanted - self.mean), np.ones(len(features)))
        incomplete = missing.any(1)
        self.missing = missing[incomplete]
        self.incomplete = np.hstack([features[incomplete], np.ones((len(self.missing), 1))])

    def solve(self, penalty: float, rounds: int) -> np.ndarray:
        gram, moment = self.sums.gram, self.sums.moment
        inverse = np.linalg.inv(gram + np.diag(self.sums.penalty(len(gram), penalty)))
        weights = inverse @ moment
        # A value that equals its own forecast pulls on nothing. Repeating that converges on the fit that leaves
        # the missing values out, without a separate system of equations for each output.
        for _ in range(rounds if len(self.incomplete) else 0):
            weights = inverse @ (moment + self.incomplete.T @ (self.incomplete @ weights * self.missing))
        weights[-1] += self.mean
        return weights.astype(np.float32)


def apply(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    return features @ weights[:-1] + weights[-1]
