"""A comparison's results as tables and sentences for people."""

import math

import pandas as pd

from forecaster.compare.convergence import Race
from forecaster.compare.ranking import Overall, Ranking
from forecaster.data.names import counted
from forecaster.evaluation.significance import LEVEL, Outcome, gain
from forecaster.report.tables import Table
from forecaster.report.wording import MISSING, brief, chance, change, number, p_equals, spread

SHOWN = {"mse_scaled": "Scaled MSE", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
NOT_IN_TERMINAL = frozenset({"RMSE", "MAE", "R²", "Seconds"})


def finding(ranking: Ranking) -> str:
    """The best method against the best baseline."""
    method, baseline, errors = ranking.methods[0], ranking.baselines[0], ranking.means["mse_scaled"]
    share = gain(errors[method], errors[baseline])
    p_value = _between(ranking.pairs["dm_p_holm"], method, baseline)
    evidence = "too few test windows to tell from chance"
    if not math.isnan(p_value):
        evidence = f"{'significant' if p_value < LEVEL else 'not significant'}, {p_equals(p_value)}"
    if share > 0:
        return f"Best: {method}. Its error is {change(share)} than that of the best baseline, {baseline} ({evidence})."
    return f"No method beats the baseline {baseline}. The closest is {method}, with error {change(share)} ({evidence})."


def ranking_table(ranking: Ranking) -> Table:
    best, rows = ranking.means.index[0], []
    for name, mean in ranking.means.iterrows():
        method = ranking.task.methods.get(name)
        rows.append(
            [
                name,
                str(len(method.results)) if method else MISSING,
                *(spread(mean[metric], ranking.deviations.loc[name, metric]) for metric in SHOWN),
                brief(mean["cost_search"] + mean["cost_final"]),
                f"{mean['seconds']:,.0f}" if method else MISSING,
                *(chance(_between(ranking.pairs[test], best, name)) for test in ("dm_p_holm", "wilcoxon_p_holm")),
            ]
        )
    seeds = len(ranking.errors[ranking.methods].dropna())
    notes = [
        "Test errors: mean ± standard deviation over seeds. Cost is training windows seen.",
        f"p is against the first row, Holm-corrected over {counted(len(ranking.pairs), 'pair')}: Diebold–Mariano (DM) "
        "over test windows, for these trained models, and Wilcoxon (W) over seeds.",
        *_reach(ranking.pairs["wilcoxon_n"], "seed"),
        *_friedman(ranking.friedman, counted(seeds, "seed")),
    ]
    return Table(
        ranking.task.name, ["Method", "Seeds", *SHOWN.values(), "Cost", "Seconds", "p DM", "p W"], rows, notes, best=0
    )


def overall_table(overall: Overall, synthetic: bool) -> Table:
    best = overall.entries.index[0]
    rows = [
        [name, f"{entry['rank']:.2f}", f"{entry['relative']:.3f}", f"{entry['wins']:.0f}"]
        + [chance(_between(overall.pairs[test], best, name)) for test in ("by_task_p_holm", "by_run_p_holm")]
        for name, entry in overall.entries.iterrows()
    ]
    notes = [
        "Relative MSE is the geometric mean of the ratio to each task's best baseline.",
        f"p is Wilcoxon's against the first row, Holm-corrected over {counted(len(overall.pairs), 'pair')}. "
        "Pairing by task speaks for other tasks like these; pairing by task and seed speaks only for these.",
        *_reach(overall.pairs["by_task_n"], "task"),
        *_friedman(overall.by_task, counted(overall.tasks, "task")),
        *(_friedman(overall.by_run, f"{overall.runs} tasks and seeds") if overall.runs > overall.tasks else []),
    ]
    title = f"Across {overall.tasks} tasks{' (with synthetic data)' if synthetic else ''}"
    return Table(
        title, ["Method", "Mean rank", "Relative MSE", "Wins", "p by task", "p by task and seed"], rows, notes, best=0
    )


def race_table(race: Race, task: str) -> Table:
    finals, p_values = race.finals, race.p_values()
    means, rows = finals.mean().sort_values(kind="stable"), []
    for name, mean in means.items():
        against = change(gain(mean, means[race.yardstick])) if name in p_values else MISSING
        scores = spread(mean, finals[name].std())
        rows.append([name, str(finals[name].count()), scores, against, chance(p_values.get(name, math.nan))])
    notes = [
        f"{task}. The best coarse validation score after {brief(race.costs[-1])} training windows, "
        "where the cheapest run stopped: mean ± standard deviation over seeds.",
        "p is Wilcoxon's against random search, Holm-corrected."
        if race.yardstick
        else "Add optimizer=random to the sweep to see whether any of these beats chance.",
    ]
    title = "Optimizers at equal cost" + (f": {race.name}" if race.name else "")
    return Table(title, ["Optimizer", "Seeds", "Best score", "Against random", "p W"], rows, notes, best=0)


def _between(p_values: pd.Series, first: str, second: str) -> float:
    return p_values.get((first, second), p_values.get((second, first), math.nan))


def _reach(counts: pd.Series, noun: str) -> list[str]:
    """With n pairs the smallest possible p is 2 ** (1 - n), and Holm multiplies it by the number of tests."""
    needed = math.floor(math.log2(len(counts) / LEVEL)) + 2
    if counts.max() >= needed:
        return []
    return [f"With {counted(counts.max(), noun)} Wilcoxon cannot reach {LEVEL:.0%} here; that takes {needed}."]


def _friedman(outcome: Outcome, blocks: str) -> list[str]:
    if math.isnan(outcome.p_value):
        return []
    return [f"Friedman, between methods over {blocks}: χ² = {number(outcome.statistic)}, {p_equals(outcome.p_value)}."]
