"""One candidate at one budget."""

import math
from collections import Counter
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from forecaster.search.candidates import Candidate
from forecaster.training.jobs import Outcome


@dataclass(frozen=True)
class Training:
    seed: int
    key: str  # in the journal
    future: Future[Outcome]

    @property
    def outcome(self) -> Outcome:
        return self.future.result()


@dataclass(eq=False)
class Trial:
    number: int
    round: int
    epochs: float
    candidate: Candidate
    trainings: list[Training]  # one for each repeat
    duplicate: bool = False  # the trainings belong to an earlier trial
    refined: bool = False  # bred from the leaders, not promoted

    @property
    def done(self) -> bool:
        return all(training.future.done() for training in self.trainings)

    @cached_property
    def problem(self) -> Outcome | None:
        return next((training.outcome for training in self.trainings if training.outcome.status != "ok"), None)

    @property
    def timed_out(self) -> bool:
        return self.problem is not None and self.problem.status == "timeout"

    @cached_property
    def score(self) -> float:
        scores = [training.outcome.score for training in self.trainings]
        return sum(math.inf if score is None else score for score in scores) / len(scores)

    @property
    def steps(self) -> int:
        return 0 if self.duplicate else sum(training.outcome.steps for training in self.trainings)

    @property
    def windows(self) -> int:
        """The cost."""
        return self.steps * self.candidate.design.batch

    @cached_property
    def row(self) -> dict[str, Any]:
        status = self.problem.status if self.problem else "duplicate" if self.duplicate else "ok"
        return {
            "trial": self.number,
            "round": self.round,
            "status": status,
            "epochs": self.epochs,
            "steps": self.steps,
            "windows": self.windows,
            "score": None if self.problem else self.score,
            "error": self.problem.error if self.problem else "",
            **{name: value for name, value in self.candidate.values.items() if name != "_target_"},
        }


def ranked(trials: list[Trial], round_: int) -> list[Trial]:
    """One round's distinct successes, best first. Scores of different rounds are never compared."""
    usable = [trial for trial in trials if trial.round == round_ and not trial.duplicate and not trial.problem]
    return sorted(usable, key=lambda trial: (trial.score, trial.number))


def varied[Item](best_first: list[Item], structure: Callable[[Item], Hashable]) -> list[Item]:
    """The best of each structure, then the second best of each, and so on.

    An optimizer that has converged offers near-copies of one candidate, and averaging those gains nothing.
    """
    seen: Counter[Hashable] = Counter()
    turns = []
    for item in best_first:
        turns.append(seen[structure(item)])
        seen[structure(item)] += 1
    return [best_first[index] for index in sorted(range(len(turns)), key=turns.__getitem__)]
