"""A comparison's results at full precision, for spreadsheets and scripts."""

import pandas as pd

from forecaster.compare.jobs import SCORES
from forecaster.compare.ranking import Overall, Ranking
from forecaster.compare.study import Study, describe, telling_keys, typed_keys


def job_sheet(study: Study) -> pd.DataFrame:
    """A row for every job, finished or not."""
    # A refused job's config lacks the defaults, so it would seem to differ in much more than was typed.
    real = {*telling_keys(list(study.places)), *typed_keys(study.jobs)}
    settings = {key: describe(key, study.jobs) for key in telling_keys(study.jobs) if key in real}
    rows = []
    for job in study.jobs:
        row: dict[str, object] = {"job": job.name, "status": job.status, "seed": job.seed} | {
            key: texts[job] for key, texts in settings.items()
        }
        if job.result:
            task, method = study.places[job]
            row |= {"task": task.name, "method": method.name, **job.result.figures}
            row |= {f"{name}_mse_scaled": scores["mse_scaled"] for name, scores in job.result.baselines.items()}
        rows.append(row | {"error": job.error, "overrides": " ".join(job.overrides)})
    sheet = pd.DataFrame(rows, dtype=object)
    first = ["job", "status", "seed", *settings, "task", "method", *SCORES]
    return sheet.reindex(
        columns=[*first, *sheet.columns.drop([*first, "error", "overrides"], errors="ignore"), "error", "overrides"]
    )


def method_sheet(rankings: list[Ranking]) -> pd.DataFrame:
    """A row for each method and baseline on each task."""
    sheets = {}
    for ranking in rankings:
        methods = ranking.task.methods
        seeds = pd.Series({name: len(method.results) for name, method in methods.items()}, dtype="Int64")
        sheet = pd.DataFrame({"baseline": ~ranking.means.index.isin(methods), "seeds": seeds}, ranking.means.index)
        for metric in ranking.means:
            sheet[metric], sheet[f"{metric}_sd"] = ranking.means[metric], ranking.deviations[metric]
        sheets[ranking.task.name] = sheet
    return pd.concat(sheets, names=["task", "method"]).reset_index()


def pair_sheet(rankings: list[Ranking], overall: Overall | None) -> pd.DataFrame:
    """Every pairwise test, raw and corrected."""
    sheets = {ranking.task.name: ranking.pairs for ranking in rankings} | (
        {"all tasks": overall.pairs} if overall else {}
    )
    return pd.concat(sheets, names=["task"]).reset_index()
