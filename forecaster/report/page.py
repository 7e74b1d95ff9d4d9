"""A run's report.html and figures/, made from the run folder's files alone."""

import math
from pathlib import PurePath
from typing import Any

import pandas as pd

from forecaster.data.names import counted
from forecaster.evaluation.significance import Verdict, gain, verdicts
from forecaster.report.error_figures import ErrorFigures
from forecaster.report.excerpt import fit_to_page
from forecaster.report.gallery import Gallery
from forecaster.report.markup import write_page
from forecaster.report.model_figures import ModelFigures
from forecaster.report.tables import Table
from forecaster.report.trials import BOOKKEEPING
from forecaster.report.wording import METRICS, MISSING, baseline_name, brief, change, listing, number
from forecaster.runs.folder import RunFolder

MOST_ROWS = 500


def write_report(run: RunFolder) -> None:
    excerpt, packed = fit_to_page(run)
    gallery = Gallery(run.path / "figures")
    ErrorFigures(gallery, run, excerpt).draw()
    ModelFigures(gallery, run).draw()
    found, trials = verdicts(run), run.trials()
    write_page(
        run.path / "report.html",
        "run.html",
        run=run,
        source=PurePath(run.data["source"]).name,
        headline=headline(found),
        searched=run.config["search"]["trials"] > 0,
        verdicts=found,
        excerpt=excerpt,
        packed=packed,
        images=gallery.images,
        scores=score_table(run.metrics),
        parts=[part_table(run.metrics, kind) for kind in ("target", "series") if _parts(run.metrics, kind)],
        folds=fold_table(run.metrics),
        rounds=round_table(trials),
        members=member_table(run.metrics["ensemble"], trials),
        failures=trials["error"].dropna().value_counts().head(5).to_dict(),
        splits=split_table(run.data),
    )


def headline(found: list[Verdict]) -> str:
    """The least flattering true statement: it is about the strongest baseline."""
    found = sorted((verdict for verdict in found if not math.isnan(verdict.gain)), key=lambda verdict: verdict.gain)
    if not found:
        return "The model could not be scored against the baselines."
    closest = found[0]
    if closest.gain == 0:
        return f"The model is no better than {baseline_name(closest.baseline, in_sentence=True)}."
    if closest.gain < 0:
        doubt = "" if closest.significant else ", though the difference could be chance"
        return f"{baseline_name(closest.baseline)} beats the model{doubt}."
    unclear = [baseline_name(verdict.baseline, in_sentence=True) for verdict in found if not verdict.significant]
    if unclear:
        return f"The model has the lowest error, but its lead over {listing(unclear)} could be chance."
    return "The model beats every baseline, by more than chance."


def score_table(metrics: dict[str, Any]) -> Table:
    members = len(metrics["ensemble"])
    rows = {"Model": metrics["test"]}
    if members > 1:
        rows = {f"Model (ensemble of {members})": metrics["test"], "Search winner alone": metrics["single"]}
    rows |= {baseline_name(name): scores for name, scores in metrics["baselines"].items()}
    errors = pd.Series([scores["mse_scaled"] for scores in rows.values()], dtype=float).fillna(math.inf)
    return Table(
        "Test errors",
        ["", *METRICS.values()],
        [[name, *(number(scores[metric]) for metric in METRICS)] for name, scores in rows.items()],
        ["Scaled MSE is on targets z-scored by the training rows. The rest are in original units."],
        best=int(errors.argmin()),
    )


def part_table(metrics: dict[str, Any], kind: str) -> Table:
    """The errors of each target or each series."""
    parts, rows = _parts(metrics, kind), []
    for name, scores in list(parts.items())[:MOST_ROWS]:
        rivals = {key: rival[f"per_{kind}"][name] for key, rival in metrics["baselines"].items()}
        rows.append([name, *(number(scores[metric]) for metric in METRICS), _against_best(scores, rivals)])
    notes = [f"The first {MOST_ROWS} of {len(parts):,}; metrics.json has them all."] if len(parts) > MOST_ROWS else []
    return Table(f"By {kind}", [kind.title(), *METRICS.values(), "Against its best baseline"], rows, notes)


def fold_table(metrics: dict[str, Any]) -> Table:
    rows = [
        [f"{fold['start']} to {fold['end']}"]
        + [number(fold["test"][metric]) for metric in METRICS]
        + [_against_best(fold["test"], fold["baselines"])]
        for fold in metrics.get("folds", [])
    ]
    return Table("By backtest period", ["Period", *METRICS.values(), "Against its best baseline"], rows)


def round_table(trials: pd.DataFrame) -> Table:
    rows = [
        [
            str(level) if level else "0 (coarse)",
            *(f"{count:,}" for count in (len(group), (group["status"] == "duplicate").sum())),
            f"{group['status'].isin(['diverged', 'failed']).sum():,}",
            f"{group['epochs'].max():.3g}",
            brief(group["windows"].sum()),
            number(group["score"].min()),
        ]
        for level, group in trials.groupby("round")
    ]
    headers = ["Round", "Candidates", "Duplicates", "Failed", "Epochs, at most", "Cost", "Best validation score"]
    note = "Cost is the number of training windows seen. Scores from different rounds are not comparable."
    return Table("Rounds", headers, rows, [note])


def member_table(ensemble: list[dict[str, Any]], trials: pd.DataFrame) -> Table:
    """The hyperparameters of the final model: those that were searched, or all of them without a search."""
    settings = trials.drop_duplicates("trial", keep="last").set_index("trial", drop=False).drop(columns=BOOKKEEPING)
    searched = settings.columns[settings.nunique(dropna=False) > 1]
    chosen = settings.loc[[member["trial"] for member in ensemble], searched if len(searched) else settings.columns]
    rows = [[str(name), *(MISSING if pd.isna(value) else str(value) for value in row)] for name, row in chosen.items()]
    weights = ["Weight in the average", *(f"{member['weight']:.0%}" for member in ensemble)]
    return Table("The final model", ["", *(f"Trial {member['trial']}" for member in ensemble)], [weights, *rows])


def split_table(data: dict[str, Any]) -> Table:
    names = {"train": "Training", "val": "Validation", "test": "Test"}
    rows = [
        [names[name], str(part["start"]), str(part["end"]), f"{part['rows']:,}", f"{part['windows']:,}"]
        for name, part in data["splits"].items()
    ]
    gaps = data["gaps"]
    note = f"{counted(gaps['count'], 'gap')}: {counted(gaps['steps'], 'missing step')} in all."
    return Table("Split", ["Part", "From", "To", "Rows", "Windows"], rows, [note] if gaps["count"] else [], labels=3)


def _parts(metrics: dict[str, Any], kind: str) -> dict[str, Any]:
    parts = metrics["test"].get(f"per_{kind}", {})
    return parts if len(parts) > 1 else {}


def _against_best(scores: dict[str, Any], baselines: dict[str, Any]) -> str:
    errors = {name: rival["mse_scaled"] for name, rival in baselines.items() if rival["mse_scaled"] is not None}
    if not errors:
        return MISSING
    best = min(errors, key=errors.__getitem__)
    return f"{change(gain(scores['mse_scaled'], errors[best]))} ({baseline_name(best, in_sentence=True)})"
