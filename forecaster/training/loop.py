"""The training loop: steps, checks on validation rows, early stopping and the best weights."""

import math
import time

from torch import Tensor

from forecaster.data.arrays import thin
from forecaster.kernels import mixed_precision
from forecaster.training.inference import score
from forecaster.training.jobs import Checks, Outcome, Train, Trained
from forecaster.training.lane import Lane, Work
from forecaster.training.learner import Learner
from forecaster.training.windows import Windows

MANY_TARGETS, FEWEST_WINDOWS = 8, 64  # past so many targets, a check scores as many values from fewer windows
PLATEAU_CHECKS = 5  # flat checks before the plateau schedule halves the learning rate


def train(job: Train, windows: Windows, lane: Lane) -> Work[Trained]:
    if _out_of_time(job) and not job.finish_anyway:
        return Trained(Outcome(status="timeout"))
    if job.design.linear == "ridge":
        yield from lane.outcome(windows.start(job.design))
    training = _Training(job, windows, lane)
    checks = job.checks
    if checks and checks.untrained:
        yield from training.check(checks, None)
    while training.taken < job.course.steps:
        loss = yield from training.advance(checks.every if checks else job.course.steps)
        if _out_of_time(job) and not job.finish_anyway and training.taken < job.course.steps:
            return Trained(Outcome(status="timeout", steps=training.taken))
        latest = (yield from training.check(checks, loss)) if checks and math.isfinite(loss) else loss
        if not math.isfinite(latest):
            return Trained(Outcome(status="diverged", error="the loss is no longer finite", steps=training.taken))
        if _out_of_time(job) or (checks and training.hopeless(checks)):
            break
    return (yield from training.deliver())


class _Training:
    def __init__(self, job: Train, windows: Windows, lane: Lane) -> None:
        self.job, self.windows, self.lane = job, windows, lane
        self.learner = Learner(job, windows)
        self.step = lane.stepper(self.learner, job.course.steps)
        self.course, self.taken = job.course, 0
        self.curve: list[tuple[int, float | None, float]] = []
        self.best_score: float | None = None
        self.best_state: list[Tensor] = []
        self.best_course, self.flat_checks = job.course, 0

    def advance(self, steps: int) -> Work[float]:
        """Take that many steps, and return their mean loss."""
        first, end = self.taken, min(self.taken + steps, self.course.steps)
        self.learner.losses.zero_()
        while self.taken < end:
            self.learner.feed.serve(self.course, self.taken)
            self.step()
            self.taken += 1
            yield from self.lane.pace()
            if _out_of_time(self.job):
                break
        return float((yield from self.lane.read(self.learner.losses.sum()))) / (self.taken - first)

    def check(self, checks: Checks, loss: float | None) -> Work[float]:
        targets = self.windows.columns.targets
        origins = thin(
            self.windows.task.val, max(FEWEST_WINDOWS, checks.windows * min(targets, MANY_TARGETS) // targets)
        )
        with self.learner.evaluating() as model:
            with mixed_precision(self.windows.device):
                pending = score(model, self.windows, origins, checks.fitness)
            latest = float((yield from self.lane.read(pending)))
            self.flat_checks += 1
            if self.best_score is None or latest < self.best_score:
                self.best_score, self.best_state, self.flat_checks = latest, self.learner.snapshot(), 0
                self.best_course = self.course.model_copy(update={"steps": self.taken})
        self.curve.append((self.taken, loss, latest))
        if self.job.design.schedule == "plateau" and self.flat_checks and self.flat_checks % PLATEAU_CHECKS == 0:
            self.course = self.course.model_copy(update={"halvings": (*self.course.halvings, self.taken)})
        return latest

    def hopeless(self, checks: Checks) -> bool:
        bars, latest = self.job.bars, len(self.curve) - 1
        behind = latest < len(bars) and all(score > bars[latest] for _, _, score in self.curve)
        return behind or bool(checks.patience and self.flat_checks >= checks.patience)

    def deliver(self) -> Work[Trained]:
        if not self.job.checks:
            with self.learner.evaluating():
                self.best_state = self.learner.snapshot()
        weights = self.learner.named((yield from self.lane.read_all(self.best_state)))
        outcome = Outcome(
            status="ok",
            score=self.best_score,
            steps=self.taken,
            parameters=sum(parameter.numel() for parameter in self.learner.parameters),
            course=self.best_course,
            curve=tuple(self.curve),
        )
        return Trained(outcome, weights)


def _out_of_time(job: Train) -> bool:
    return job.deadline is not None and time.time() > job.deadline
