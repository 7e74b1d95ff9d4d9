"""The typed schema of a run's settings. Everything that can be refused without the data is refused here."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError, field_validator

from forecaster.data.options import DatasetOptions, SplitOptions, WindowOptions
from forecaster.errors import InputError
from forecaster.record import Record, explain
from forecaster.search.candidates import Candidates
from forecaster.search.options import SearchOptions

DEFAULT_ENSEMBLE = 7


class FinalOptions(Record):
    refit: bool = True
    ensemble: PositiveInt = DEFAULT_ENSEMBLE
    interval: Annotated[float, Field(gt=0, lt=1)] = 0.9
    shrink: bool = True
    all_rows: bool = False

    @field_validator("ensemble", mode="before")
    @classmethod
    def _switched(cls, value: Any) -> Any:
        return (DEFAULT_ENSEMBLE if value else 1) if isinstance(value, bool) else value


class BacktestOptions(Record):
    folds: Annotated[int, Field(ge=1, le=100)] = 1


class BaselineOptions(Record):
    lightgbm: bool = False


class ReportOptions(Record):
    enabled: bool = True
    tensorboard: bool = False


class Settings(Record):
    dataset: DatasetOptions
    window: WindowOptions
    split: SplitOptions
    model: dict[str, Any]
    optimizer: dict[str, Any]
    search: SearchOptions
    final: FinalOptions
    backtest: BacktestOptions
    baselines: BaselineOptions
    report: ReportOptions
    seed: NonNegativeInt
    device: str
    workers: Annotated[int, Field(ge=1, le=1024)] | Literal["auto"]
    quiet: bool

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        try:
            settings = cls(**values)
        except ValidationError as error:
            raise InputError(explain("", error, cls)) from None
        for group in ("model", "optimizer"):
            if not isinstance(getattr(settings, group).get("_target_"), str):
                raise InputError(f"{group}._target_ must name a class")
        candidates = Candidates(settings.model, 1, 1)
        candidates.extremes(settings.search.designs)
        byes = len(candidates.starts(settings.search.byes))  # a model may have fewer starting designs
        return settings.model_copy(update={"search": settings.search.model_copy(update={"byes": byes})})

    @field_validator("dataset")
    @classmethod
    def _anchored(cls, dataset: DatasetOptions) -> DatasetOptions:
        """Absolute paths, so that a run can be resumed from any folder."""
        paths = {key: getattr(dataset, key) for key in ("path", "future_path")}
        absolute = {key: str(Path(path).expanduser().absolute()) for key, path in paths.items() if path}
        return dataset.model_copy(update=absolute)

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if device not in ("auto", "cpu", "cuda") and not (device.startswith("cuda:") and device[5:].isdigit()):
            raise ValueError(f"{device!r} is not auto, cpu, cuda or cuda:N")
        return device

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def fixed_at(self, designs: list[dict[str, Any]], epochs: float, reach: int) -> dict[str, Any]:
        """These settings with no search: only those hyperparameters are trained, on the same origins."""
        config, first = self.plain(), designs[0]
        lookbacks = [design["lookback"] for design in designs]
        config["model"] = {key: value for key, value in first.items() if key != "lookback"}
        span = [min(lookbacks), max(lookbacks)] if len(set(lookbacks)) > 1 else lookbacks[0]
        config["window"] |= {"lookback": span, "reach": reach}
        differing = [key for key in first if any(design[key] != first[key] for design in designs)]
        changes = [{key: design[key] for key in differing} for design in designs]
        config["search"] |= {
            "trials": 0,
            "refine": 0,
            "designs": changes,
            "finalists": len(designs),
            "epochs": [epochs],
            "minutes": None,
        }
        if epochs != self.search.epochs[-1]:  # a shorter round had a higher learning rate
            config["search"]["lr_epochs"] = self.search.rated_epochs
        return config
