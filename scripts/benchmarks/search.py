"""Does the search earn its cost? Each task is cut before its test period and split again.

The ladder trains the same candidates at every budget of search=standard. It shows how well coarse scores predict full
ones, and what coarse-to-fine finds for its cost. The race gives each optimizer the same coarse round.
The third part shows what refinement adds to the standard search.
"""

from typing import Any

import numpy as np
import pandas as pd
from benchmarks.tasks import SINGLE_SITE, Development, overrides, parser, progress, show, stored
from joblib import cpu_count
from scipy.stats import spearmanr, wilcoxon

from forecaster.config import compose
from forecaster.runs.journal import Journal
from forecaster.search.loop import Search, build_optimizer
from forecaster.search.trials import varied
from forecaster.training.jobs import Train
from forecaster.training.pool import Pool

RESEEDED = 6  # candidates that are trained with a second seed too
OPTIMIZERS = ("random", "ooa", "gjo", "gwo", "cpo", "pso", "tpe")
REFINED = 30
PARTS = ("ladder", "race", "refine")


def main(arguments: list[str]) -> None:
    command = parser(__doc__, SINGLE_SITE)
    command.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = command.parse_args(arguments)
    fidelity, value, races, refinements = [], [], [], []
    with Pool(options.device, None, cpu_count()) as pool:
        for name in options.tasks:
            task, folder = Development.of(name, options.data), options.output / "search" / name
            if "ladder" in options.parts:
                journal = Journal(folder / "ladder", pool)
                table = _ladder(task, journal)
                fidelity += _fidelity(name, table)
                value.append(_value(name, task, table, journal))
            for optimizer in OPTIMIZERS if "race" in options.parts else ():
                entry = compose(overrides(name, options.data, optimizer=optimizer)).values["optimizer"]
                for seed in range(options.seeds):
                    result = _race(task, entry, seed, Journal(folder / f"race_{seed}", pool))
                    races.append({"task": name, "seed": seed, "optimizer": optimizer, **result})
            for seed in range(options.seeds) if "refine" in options.parts else ():
                gains = _refinement(task, seed, Journal(folder / f"refine_{seed}", pool))
                refinements.append(progress({"Task": name, "Seed": seed, **gains}))
    if refinements:
        show(f"search.refine={REFINED} against the standard search alone", refinements)
    if fidelity:
        show("How well coarse scores predict full ones", fidelity)
        show("Coarse-to-fine beside training every candidate in full, and beside no search", value)
    if races:
        show("Best coarse score against random search, at equal cost", _standings(pd.DataFrame(races)))


def _ladder(task: Development, journal: Journal) -> pd.DataFrame:
    """The starting designs and random candidates, at every budget."""
    options, candidates, started = task.settings.search, task.candidates, []
    starts = candidates.starts(options.given)
    random = np.random.default_rng(0).random((options.trials - len(starts), len(candidates.space.dimensions)))
    for number, candidate in enumerate(map(candidates.at, [*starts, *random])):
        for repeat in range(2 if number < RESEEDED else 1):
            for round_, epochs in enumerate(options.epochs):
                course, checks = options.budget(round_, len(task.stage.task.train), candidate.design.batch)
                job = Train(candidate.design, candidate.seed(0, repeat), course, checks)
                key, future = journal.train("ladder", task.stage.task, job, (-epochs,))
                row = {"candidate": number, "repeat": repeat, "epochs": epochs, "key": key, "design": candidate.design}
                started.append((row | {"structure": candidate.structure}, future))
    return pd.DataFrame([row | future.result().model_dump(include={"score", "steps"}) for row, future in started])


def _fidelity(name: str, table: pd.DataFrame) -> list[dict[str, Any]]:
    scores = np.log(table.pivot(index=["repeat", "candidate"], columns="epochs", values="score"))
    first, full = scores.loc[0], scores.columns[-1]
    designs = table.query("repeat == 0").groupby("candidate").design.first()
    fast = {"high rate": designs.map(lambda d: d.lr > 4e-3), "ridge start": designs.map(lambda d: d.linear == "ridge")}
    rows = []
    for epochs in scores:
        flattered = first[full].rank() - first[epochs].rank()  # places gained at this budget
        rows.append(
            {
                "Task": name,
                "Epochs": epochs,
                "Rank correlation with full": round(spearmanr(first[epochs], first[full]).statistic, 2),
                "Spread between candidates": f"{first[epochs].std():.1%}",
                "Between seeds": f"{np.sqrt(((scores.loc[1] - first)[epochs] ** 2).mean() / 2):.1%}",
                **{f"Places gained: {kind}": f"{flattered[chosen].mean():+.1f}" for kind, chosen in fast.items()},
            }
        )
    return rows


