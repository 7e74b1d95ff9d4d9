"""Optimizers side by side at equal cost, among runs that differ in nothing else."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecaster.compare.ranking import signed_ranks
from forecaster.compare.study import Method, Task, label
from forecaster.report.trials import progress

YARDSTICK = "random"
GRID = 400


@dataclass(frozen=True)
class Race:
    name: str  # the settings that the runs share, where the task has others too
    costs: np.ndarray  # from where every run has a score to where the cheapest one stopped
    curves: dict[str, pd.DataFrame]  # best coarse score so far: costs by seeds, for each optimizer
    yardstick: str | None  # which of them is random search

    @property
    def finals(self) -> pd.DataFrame:
        """Seeds by optimizers, at the last cost."""
        return pd.DataFrame({name: curve.iloc[-1] for name, curve in self.curves.items()})

    def p_values(self) -> dict[str, float]:
        """Each optimizer against random search: Wilcoxon over seeds, Holm-corrected."""
        if self.yardstick is None:
            return {}
        others = [name for name in self.curves if name != self.yardstick]
        tests = signed_ranks(self.finals, [(name, self.yardstick) for name in others], "wilcoxon")
        return dict(zip(others, tests["wilcoxon_p_holm"], strict=True))


def races(task: Task) -> list[Race]:
    fields: dict[str, dict[str, Method]] = defaultdict(dict)
    for method in task.methods.values():
        own = {key: text for key, text in method.settings.items() if key.split(".")[0] == "optimizer"}
        shared = {key: text for key, text in method.settings.items() if key not in own}
        fields[label(shared)][label(own)] = method
    return [race for name, methods in fields.items() if len(methods) > 1 and (race := _race(name, methods))]


def _race(name: str, methods: dict[str, Method]) -> Race | None:
    histories = {
        optimizer: {
            seed: progress(result.run.trials()).dropna(subset="best") for seed, result in method.results.items()
        }
        for optimizer, method in methods.items()
    }
    every = [history for runs in histories.values() for history in runs.values()]
    start, end = max(history["cost"].min() for history in every), min(history["cost"].max() for history in every)
    if any(history.empty for history in every) or start >= end:
        return None
    costs = np.linspace(start, end, GRID)

    def best_at_costs(history: pd.DataFrame) -> np.ndarray:
        return history["best"].to_numpy()[history["cost"].searchsorted(costs, side="right") - 1]

    curves = {
        optimizer: pd.DataFrame({seed: best_at_costs(history) for seed, history in runs.items()})
        for optimizer, runs in histories.items()
    }
    return Race(name, costs, curves, next((key for key in methods if methods[key].optimizer == YARDSTICK), None))
