"""How soon the search reaches the final validation score of Optuna (TPE with Hyperband, in worker processes).

Both sides have the same model, space, starting designs, longest budget and validation windows. Optuna has as many
candidates as search=standard. Ours is that search, and then refines until it has the score or has taken as long as
Optuna. Both clocks start once the processes are ready.

Those are single networks. The ensemble that search=standard would deliver is scored as well, on the same windows.
"""

import math
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from benchmarks.same_work import BRIEF, warm_up
from benchmarks.stock import PlainLoop
from benchmarks.tasks import Development, progress, show, stored
from benchmarks.team import Team
from optuna.storages.journal import JournalFileBackend, JournalStorage
from threadpoolctl import threadpool_limits

from forecaster.data.arrays import thin
from forecaster.runs.journal import Journal
from forecaster.search.loop import Search, build_optimizer
from forecaster.search.options import BATCH, MAX_TRIALS
from forecaster.search.trials import Trial, ranked
from forecaster.training.pool import Pool

History = list[tuple[float, float]]  # seconds, and a score at the full budget


class _Over(Exception):
    pass


def measure(name: str, data: Path, seeds: int, cores: int, team: Team) -> None:
    task, rows = Development.of(name, data, **{"search.refine": MAX_TRIALS}), []  # the clock ends our side
    designs = task.random_designs(2 * max(team.sizes))
    team.load(task.stage.task)
    team.warm_up(designs)
    processes = team.best_size(designs, 5 * BRIEF)
    for seed in range(seeds):
        # Each side starts without the ridge fits of the warm-up or of the last seed.
        with tempfile.TemporaryDirectory() as scratch, Pool(team.device, None, cores) as pool:
            warm_up(pool, replace(task.stage.task), designs)
            team.load(task.stage.task)
            theirs = _optuna(task, seed, Path(scratch), team, processes)
            goal, ended = min(score for _, score in theirs), max(when for when, _ in theirs)
            journal = Journal(Path(scratch, "state"), pool)
            finished = _ours(task, seed, journal, goal, ended)
            ensemble_ready, ensemble_score = _ensemble(task, journal, finished)
        ours = [(when, trial.score) for trial, when in finished.items()]
        row = {
            "Seed": seed,
            "Optuna's score": f"{goal:.5f}",
            "Found after (s)": _reached(theirs, goal),
            "Its search ended (s)": ended,
            "Our score": f"{min(score for _, score in ours):.5f}",
            "We reached its score (s)": _reached(ours, goal),
            "Our full trainings": len(ours),
            "Standard ensemble's score": f"{ensemble_score:.5f}",
            "Ready after (s)": ensemble_ready,
        }
        rows.append(progress(row))
    show(f"Same goal on {name}, {pool.hardware.name}, Optuna in {processes} processes", rows)
    for column in ("Its search ended (s)", "Found after (s)"):
        gain = np.median([row[column] / row["We reached its score (s)"] for row in rows])
        print(f"Median gain over '{column}': {gain:.1f}×")


def _reached(history: History, goal: float) -> float:
    return min((when for when, score in history if score <= goal), default=math.inf)


def _ours(task: Development, seed: int, journal: Journal, goal: float, seconds: float) -> dict[Trial, float]:
    """When each training of the last round ended. The standard search always runs to its end."""
    options, finished, began = task.settings.search, {}, time.time()

    def record(trial: Trial) -> None:
        if trial.round < len(options.epochs) - 1:
            return
        finished[trial] = time.time() - began
        enough = min(one.score for one in finished) <= goal or finished[trial] > seconds
        if enough and sum(not one.refined for one in finished) == options.finalists + options.byes_given:
            raise _Over

    optimizer = build_optimizer(task.settings.optimizer, task.candidates, options, seed)
    with suppress(_Over), threadpool_limits(1):  # as in a run
        Search(task.stage.task, options, seed, journal, record).run(task.candidates, optimizer)
    return finished


def _ensemble(task: Development, journal: Journal, finished: dict[Trial, float]) -> tuple[float, float]:
    """When the unrefined finalists had been trained, and the validation score of their ensemble."""
    options, data = task.settings.search, task.stage.task
    finalists = ranked([trial for trial in finished if not trial.refined], len(options.epochs) - 1)
    _, checks = options.budget(len(options.epochs) - 1, len(data.train), BATCH)
    score = task.ensemble_error(journal, stored(finalists), thin(data.val, checks.windows))
    return max(finished[trial] for trial in finalists), score


def _optuna(task: Development, seed: int, scratch: Path, team: Team, processes: int) -> History:
    study, options = _study(scratch, task, seed), task.settings.search
    for point in task.candidates.starts(options.given):
        values = task.candidates.space.decode(point)
        study.enqueue_trial({name: values[name] for name in task.candidates.space.dimensions})
    team.share(processes, _work, [(scratch, task, 1000 * seed + n) for n in range(processes)])
    began = min(trial.datetime_start for trial in study.trials)
    return [
        ((trial.datetime_complete - began).total_seconds(), min(trial.intermediate_values.values(), default=math.inf))
        for trial in study.trials
    ]


def _study(scratch: Path, task: Development, seed: int) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    return optuna.create_study(
        storage=JournalStorage(JournalFileBackend(str(scratch / "optuna.log"))),
        study_name="same_goal",
        sampler=optuna.samplers.TPESampler(seed=seed, constant_liar=True),
        pruner=optuna.pruners.HyperbandPruner(1, math.ceil(task.settings.search.epochs[-1])),
        load_if_exists=True,
    )


def _work(loop: PlainLoop, scratch: Path, task: Development, seed: int) -> None:
    options = task.settings.search
    course, checks = options.budget(len(options.epochs) - 1, len(task.stage.task.train), BATCH)

    def objective(trial: optuna.Trial) -> float:
        values = {name: _suggest(trial, name, task.settings.model[name]) for name in task.candidates.space.dimensions}
        scores = []
        for model in loop.train(task.candidates.fixed(values).design, seed + trial.number, course.steps, checks.every):
            scores.append(loop.score(model, checks.windows))
            trial.report(scores[-1], len(scores))
            if trial.should_prune():
                raise optuna.TrialPruned
            if checks.patience and len(scores) - 1 - np.argmin(scores) >= checks.patience:
                break
        return min(scores)

    _study(scratch, task, seed).optimize(objective, callbacks=[optuna.study.MaxTrialsCallback(options.trials, None)])


def _suggest(trial: optuna.Trial, name: str, axis: dict[str, Any]) -> Any:
    if axis["type"] == "choice":
        return trial.suggest_categorical(name, axis["values"])
    if axis["type"] == "int":
        return trial.suggest_int(name, axis["low"], axis["high"], step=axis.get("step", 1))
    return trial.suggest_float(name, axis["low"], axis["high"], log=axis["type"] == "log")