def _value(name: str, task: Development, table: pd.DataFrame, journal: Journal) -> dict[str, Any]:
    options = task.settings.search
    rounds = [rows.set_index("candidate") for _, rows in table.query("repeat == 0").groupby("epochs")]
    full, byes = rounds[-1], list(range(options.byes_given))
    alive, cost = list(full.index), full.steps[byes].sum()
    for rows, size in zip(rounds, options.sizes, strict=True):
        trained = rows.loc[alive[:size]].sort_values("score")
        cost += trained.steps.sum()
        alive = varied([number for number in trained.index if number not in byes], trained.structure.get)
    trained = full.loc[[*trained.index, *byes]].sort_values("score")

    def held_out(finalists: pd.DataFrame) -> float:
        return task.ensemble_error(journal, zip(finalists.design, finalists.key, strict=True), task.held_out)

    return {
        "Task": name,
        "Cost against full": f"{cost / full.steps.sum():.1%}",
        "Validation: coarse-to-fine": trained.score.min(),
        "full": full.score.min(),
        "none": full.score[0],
        "Held out: coarse-to-fine": held_out(trained),
        "full ": held_out(full.nsmallest(len(trained), "score")),
        "none ": held_out(full.loc[[0]]),
    }


def _refinement(task: Development, seed: int, journal: Journal) -> dict[str, str]:
    options = task.settings.search.model_copy(update={"refine": REFINED})
    search = Search(task.stage.task, options, seed, journal, lambda trial: None)
    refined = search.run(task.candidates, build_optimizer(task.settings.optimizer, task.candidates, options, seed))
    standard = [trial for trial in refined if not trial.refined]
    before, after = (task.ensemble_error(journal, stored(trials), task.held_out) for trials in (standard, refined))
    standard_cost = sum(trial.windows for trial in search.finished if not trial.refined)
    return {
        "Winner, validation": f"{refined[0].score / standard[0].score - 1:+.1%}",
        "Ensemble, held out": f"{after / before - 1:+.1%}",
        "Cost": f"{sum(trial.windows for trial in search.finished) / standard_cost:.1f}×",
    }


def _race(task: Development, entry: dict[str, Any], seed: int, journal: Journal) -> dict[str, float]:
    """The journal is shared between optimizers, so the candidates that they have in common are trained once."""
    whole = task.settings.search
    options = whole.model_copy(update={"epochs": whole.epochs[:1], "lr_epochs": whole.rated_epochs})
    search = Search(task.stage.task, options, seed, journal, lambda trial: None)
    best = search.run(task.candidates, build_optimizer(entry, task.candidates, options, seed))[0]
    given = [trial.score for trial in search.finished if trial.number < options.given]
    return {"score": best.score, "start": min(given), "cost": sum(trial.windows for trial in search.finished)}


def _standings(races: pd.DataFrame) -> list[dict[str, Any]]:
    scores, starts, costs = (
        np.log(races.pivot(index=["task", "seed"], columns="optimizer", values=column))
        for column in ("score", "start", "cost")
    )
    scores["starting designs alone"] = starts["random"]
    rows = []
    for optimizer in [*OPTIMIZERS[1:], "starting designs alone"]:
        change = scores[optimizer] - scores["random"]
        by_task = {task: f"{np.expm1(mean):+.1%}" for task, mean in change.groupby("task").mean().items()}
        rows.append(
            {
                "Optimizer": optimizer,
                **by_task,
                "All": f"{np.expm1(change.mean()):+.1%}",
                "Better, worse": f"{(change < 0).sum()}, {(change > 0).sum()} of {len(change)}",
                "Wilcoxon p": round(wilcoxon(change).pvalue, 2) if change.any() else 1.0,
                "Cost": f"{np.exp((costs[optimizer] - costs['random']).mean()):.0%}" if optimizer in costs else "",
            }
        )
    return rows
