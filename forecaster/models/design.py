"""One candidate's hyperparameters. This module needs no torch, so that settings are checked at once."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from forecaster.record import Record

Level = Literal["none", "last", "mean"]


class Design(Record):
    """The defaults leave a network exactly as it is described, with none of the wrapper's additions."""

    network: str  # import path of the core's class
    core: dict[str, Any] = Field(default_factory=dict)  # its arguments

    lookback: PositiveInt
    level: Level = "none"
    rescale: bool = False
    absolute: bool = False
    covariates: Literal[False, "changes", True] = True
    linear: Literal["none", "zero", "ridge"] = "none"
    focus: Annotated[float, Field(gt=0, le=1)] = 1.0
    patch: PositiveInt = 1
    sharing: Literal["joint", "each"] = "joint"
    recent: NonNegativeInt = 0
    decoder: NonNegativeInt = 0
    # Left out when it is off, so that a stored run's candidates keep their identities, and with them their seeds.
    echo: Annotated[int, Field(ge=0, exclude_if=lambda steps: not steps)] = 0
    input_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    # The share of the change from the starting forecast that is kept. It is settled after training, so it is
    # no part of a candidate's identity.
    confidence: Annotated[float, Field(ge=0, le=1, repr=False, exclude_if=lambda share: share == 1)] = 1.0

    loss: Literal["mse", "mae", "huber", "blend", "gaussian"] = "mse"
    difference_weight: NonNegativeFloat = 0.0
    far_weight: NonNegativeFloat = 0.0
    update: Literal["adam", "adamw"] = "adam"
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    clip: PositiveFloat | None = 1.0
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    batch: Annotated[int, Field(gt=0, le=65_536)] = 64
    shuffle: bool = True
    averaging: Annotated[float, Field(ge=0, le=1)] = 0.0

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """From the flat keys of a model file. Those that are not named here belong to the core."""
        own = {key: value for key, value in values.items() if key in cls.model_fields.keys() - {"confidence"}}
        core = {key: value for key, value in values.items() if key not in own and key != "_target_"}
        return cls(**{**own, "network": values["_target_"], "core": dict(sorted(core.items()))})

    @field_validator("level", "linear", mode="before")
    @classmethod
    def _switched(cls, value: Any, info: ValidationInfo) -> Any:
        if value is True:
            return "last" if info.field_name == "level" else "ridge"
        return "none" if value is False or value is None else value

    @property
    def starts_as_baseline(self) -> bool:
        return self.level != "none" or self.linear == "ridge"

    @property
    def core_steps(self) -> int:
        """How many of the window's latest steps the core sees."""
        return max(1, round(self.focus * self.lookback))

    @property
    def patch_length(self) -> int:
        return min(self.core_steps, self.patch)

    @property
    def patch_count(self) -> int:
        return -(-self.core_steps // self.patch_length)
