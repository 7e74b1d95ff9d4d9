"""From a model file and the data's shape to the candidates that may be tried."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import ValidationError

from forecaster.data.arrays import Columns
from forecaster.errors import InputError
from forecaster.models.design import Design
from forecaster.record import explain
from forecaster.search.space import Space


@dataclass(frozen=True)
class Candidate:
    values: dict[str, Any]  # as a model file would fix them
    design: Design
    point: np.ndarray = field(compare=False)  # the nearest in the search space

    @cached_property
    def identity(self) -> str:
        """Equal for candidates that would train alike."""
        return self.design.model_dump_json()

    @property
    def structure(self) -> tuple[Any, ...]:
        """The choices, without the sizes and rates."""
        return tuple(value for value in self.values.values() if isinstance(value, str | bool))

    def seed(self, run_seed: int, repeat: int) -> int:
        """From the run's seed and the hyperparameters alone: not from when, where or how long it is trained."""
        digest = hashlib.sha256(f"{run_seed} {repeat} {self.identity}".encode()).digest()
        return int.from_bytes(digest[:8])


class Candidates:
    def __init__(
        self, model: Mapping[str, Any], shortest: int, longest: int, columns: Columns | None = None, season: int = 1
    ) -> None:
        if "lookback" in model:
            raise InputError("model.lookback is not a setting; use window.lookback")
        self._starts: list[Mapping[str, Any]] = model.get("starts") or []
        if not isinstance(self._starts, list) or not all(isinstance(start, Mapping) for start in self._starts):
            raise InputError("model.starts must be a list of mappings")
        doublings = range(max(1, round(math.log2(longest / shortest))))
        self._lookbacks = sorted({shortest * 2**doubling for doubling in doublings} | {longest})
        entries = {key: value for key, value in model.items() if key != "starts"}
        entries["lookback"] = {"type": "choice", "values": self._lookbacks, "default": longest}
        # A choice that cannot matter for this data would only waste a dimension.
        if columns and columns.targets == 1 and "sharing" in entries:
            entries["sharing"] = "joint"
        if columns and not columns.past and isinstance(entries.get("covariates"), Mapping):
            entries["covariates"] = True
        echo = entries.get("echo")
        if not 1 < season <= longest and isinstance(echo, Mapping) and echo.get("values") == [0, "season"]:
            entries["echo"] = 0
        if entries.get("patch") is not None:
            entries.pop("patches", None)
        self.space, self._season = Space(entries), season

    def at(self, point: np.ndarray) -> Candidate:
        return self.fixed(self.space.decode(point))

    def fixed(self, values: Mapping[str, Any]) -> Candidate:
        """The model's defaults, with these values in their place."""
        return _candidate(self.space.defaults() | dict(values), self.space.encode(values), self._season)

    def starts(self, count: int) -> np.ndarray:
        """Points for the defaults and then for the model's other good designs."""
        named = {"shortest": self._lookbacks[0], "longest": self._lookbacks[-1]}
        designs = [{key: named.get(str(value), value) for key, value in start.items()} for start in [{}, *self._starts]]
        return np.array([self.space.encode(design) for design in designs[:count]])

    def extremes(self, designs: Sequence[Mapping[str, Any]]) -> list[Design]:
        """The defaults with each bound or choice in turn. Raises InputError for a value that no design can have."""
        changes = [{name: value} for name, values in self.space.extremes().items() for value in values]
        found = map(self.fixed, [*changes, *designs])
        return list({candidate.identity: candidate.design for candidate in found}.values())


def _candidate(values: dict[str, Any], point: np.ndarray, season: int) -> Candidate:
    """Spell equivalent candidates alike, so that they are trained once."""
    patches = values.pop("patches", None)
    if patches is not None and (type(patches) is not int or patches < 1):
        raise InputError(f"model.patches={patches!r}: use a whole number of at least 1")
    from_patches = values.get("patch") is None
    if from_patches:
        values["patch"] = 1
    if values.get("level") == "none" and values.get("absolute") is True:
        values["absolute"] = False
    if values.get("echo") == "season" or values.get("echo") is True:
        values["echo"] = season if season > 1 else 0
    try:
        if from_patches and patches:
            values["patch"] = math.ceil(Design.of(values).core_steps / patches)
        return Candidate(values, Design.of(values), point)
    except ValidationError as error:
        raise InputError(explain("model", error, Design)) from None
