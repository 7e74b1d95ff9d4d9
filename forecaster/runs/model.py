"""The `model/` folder: JSON and safetensors, and all that a forecast or an export needs."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy as safetensors
from pydantic import Field, model_validator

from forecaster.data.encoder import Encoder
from forecaster.data.layout import Layout
from forecaster.data.split import Window
from forecaster.errors import InputError
from forecaster.evaluation.intervals import Intervals
from forecaster.files import write_bytes, write_text
from forecaster.final.stage import Ensemble, Member
from forecaster.models.design import Design
from forecaster.record import Record
from forecaster.runs.folder import FORMAT, Folder, RunFolder
from forecaster.runs.request import require_own
from forecaster.serving.sample import Sample
from forecaster.serving.situation import Situation

CARD, LATEST, SAMPLE = "model.json", "latest.safetensors", "sample.safetensors"
RESULTS = ("run.json", "config.yaml", "best.yaml", "data.json", "metrics.json", "diagnostics.json", "trials.csv")


class Card(Record):
    """model.json."""

    format: int
    layout: Layout
    window: Window
    encoder: Encoder
    intervals: Intervals
    designs: list[Design] = Field(min_length=1)
    hyperparameters: list[dict[str, Any]]  # each member's, as a model file would fix them
    shares: list[Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=list)  # in the average; equal if empty
    checksums: dict[str, str]  # SHA-256 of the other files: safetensors does not notice a changed byte

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        shape, columns = (self.window.horizon, len(self.layout.roles.targets)), self.layout.roles
        sources = {feature.source for feature in self.encoder.features if feature.kind != "calendar"}
        scaled = {feature.source for feature in self.encoder.features if feature.kind == "value"}
        if not (
            np.shape(self.intervals.lower) == np.shape(self.intervals.upper) == shape
            and self.encoder.columns.targets == shape[1]
            and sources <= {*columns.targets, *columns.inputs}
            and self.encoder.scales
            and all(scaled <= scales.keys() for scales in self.encoder.scales.values())
            and len(self.hyperparameters) == len(self.designs)
            and len(self.shares) in (0, len(self.designs))
            and all(design.lookback <= self.window.longest for design in self.designs)
        ):
            raise ValueError("its parts contradict each other")
        return self


def store_model(
    run: Path, ensemble: Ensemble, layout: Layout, intervals: Intervals, sample: Sample, latest: Situation | None
) -> None:
    files = {_member(number): safetensors.save(member.weights) for number, member in enumerate(ensemble.members)}
    files |= {SAMPLE: sample.to_bytes()} | ({LATEST: latest.to_bytes()} if latest else {})
    card = Card(
        format=FORMAT,
        layout=layout,
        window=ensemble.window,
        encoder=ensemble.encoder,
        intervals=intervals,
        designs=[member.design for member in ensemble.members],
        hyperparameters=[member.hyperparameters for member in ensemble.members],
        shares=ensemble.shares,
        checksums={name: hashlib.sha256(content).hexdigest() for name, content in files.items()},
    )
    for name, content in files.items():
        write_bytes(run / "model" / name, content)
    write_text(run / "model" / CARD, card.model_dump_json(indent=1))  # last: with it, the model is whole


class StoredModel:
    """The model of a run folder, or a `model/` folder by itself. Opening it imports nothing that it names."""

    def __init__(self, path: Path, trust: bool) -> None:
        path = path.expanduser()
        self._inside = "" if (path / CARD).is_file() else "model/"
        alone = (path / self._inside / CARD).is_file() and not (path / "run.json").exists()
        self.folder = Folder(path) if alone else RunFolder(path).checked()
        self.card = self.folder.read(self._inside + CARD, self._parse_card)
        require_own([design.network for design in self.card.designs], trust)
        shares = self.card.shares or [1.0] * len(self.card.designs)
        described = zip(self.card.designs, self.card.hyperparameters, shares, strict=True)
        members = [
            Member(design, self._read(_member(number), safetensors.load_file), hyperparameters, share)
            for number, (design, hyperparameters, share) in enumerate(described)
        ]
        self.ensemble = Ensemble(members, self.card.encoder, self.card.window)

    def latest(self) -> Situation:
        if LATEST not in self.card.checksums:
            raise InputError(f"{self.folder.path} holds no last window to forecast from; give a FILE")
        return self._read(LATEST, lambda path: Situation.read(path, self.card.layout))

    def sample(self) -> Sample:
        return self._read(SAMPLE, Sample.read)

    def destination(self, output: Path, *sources: Path | None) -> Path:
        """Where to write `output`, unless that would replace the data, a part of the run or a device."""
        path, folder, options = output.expanduser().resolve(), self.folder.path, self.card.layout.options
        if not path.exists():
            return path
        if not path.is_file():
            raise InputError(f"--output {output} is not a file; name the file to write")
        parts = [*RESULTS, *(self._inside + name for name in [CARD, *self.card.checksums])]
        protected: dict[str, list[Path | str | None]] = {
            "the data": [*sources, options.path, options.future_path],
            "a part of the run": [*(folder / name for name in parts), *folder.glob("*.parquet")],
        }
        for what, files in protected.items():
            if any(file and Path(file).expanduser().resolve() == path for file in files):
                raise InputError(f"--output {output} would overwrite {what}; choose another name")
        return path

    def _parse_card(self, path: Path) -> Card:
        content = json.loads(path.read_bytes())
        self.folder.check_format(content["format"])
        return Card(**content)

    def _read[Content](self, name: str, parse: Callable[[Path], Content]) -> Content:
        def verified(path: Path) -> Content:
            if hashlib.sha256(path.read_bytes()).hexdigest() != self.card.checksums.get(name):
                raise ValueError(f"its checksum is not the one in {CARD}")
            return parse(path)

        return self.folder.read(self._inside + name, verified)


def _member(number: int) -> str:
    return f"member_{number}.safetensors"
