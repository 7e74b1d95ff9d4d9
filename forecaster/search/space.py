"""The search space: how a point of the unit cube becomes hyperparameters, and back.

A plain value in a model's YAML is fixed, and a mapping with a `type` is searched. Optimizers move in the cube;
integers are rounded and choices indexed only here.
"""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from forecaster.errors import InputError
from forecaster.record import Record, explain


class Interval(Record):
    """Numbers from `low` to `high`, both included."""

    low: float
    high: float
    default: float | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high:
            raise ValueError(f"low ({self.low:g}) is above high ({self.high:g})")
        return self

    def encode(self, value: Any) -> float:
        if not isinstance(value, Real) or math.isnan(value):
            value = self.default
        return 0.5 if value is None else self.locate(min(max(float(value), self.low), self.high))

    def extremes(self) -> list[Any]:
        return list(dict.fromkeys([self.decode(0.0), self.decode(1.0)]))

    def places(self, u: np.ndarray) -> np.ndarray:
        return 2 * u[:, None]

    def locate(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5

    def decode(self, u: float) -> Any:
        return self.rounded(self.low + u * (self.high - self.low))

    def rounded(self, value: float) -> float:
        """Three significant digits, and more where the range is narrow, such as 0.99 to 0.9999."""
        width, size = self.high - self.low, max(abs(self.low), abs(self.high))
        if width == 0:
            return self.low
        digits = 3 + max(0, math.floor(math.log10(size / width)))
        if self.low < 0 and abs(value) < 1e-12 * width:  # rounding error around zero
            value = 0.0
        return min(max(float(f"{value:.{digits}g}"), self.low), self.high)


class LogInterval(Interval):
    low: float = Field(gt=0)

    def locate(self, value: float) -> float:
        return math.log(value / self.low) / math.log(self.high / self.low) if self.high > self.low else 0.5

    def decode(self, u: float) -> float:
        return self.rounded(self.low * (self.high / self.low) ** u)


class Integers(Interval):
    """low, low + step, ... up to high. Each value owns an equal share of the axis."""

    low: int
    high: int
    step: int = Field(1, ge=1)
    default: int | None = None

    @property
    def count(self) -> int:
        return (self.high - self.low) // self.step + 1

    def places(self, u: np.ndarray) -> np.ndarray:
        return super().places(_index(u, self.count) / self.count)

    def locate(self, value: float) -> float:
        return (min(round((value - self.low) / self.step), self.count - 1) + 0.5) / self.count

    def decode(self, u: float) -> int:
        return self.low + self.step * int(_index(u, self.count))


class Choice(Record):
    values: list[Any] = Field(min_length=1)
    default: Any = None

    def encode(self, value: Any) -> float:
        wanted = next((option for option in (value, self.default) if option in self.values), self.values[0])
        return (self.values.index(wanted) + 0.5) / len(self.values)

    def extremes(self) -> list[Any]:
        return list(self.values)

    def places(self, u: np.ndarray) -> np.ndarray:
        return np.eye(len(self.values))[_index(u, len(self.values))] / math.sqrt(2)

    def decode(self, u: float) -> Any:
        return self.values[_index(u, len(self.values))]


def _index(u: float | np.ndarray, count: int) -> Any:
    return np.minimum(u * count, count - 1).astype(int)


KINDS: dict[str, type[Interval | Choice]] = {"int": Integers, "float": Interval, "log": LogInterval, "choice": Choice}


class Space:
    def __init__(self, entries: Mapping[str, Any]) -> None:
        self._fixed: dict[str, Any] = {}
        self._axes: dict[str, Interval | Choice] = {}
        self._names = list(entries)
        for name, entry in entries.items():
            if not isinstance(entry, Mapping):
                self._fixed[name] = entry
            elif len((axis := _axis(name, entry)).extremes()) == 1:  # narrowed to one value: nothing to search
                self._fixed[name] = axis.extremes()[0]
            else:
                self._axes[name] = axis

    @property
    def dimensions(self) -> list[str]:
        """The searched names, in the order of the cube's coordinates."""
        return list(self._axes)

    def decode(self, u: Sequence[float] | np.ndarray) -> dict[str, Any]:
        """Every entry, fixed or searched, as plain Python values."""
        pairs = zip(self._axes.items(), np.clip(u, 0, 1).tolist(), strict=True)
        values = self._fixed | {name: axis.decode(coordinate) for (name, axis), coordinate in pairs}
        return {name: values[name] for name in self._names}

    def encode(self, values: Mapping[str, Any]) -> np.ndarray:
        """The nearest point. Missing names and unknown choices take their default."""
        return np.array([axis.encode(values.get(name, axis.default)) for name, axis in self._axes.items()])

    def places(self, points: np.ndarray) -> np.ndarray:
        """Coordinates [points, n] in which any two choices lie 1 apart, as do numbers half a range apart."""
        return np.hstack([axis.places(u) for axis, u in zip(self._axes.values(), points.T, strict=True)])

    def defaults(self) -> dict[str, Any]:
        """Where no default is declared, the middle of a range or the first choice."""
        return self.decode(self.encode({}))

    def extremes(self) -> dict[str, list[Any]]:
        """For every entry, the values that must be valid: its bounds, every choice, or the fixed value."""
        return {
            name: self._axes[name].extremes() if name in self._axes else [self._fixed[name]] for name in self._names
        }


def _axis(name: str, entry: Mapping[str, Any]) -> Interval | Choice:
    kind = entry.get("type")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"model.{name}.type must be one of {', '.join(KINDS)}, not {kind!r}")
    # Hydra merges mappings, so null is how an override drops a key that its new type does not have.
    keys = {key: value for key, value in entry.items() if key != "type" and value is not None}
    try:
        return KINDS[kind](**keys)
    except ValidationError as error:
        raise InputError(explain(f"model.{name}", error, KINDS[kind])) from None
