"""The settings of the `dataset`, `window` and `split` groups."""

import math
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PositiveInt, field_validator, model_validator

from forecaster.record import Record

Names = str | list[str] | None


class DatasetOptions(Record):
    name: str = "demo"
    path: str | None = None
    url: str | None = None
    sha256: str | None = None

    target: Names = None
    time: Names = None
    features: Names = None
    future: Names = None
    future_path: str | None = None
    series: Names = None
    timezone: str | None = None

    sheet: str | None = None
    decimal: Literal["auto", "point", "comma"] = "auto"
    date_order: Literal["auto", "dmy", "mdy", "ymd"] = "auto"
    step: str | None = None
    repeats: Literal["auto", "first", "last", "mean", "sum"] = "auto"
    sentinels: Literal["auto"] | list[float] = "auto"
    max_gap: PositiveInt | None = None

    calendar: bool = True
    angles: Names = None
    scaler: Literal["zscore", "minmax"] = "zscore"
    fill: Literal["forward", "seasonal"] = "forward"
    outliers: Literal["none", "sigma", "quantile", "jumps"] = "none"
    smooth: int = Field(default=1, ge=1, le=10_000)

    @property
    def synthetic(self) -> bool:
        return self.name == "demo" and self.path is None and self.url is None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name if name is None else ZoneInfo(name).key
        except KeyError, ValueError, OSError:
            raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Berlin or UTC") from None

    @field_validator("sentinels", mode="before")
    @classmethod
    def _one_or_none(cls, codes: Any) -> Any:
        if codes is None or codes == "none":
            return []
        return [codes] if isinstance(codes, int | float) else codes


class WindowOptions(Record):
    lookback: int | tuple[int, int] | Literal["auto", "seasons"] = "auto"
    horizon: int = Field(default=24, ge=1, le=10_000)
    stride: PositiveInt = 1
    season: int | Literal["auto"] = "auto"
    reach: PositiveInt | None = None

    @field_validator("lookback", mode="before")
    @classmethod
    def _steps_or_range(cls, value: Any) -> Any:
        ends = list(value) if isinstance(value, list | tuple) else [value, value]
        if value in ("auto", "seasons") or (
            len(ends) == 2 and all(map(_is_count, ends)) and ends[0] <= ends[1] <= 100_000
        ):
            return value
        raise ValueError("must be auto, seasons, a number of steps from 1 to 100,000, or a range such as [48,168]")

    @field_validator("season", mode="before")
    @classmethod
    def _steps(cls, value: Any) -> Any:
        if value == "auto" or _is_count(value):
            return value
        raise ValueError("must be auto or a number of steps, 1 or more")

    @model_validator(mode="after")
    def _reach_covers_lookback(self) -> Self:
        if self.reach and self.bounds and self.reach < self.bounds[1]:
            raise ValueError(f"window.reach={self.reach} must be at least the longest lookback, {self.bounds[1]}")
        return self

    @property
    def bounds(self) -> tuple[int, int] | None:
        """The shortest and longest lookback, unless they are left to the data."""
        if isinstance(self.lookback, str):
            return None
        return (self.lookback, self.lookback) if isinstance(self.lookback, int) else self.lookback


class SplitOptions(Record):
    """Three shares that add up to 1, or three numbers of rows counted from the start."""

    train: int | float = Field(default=0.7, gt=0)
    val: int | float = Field(default=0.15, gt=0)
    test: int | float = Field(default=0.15, gt=0)

    @property
    def sizes(self) -> tuple[float, float, float]:
        return self.train, self.val, self.test

    @property
    def counts_rows(self) -> bool:
        return all(size >= 1 and size == int(size) for size in self.sizes)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.counts_rows or math.isclose(sum(self.sizes), 1, abs_tol=1e-6):
            return self
        given = f"split.train={self.train:g}, split.val={self.val:g} and split.test={self.test:g}"
        if max(self.sizes) >= 1:
            raise ValueError(f"{given} must be three shares below 1, or three whole numbers of rows")
        raise ValueError(f"{given} add up to {sum(self.sizes):g}; set all three so that they add up to 1")


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 1
