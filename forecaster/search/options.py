"""The search's budget, and the rounds that follow from it."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from forecaster.record import Record
from forecaster.training.jobs import Checks, Course, Fitness

MAX_TRIALS = 10_000
BATCH = 64  # the batch size at which `epoch_steps` and `min_epoch_steps` are counted
VALIDATION_SHARE = 16  # a check scores one window for this many that the whole training sees...
VALIDATION_WINDOWS = (1024, 8192)  # ...within these bounds
# The best learning rate falls with about the cube root of a training's length. A short round at the last round's
# rate would rank candidates by how high their rate is.
HASTE_POWER, MOST_HASTE = 1 / 3, 3.0


class SearchOptions(Record):
    population: Annotated[int, Field(ge=1, le=MAX_TRIALS)]
    trials: Annotated[int, Field(ge=0, le=MAX_TRIALS)]
    epochs: Annotated[tuple[Annotated[float, Field(gt=0, le=100_000)], ...], Field(min_length=1)]
    lr_epochs: PositiveFloat | None = None
    finalists: PositiveInt
    byes: NonNegativeInt = 0
    refine: Annotated[int, Field(ge=0, le=MAX_TRIALS)] = 0
    epoch_steps: PositiveInt | None = None
    min_epoch_steps: PositiveInt = 1
    patience: PositiveInt | None = None
    fitness: Fitness = "mse"
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    designs: tuple[dict[str, Any], ...] = ()
    stall: PositiveInt | None = None
    minutes: PositiveFloat | None = None

    @field_validator("epochs", mode="before")
    @classmethod
    def _listed(cls, epochs: Any) -> Any:
        return [epochs] if isinstance(epochs, int | float) else epochs

    @field_validator("epochs")
    @classmethod
    def _rising(cls, epochs: tuple[float, ...]) -> tuple[float, ...]:
        if list(epochs) != sorted(set(epochs)):
            raise ValueError(f"{list(epochs)} must rise from coarse to fine")
        return epochs

    @model_validator(mode="after")
    def _something_to_train(self) -> Self:
        if not self.trials and not self.designs:
            raise ValueError("search.trials=0 leaves nothing to train; use search=none for the untuned model")
        return self

    @property
    def sizes(self) -> list[int]:
        """Candidates in each round: all of them first, the finalists last, and an even ratio in between."""
        last, ratio = len(self.epochs) - 1, min(1, self.finalists / max(1, self.trials))
        return [round(self.trials * ratio ** (index / max(1, last))) for index in range(last + 1)]

    @property
    def given(self) -> int:
        """The most starting designs: half of the first batch, so the optimizer always has a part in the result."""
        return max(1, min(self.population, self.trials) // 2)

    @property
    def byes_given(self) -> int:
        return min(self.byes, self.given) if self.trials and len(self.epochs) > 1 else 0

    @property
    def unpromoted(self) -> int:
        """Candidates that reach the last round whatever their earlier scores."""
        return len(self.designs) + self.byes_given + self.refine

    @property
    def rated_epochs(self) -> float:
        """The length of training that a design's learning rate is meant for."""
        return self.lr_epochs or self.epochs[-1]

    @property
    def round_costs(self) -> list[float]:
        """The epochs planned for each round."""
        costs = [size * epochs for size, epochs in zip(self.sizes, self.epochs, strict=True)]
        return [*costs[:-1], costs[-1] + self.unpromoted * self.epochs[-1]]

    def budget(self, round_: int, windows: int, batch: int) -> tuple[Course, Checks]:
        """The training of one candidate in that round, given the number of training windows."""
        # The limits are turned into windows, so that every candidate sees as many whatever its batch size.
        windows = max(windows, BATCH * self.min_epoch_steps)
        windows = min(windows, BATCH * self.epoch_steps) if self.epoch_steps else windows
        epoch = math.ceil(windows / batch)
        steps = max(1, round(self.epochs[round_] * epoch))
        scored = min(
            max(int(self.epochs[round_] * windows) // VALIDATION_SHARE, VALIDATION_WINDOWS[0]), VALIDATION_WINDOWS[1]
        )
        last = round_ == len(self.epochs) - 1
        checks = Checks(every=epoch, windows=scored, patience=self.patience, fitness=self.fitness, untrained=last)
        haste = min((self.rated_epochs / self.epochs[round_]) ** HASTE_POWER, MOST_HASTE)
        return Course(planned=steps, steps=steps, haste=haste), checks
