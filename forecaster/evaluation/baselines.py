"""What the model has to beat. Baselines get the same rows, window and origins, and choose on the same validation."""

import numpy as np
import pandas as pd

from forecaster.data.arrays import Arrays, season_earlier
from forecaster.data.timeline import Timeline
from forecaster.final.stage import Stage
from forecaster.ridge import Ridge


class Baselines:
    def __init__(self, searched: Stage, lightgbm: bool, threads: int) -> None:
        self.searched, self.window = searched, searched.window
        task, lookback = searched.task, self.window.longest
        forms = [Ridge(lookback, task.horizon, level, whole) for whole in (False, True) for level in ("last", "none")]
        scored = [(form.choose_penalty(task.arrays, task.train, task.val), form) for form in forms]
        (_, self.penalty), self.ridge = min(scored, key=lambda entry: entry[0])
        self.boosting = None
        if lightgbm:
            from forecaster.evaluation.boosting import Boosting

            self.boosting = Boosting(lookback, task.horizon, self.window.seasons, threads)
            self.boosting.fit(task.arrays, task.train, task.val)

    def forecast(self, fitted: Stage, timeline: Timeline, arrays: Arrays, origins: np.ndarray) -> dict[str, np.ndarray]:
        """Fit on `fitted`, then forecast [origins, horizon, targets] in original units. `arrays` are its encoding."""
        task = fitted.task
        scaled = {"ridge": self.ridge.predict(arrays, origins, self.ridge.fit(task.arrays, task.train, self.penalty))}
        if self.boosting:
            if fitted is not self.searched:
                self.boosting.fit(task.arrays, task.train, None)
            scaled["lightgbm"] = self.boosting.predict(arrays, origins)

        def decode(values: np.ndarray) -> np.ndarray:
            return fitted.encoder.decode(values, timeline, timeline.series[origins])

        # The values as observed, not as cleaned for the models. Before a target's first one, the models' filling.
        observed = pd.DataFrame(timeline.targets).groupby(timeline.segments).ffill().to_numpy()
        last = observed[origins, None]
        last = np.where(np.isnan(last), decode(arrays.inputs[origins, None, : arrays.columns.targets]), last)
        earlier = origins[:, None] + season_earlier(np.arange(1, self.window.horizon + 1), self.window.season)
        within = (earlier >= 0) & (timeline.segments[earlier.clip(min=0)] == timeline.segments[origins, None])
        seasonal = observed[earlier.clip(min=0)]
        return {
            "persistence": np.broadcast_to(last, seasonal.shape),
            "seasonal_naive": np.where(within[:, :, None] & ~np.isnan(seasonal), seasonal, last),
            **{name: decode(values) for name, values in scaled.items()},
        }
