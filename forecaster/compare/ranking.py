"""Ranking methods and baselines, on one task and across tasks, with the tests between them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from forecaster.compare.jobs import Result
from forecaster.compare.study import Task
from forecaster.errors import InputError
from forecaster.evaluation.significance import Outcome, diebold_mariano, friedman, gain, holm, periods_of, wilcoxon
from forecaster.report.wording import baseline_name

Pair = tuple[str, str]


@dataclass(frozen=True)
class Ranking:
    task: Task
    means: pd.DataFrame  # a row for each method and baseline, best first
    deviations: pd.DataFrame  # over seeds
    errors: pd.DataFrame  # mse_scaled: seeds by entries. A baseline has the same error for every seed
    pairs: pd.DataFrame  # indexed by (better, worse)
    friedman: Outcome

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.means.index if name not in self.task.methods]

    @property
    def methods(self) -> list[str]:
        return [name for name in self.means.index if name in self.task.methods]


@dataclass(frozen=True)
class Overall:
    """Across tasks. Errors enter only as ranks and ratios within a task."""

    entries: pd.DataFrame  # mean `rank`, `relative` error and `wins`, best first
    pairs: pd.DataFrame
    by_task: Outcome  # Friedman with tasks as blocks
    by_run: Outcome  # and with each task and seed as a block
    tasks: int
    runs: int


def rank(task: Task) -> Ranking:
    figures = {
        name: pd.DataFrame({seed: result.figures for seed, result in method.results.items()}).T
        for name, method in task.methods.items()
    }
    errors = pd.DataFrame({name: table["mse_scaled"] for name, table in figures.items()})
    windows = _windows(task.results[0], "model")
    losses = {
        name: np.mean([_losses(result, "model", len(windows)) for result in method.results.values()], axis=0)
        for name, method in task.methods.items()
    }
    # Ridge depends on a run's lookback and inputs. Each baseline is shown at its strongest.
    for key in dict.fromkeys(key for result in task.results for key in result.baselines):
        owners = [result for result in task.results if key in result.baselines]
        owner, name = min(owners, key=lambda result: result.baselines[key]["mse_scaled"]), baseline_name(key)
        figures[name], losses[name] = pd.DataFrame([owner.baselines[key]]), _losses(owner, key, len(windows))
        errors[name] = owner.baselines[key]["mse_scaled"]

    means = pd.DataFrame({name: table.mean() for name, table in figures.items()}).T
    means = means.sort_values("mse_scaled", kind="stable")
    deviations = pd.DataFrame({name: table.std() for name, table in figures.items()}).T

    couples, mean = _couples(means.index, task), means["mse_scaled"]
    periods, overlap = periods_of(windows), task.results[0].overlap
    tests = [diebold_mariano(losses[worse] - losses[better], overlap, periods) for better, worse in couples]
    pairs = signed_ranks(errors, couples, "wilcoxon")
    pairs.insert(0, "gain", [gain(mean[better], mean[worse]) for better, worse in couples])
    pairs["dm_statistic"], pairs["dm_p"] = np.array(tests).T
    pairs["dm_p_holm"] = holm(pairs["dm_p"].to_numpy())
    return Ranking(task, means, deviations, errors, pairs, friedman(errors[list(task.methods)].to_numpy()))


def rank_across(rankings: list[Ranking]) -> Overall:
    """For methods that were all run on every task."""
    methods = list(rankings[0].task.methods)
    means = pd.DataFrame([ranking.means["mse_scaled"] for ranking in rankings]).dropna(axis=1)
    runs = pd.concat([ranking.errors for ranking in rankings], ignore_index=True)
    # Differences of logarithms are ratios, so a hard task weighs no more than an easy one.
    log_means, log_runs = (np.log(table.clip(lower=1e-12)) for table in (means.reset_index(drop=True), runs))
    reference = log_means.drop(columns=methods, errors="ignore").min(axis=1)
    entries = pd.DataFrame(
        {
            "rank": log_means.rank(axis=1).mean(),
            "relative": np.exp(log_means.sub(reference, axis=0).mean()),
            "wins": log_means.eq(log_means.min(axis=1), axis=0).sum(),
        }
    ).sort_values(["rank", "relative"])
    couples = _couples(entries.index, rankings[0].task)
    pairs = signed_ranks(log_means, couples, "by_task").join(signed_ranks(log_runs, couples, "by_run"))
    tests = [friedman(table.reindex(columns=methods).to_numpy()) for table in (log_means, log_runs)]
    return Overall(entries, pairs, tests[0], tests[1], len(means), len(runs[methods].dropna()))


def signed_ranks(errors: pd.DataFrame, couples: list[Pair], prefix: str) -> pd.DataFrame:
    """Wilcoxon's test for each couple of columns, over the rows that both have."""
    values = {name: column.to_numpy(float) for name, column in errors.items()}
    differences = [values[second] - values[first] for first, second in couples]
    p_values = [wilcoxon(difference).p_value for difference in differences]
    counts = [np.isfinite(difference).sum() for difference in differences]
    index = pd.MultiIndex.from_tuples(couples, names=["better", "worse"])
    return pd.DataFrame({f"{prefix}_n": counts, f"{prefix}_p": p_values, f"{prefix}_p_holm": holm(p_values)}, index)


def _couples(names: pd.Index, task: Task) -> list[Pair]:
    """Every pair with a method in it. The best is only known afterwards, so the correction must cover them all."""
    return [pair for pair in combinations(names, 2) if any(name in task.methods for name in pair)]


def _windows(result: Result, column: str) -> pd.DataFrame:
    windows = result.run.comparison()
    if not {"origin", column} <= set(windows):
        raise InputError(f"the run {result.job.path} is damaged: comparison.parquet lacks origin or {column}")
    return windows


def _losses(result: Result, column: str, count: int) -> np.ndarray:
    losses = _windows(result, column)[column].to_numpy(float)
    if len(losses) != count:
        raise InputError(f"a run is damaged: {result.job.path} has {len(losses)} test windows and another has {count}")
    return losses
