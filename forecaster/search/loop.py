"""The coarse-to-fine search: the optimizer's candidates are trained briefly, and the best of them longer.

Every decision is taken from scores told in a fixed order, never from the order in which they arrive.
"""

import math
import pkgutil
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, wait
from itertools import accumulate
from typing import Any

import numpy as np

from forecaster.errors import ForecastError, InputError
from forecaster.runs.journal import Journal
from forecaster.search.candidates import Candidate, Candidates
from forecaster.search.optimizers.base import Optimizer
from forecaster.search.options import SearchOptions
from forecaster.search.refinement import Refinement
from forecaster.search.trials import Training, Trial, ranked, varied
from forecaster.training.jobs import Bars, Task, Train

STAGE = "search"


def build_optimizer(entry: Mapping[str, Any], candidates: Candidates, options: SearchOptions, seed: int) -> Optimizer:
    constants = dict(entry)
    try:
        optimizer_class = pkgutil.resolve_name(constants.pop("_target_"))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"optimizer._target_: cannot import {entry['_target_']} ({error})") from error
    starts, dimensions = candidates.starts(options.given), len(candidates.space.dimensions)
    return optimizer_class(dimensions, options.population, max(1, options.trials), seed, starts, **constants)


class Search:
    """`task` holds the training and validation rows, and no others. `on_finish` hears of each finished trial."""

    def __init__(
        self, task: Task, options: SearchOptions, seed: int, journal: Journal, on_finish: Callable[[Trial], None]
    ) -> None:
        self.task, self.options, self.seed, self.journal, self.on_finish = task, options, seed, journal, on_finish
        self.finished: list[Trial] = []
        self._pending: list[Trial] = []
        self._started: dict[tuple[int, str], Trial] = {}  # by round and design
        self._numbers = 0
        self._byes: list[Trial] = []  # their coarse trials
        self._trials: list[Trial] = []  # in the order started
        self._deadlines = self._share_out_time()

    def run(self, candidates: Candidates, optimizer: Optimizer) -> list[Trial]:
        """The finalists, best first."""
        last = len(self.options.epochs) - 1
        for values in self.options.designs:
            self._start(candidates.fixed(values), last)
        if self.options.trials:
            self._explore(candidates, optimizer)
        for round_ in range(1, last + 1):
            self._await([trial for trial in self._pending if trial.round < round_])
            self._promote(round_, self.options.sizes[round_])
        self._start_byes()
        if self.options.refine and candidates.space.dimensions:
            self._refine(candidates, last)
        self._await(list(self._pending))
        for round_ in range(last, -1, -1):  # the last round may have run out of time, or failed throughout
            if finalists := self._best(round_):
                return finalists
        causes = Counter(trial.problem.error or trial.problem.status for trial in self.finished if trial.problem)
        raise ForecastError(f"all {len(self.finished)} candidates failed; most often: {causes.most_common(1)[0][0]}")

    def _explore(self, candidates: Candidates, optimizer: Optimizer) -> None:
        options, told, best, best_at = self.options, 0, math.inf, 0
        while len(points := optimizer.ask()):
            batch = [self._start(candidates.at(point), 0) for point in points]
            if not told:
                self._byes = batch[: options.byes_given]
                if not options.minutes:  # under a time limit they would use up the coarse round's share
                    self._start_byes()
            self._await(batch)
            optimizer.tell([trial.score for trial in batch])
            for trial in batch:
                told += 1
                if trial.score < best:
                    best, best_at = trial.score, told
            if any(trial.timed_out for trial in batch) or (options.stall and told - best_at >= options.stall):
                return
            if len(options.epochs) > 1:
                # Half of the next round's places are given out on the way. Those trainings wait for no score,
                # so they fill the lanes that would stand idle at the end of each batch.
                self._promote(1, options.sizes[1] * told // (2 * options.trials))

    def _refine(self, candidates: Candidates, last: int) -> None:
        """A population of candidates is in training at any time. When the oldest ends, another takes its place."""
        options, rng = self.options, np.random.default_rng([self.seed, last])
        told = sorted(self._trials, key=lambda trial: trial.round)
        running = deque(reversed([told.pop() for _ in range(min(options.sizes[last], options.population - 1))]))
        self._await(told)
        for _ in range(options.refine):
            while running and (len(running) >= options.population or all(trial.problem for trial in told)):
                self._await([running[0]])
                told.append(running.popleft())
            if all(trial.problem for trial in told) or (told[-1].timed_out and told[-1].round == last):
                return
            refinement = Refinement(told, options.epochs[last])
            child = candidates.at(refinement.propose(candidates.space, running, rng))
            running.append(self._start(child, last, bars=refinement.bars))
            running[-1].refined = True

    def _start_byes(self) -> None:
        """Coarse scores are a rough guide, and these designs cover what validation rows cannot foresee."""
        last = len(self.options.epochs) - 1
        for trial in self._byes:
            if (last, trial.candidate.identity) not in self._started:
                # A bye is the longest wait and the first usable result, so it goes ahead of everything.
                self._start(trial.candidate, last, trial.number, first=True)

    def _promote(self, round_: int, places: int) -> None:
        contenders = [trial for trial in ranked(self.finished, round_ - 1) if trial not in self._byes]
        earlier = varied(contenders, lambda trial: trial.candidate.structure)
        waiting = [trial for trial in earlier if (round_, trial.candidate.identity) not in self._started]
        chosen = waiting[: max(0, places - (len(earlier) - len(waiting)))]
        if not self.options.minutes:  # the slowest first, so that the lanes finish together
            chosen.sort(key=lambda trial: -trial.trainings[0].outcome.parameters * trial.candidate.design.patch_count)
        for trial in chosen:
            self._start(trial.candidate, round_, trial.number)

    def _start(
        self, candidate: Candidate, round_: int, number: int | None = None, first: bool = False, bars: Bars = ()
    ) -> Trial:
        if number is None:
            number, self._numbers = self._numbers, self._numbers + 1
        epochs = self.options.epochs[round_]
        if twin := self._started.get((round_, candidate.identity)):
            trial = Trial(number, round_, epochs, candidate, twin.trainings, duplicate=True)
        else:
            priority = -1 if first else round_
            trainings = [self._train(candidate, round_, n, priority, bars) for n in range(self.options.repeats)]
            trial = Trial(number, round_, epochs, candidate, trainings)
            self._started[round_, candidate.identity] = trial
        self._trials.append(trial)
        self._pending.append(trial)
        return trial

    def _train(self, candidate: Candidate, round_: int, repeat: int, priority: int, bars: Bars) -> Training:
        course, checks = self.options.budget(round_, len(self.task.train), candidate.design.batch)
        seed = candidate.seed(self.seed, repeat)
        # However short the time, the very first candidate leaves something to retrain and test.
        job = Train(candidate.design, seed, course, checks, self._deadlines[round_], not self._started, bars)
        return Training(seed, *self.journal.train(STAGE, self.task, job, (priority,)))

    def _await(self, trials: list[Trial]) -> None:
        while True:
            for trial in [trial for trial in self._pending if trial.done]:
                self._pending.remove(trial)
                self._finish(trial)
            if not set(trials).intersection(self._pending):
                return
            futures = [training.future for trial in self._pending for training in trial.trainings]
            running = [future for future in futures if not future.done()]
            if not any(trial.done for trial in self._pending):
                wait(running, return_when=FIRST_COMPLETED)

    def _finish(self, trial: Trial) -> None:
        if trial.timed_out and not trial.steps:
            return
        contenders = self._best(trial.round) + ranked([trial], trial.round)
        self.finished.append(trial)
        self.on_finish(trial)
        # Only a round's best can ever be finalists, so the disk holds no more weights than theirs.
        for loser in set(contenders).difference(self._best(trial.round)):
            for training in loser.trainings:
                self.journal.discard_weights(training.key)

    def _best(self, round_: int) -> list[Trial]:
        """Refined candidates are much alike, so they have places of their own and cannot crowd out the others."""
        options, trials = self.options, ranked(self.finished, round_)
        promoted = [trial for trial in trials if not trial.refined][: options.finalists + options.byes_given]
        refined = [trial for trial in trials if trial.refined][: options.finalists]
        return ranked(promoted + refined, round_)

    def _share_out_time(self) -> list[float | None]:
        """When each round must end: it gets the share of `minutes` that it has of the planned cost."""
        options = self.options
        if not options.minutes:
            return [None] * len(options.epochs)
        costs, began = options.round_costs, time.time() - self.journal.elapsed
        return [began + 60 * options.minutes * spent / sum(costs) for spent in accumulate(costs)]
