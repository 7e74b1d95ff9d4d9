"""The retrain. No validation rows are left, so each member replays the course that worked in the search."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np

from forecaster.data.options import DatasetOptions
from forecaster.data.timeline import Timeline
from forecaster.errors import ForecastError
from forecaster.final.settle import Settlement
from forecaster.final.stage import Ensemble, Member, Stage
from forecaster.runs.journal import Journal
from forecaster.training.jobs import Outcome, Train

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Retraining:
    """Under way in the workers."""

    stage: Stage
    journal: Journal
    trainings: list[tuple[Member, str, Future[Outcome]]]

    def result(self) -> Ensemble:
        members = []
        for member, key, future in self.trainings:
            if (outcome := future.result()).status == "ok":
                members.append(replace(member, weights=self.journal.weights(key)))
            else:
                log.warning("A member is left out, as its retrain failed: %s", outcome.error)
        if not members:
            raise ForecastError(f"the retrain failed: {outcome.error}; final.refit=false keeps the search's weights")
        return Ensemble(members, self.stage.encoder, self.stage.window)


class Retrainer:
    def __init__(self, settlement: Settlement, searched: Stage, journal: Journal, options: DatasetOptions) -> None:
        self.settlement, self.searched, self.journal, self.options = settlement, searched, journal, options
        self.cost = 0  # training windows seen

    def unchanged(self) -> Ensemble:
        return Ensemble([one.member for one in self.settlement.chosen], self.searched.encoder, self.searched.window)

    def fit(self, name: str, timeline: Timeline, rows: np.ndarray) -> Retraining:
        """Start training every member afresh on these rows, rescaled by them."""
        stage = Stage.of(timeline.take(rows), np.ones(rows.sum(), bool), self.options, self.searched.window)
        stretch, trainings = len(stage.task.train) / len(self.searched.task.train), []
        for one in self.settlement.chosen:
            design, outcome = one.trial.candidate.design, one.training.outcome
            assert outcome.course
            job = Train(design, one.training.seed, outcome.course.stretched(stretch))
            slowest_first = (-job.course.steps * outcome.parameters * design.patch_count,)
            trainings.append((one.member, *self.journal.train(name, stage.task, job, slowest_first)))
            self.cost += job.course.steps * design.batch
        return Retraining(stage, self.journal, trainings)
