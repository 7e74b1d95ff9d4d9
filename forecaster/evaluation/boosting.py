"""The LightGBM baseline: one model for each step, predicting the change from the last value."""

from concurrent.futures import ThreadPoolExecutor

import lightgbm
import numpy as np

from forecaster.data.arrays import Arrays, preceding, season_earlier, thin

SAMPLES = 60_000
RECENT_LAGS, OLDER_LAGS = 24, 24
MOST_TREES, PATIENCE = 400, 30
PARAMETERS = {"learning_rate": 0.1, "deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}


class Boosting:
    """The trees see the same window, known-ahead inputs and calendar as the networks. Targets share the trees."""

    def __init__(self, lookback: int, horizon: int, seasons: tuple[int, ...], threads: int) -> None:
        self.lookback, self.horizon, self.threads = lookback, horizon, threads
        self.seasons = [season for season in seasons if 1 < season <= lookback]
        self.models: list[lightgbm.Booster] = []

    def fit(self, arrays: Arrays, train: np.ndarray, val: np.ndarray | None) -> None:
        """Validation rows choose the number of trees. Without them, the last fit's number is kept."""
        parts = [train] if val is None else [train, val]
        parts = [thin(origins, max(16, SAMPLES // arrays.columns.targets)) for origins in parts]
        pasts = [self._past(arrays, origins) for origins in parts]

        def fit_step(step: int) -> lightgbm.Booster:
            sets = []
            for origins, past in zip(parts, pasts, strict=True):
                change = (arrays.targets[origins + step] - arrays.inputs[origins, : arrays.columns.targets]).ravel()
                features = self._features(arrays, origins, past, step)
                # An unobserved value has no weight.
                sets.append(lightgbm.Dataset(features, np.nan_to_num(change), weight=~np.isnan(change) * 1.0))
            if val is None:
                return lightgbm.train(PARAMETERS, sets[0], self.models[step - 1].current_iteration())
            stop = lightgbm.early_stopping(PATIENCE, verbose=False)
            return lightgbm.train(PARAMETERS, sets[0], MOST_TREES, valid_sets=sets[1:], callbacks=[stop])

        with ThreadPoolExecutor(self.threads) as executor:
            self.models = list(executor.map(fit_step, range(1, self.horizon + 1)))

    def predict(self, arrays: Arrays, origins: np.ndarray) -> np.ndarray:
        """[origins, horizon, targets]."""
        targets, forecasts = arrays.columns.targets, []
        for chunk in np.array_split(origins, -(-len(origins) * targets // SAMPLES)):
            past = self._past(arrays, chunk)
            changes = [
                np.reshape(model.predict(self._features(arrays, chunk, past, step), num_threads=1), (-1, targets))
                for step, model in enumerate(self.models, 1)
            ]
            forecasts.append(np.stack(changes, 1) + arrays.inputs[chunk, None, :targets])
        return np.concatenate(forecasts)

    def _past(self, arrays: Arrays, origins: np.ndarray) -> np.ndarray:
        """The features that all steps share: [origins * targets, features]."""
        columns, lookback = arrays.columns, self.lookback
        own = arrays.inputs[:, : columns.targets][preceding(origins, lookback)].transpose(0, 2, 1).reshape(-1, lookback)
        last = own[:, -1:]
        own = own - last
        older = np.linspace(min(RECENT_LAGS, lookback - 1), lookback - 1, OLDER_LAGS).astype(int)
        lags = np.union1d(np.arange(min(RECENT_LAGS, lookback)), older)
        spans = sorted({min(span, lookback) for span in (3, 6, 12, 24, lookback)})
        rolling = [summary(own[:, -span:], axis=1) for span in spans for summary in (np.mean, np.std, np.min, np.max)]

        others = arrays.inputs[:, columns.targets : columns.total - columns.calendar]
        shared = [arrays.inputs[origins], *(others[origins] - others[origins - span + 1] for span in spans)]
        shared += [others[origins] - others[origins - min(1, lookback - 1)]]
        shared += [sum(others[origins - lag] for lag in range(span)) / span for span in spans]
        which = np.tile(np.arange(columns.targets), len(origins))
        every_target = np.repeat(np.concatenate(shared, 1), columns.targets, axis=0)
        return np.column_stack([last, own[:, -1 - lags], *rolling, which, every_target]).astype(np.float32)

    def _features(self, arrays: Arrays, origins: np.ndarray, past: np.ndarray, step: int) -> np.ndarray:
        columns = arrays.columns
        own, last = arrays.inputs[:, : columns.targets], past[:, 0]
        seasonal = []
        for season in self.seasons:  # the same time a season earlier, and how it moved then
            earlier = own[origins + season_earlier(step, season)].ravel()
            seasonal += [earlier - last, earlier - own[origins - min(season, self.lookback - 1)].ravel()]
        ahead = np.repeat(arrays.inputs[origins + step, columns.total - columns.ahead :], columns.targets, axis=0)
        return np.column_stack([past, *seasonal, ahead])
