"""The whole run: load, split, search, settle, retrain, test, write."""

import logging

import numpy as np
from threadpoolctl import threadpool_limits

from forecaster.data.split import TRAIN, VAL, plan
from forecaster.data.summary import summarise
from forecaster.errors import InputError
from forecaster.evaluation.testing import divide, evaluate
from forecaster.files import write_json
from forecaster.final.retrain import Retrainer
from forecaster.final.settle import settle
from forecaster.final.stage import Stage
from forecaster.report.terminal import Terminal
from forecaster.runs import results
from forecaster.runs.journal import Journal
from forecaster.runs.source import read_source
from forecaster.runs.store import RunStore
from forecaster.search.candidates import Candidates
from forecaster.search.loop import STAGE, Search, build_optimizer
from forecaster.search.trials import Trial
from forecaster.settings import Settings
from forecaster.training.jobs import Vet
from forecaster.training.pool import Pool

log = logging.getLogger(__name__)


def conduct(settings: Settings, store: RunStore, pool: Pool, alone: bool) -> None:
    # One thread keeps sums, and so results, the same whatever the number of cores. The workers have the others.
    with threadpool_limits(1), Terminal(settings, store.path, alone) as terminal:
        journal = Journal(store.state, pool)
        timeline = read_source(settings.dataset, store.path)
        split = plan(timeline, settings.window, settings.split)
        tests = divide(timeline, split, settings.backtest.folds)
        store.bind_data(timeline.checksum)
        data = summarise(timeline, split, settings.dataset)
        write_json(store.path / "data.json", data)
        terminal.show_data(data)

        seen = (split.part == TRAIN) | (split.part == VAL)  # the search is never handed the other rows
        part = split.part[seen]
        stage = Stage.of(timeline.take(seen), part == TRAIN, settings.dataset, split.window, val=part == VAL)
        trials = results.TrialLog(store.path)
        finalists = _search(settings, stage, store, journal, trials, terminal)
        searched = journal.ended(STAGE)

        terminal.begin_phase("Retraining and testing")
        settlement = settle(finalists, stage, journal, settings.final)
        retrainer = Retrainer(settlement, stage, journal, settings.dataset)
        tested = evaluate(timeline, split, tests, retrainer, settings)
        stored, notes = tested.model, list(settlement.notes)
        if finalists[0].epochs < settings.search.epochs[-1]:
            notes.append(f"No candidate finished the last round, so the winner had {finalists[0].epochs:g} epochs.")
        if settings.final.all_rows:
            stored = retrainer.fit("all rows", timeline, np.ones(len(timeline), bool)).result()
            notes.append("After this test, the stored model was retrained on every row.")

        notes += results.write_model(store.path, stored, settlement.intervals, timeline, tested.origins, pool)
        results.write_best(store.path, settings, finalists[0], split.window)
        intervals = results.write_test(store.path, tested, settlement.intervals, timeline)
        cost = {"search": trials.cost, "final": retrainer.cost}
        seconds = {"search": searched, "final": journal.elapsed - searched, "total": journal.elapsed}
        results.write_metrics(
            store.path, tested, settlement, intervals=intervals, cost=cost, seconds=seconds, notes=notes
        )
        results.write_reports(store.path, settings.report)
        store.finish()
        terminal.show_result()


def _search(
    settings: Settings, stage: Stage, store: RunStore, journal: Journal, trials: results.TrialLog, terminal: Terminal
) -> list[Trial]:
    options, pool, window = settings.search, journal.pool, stage.window
    candidates = Candidates(settings.model, window.shortest, window.longest, stage.encoder.columns, window.season)
    optimizer = build_optimizer(settings.optimizer, candidates, options, settings.seed)
    extremes = candidates.extremes(options.designs)
    if (longest := max(design.lookback for design in extremes)) > window.longest:
        raise InputError(f"search.designs has a lookback of {longest}; raise window.lookback to at least that")
    pool.submit(stage.task, Vet(extremes)).result()
    if store.info.get("device", pool.hardware.name).split(":")[0] != pool.hardware.name.split(":")[0]:
        terminal.say(f"This run began on {store.info['device']}: its remaining results will differ slightly.")
    store.update(device=pool.hardware.name)
    terminal.begin_search(pool.hardware.name, len(journal), journal.ended(STAGE))

    def on_finish(trial: Trial) -> None:
        log.info("Trial %s", trial.row)
        trials.add(trial)
        terminal.show_trial(trial)

    finalists = Search(stage.task, options, settings.seed, journal, on_finish).run(candidates, optimizer)
    trials.write()
    return finalists
