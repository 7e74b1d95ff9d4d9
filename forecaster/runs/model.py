"""The `model/` folder: JSON and safetensors, and all that a forecast needs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import safetensors.numpy as safetensors

from forecaster.data.encoder import Encoder
from forecaster.data.layout import Layout
from forecaster.data.split import Window
from forecaster.evaluation.intervals import Intervals
from forecaster.files import write_bytes, write_text
from forecaster.final.stage import Ensemble, Member
from forecaster.models.design import Design
from forecaster.record import Record
from forecaster.runs.folder import FORMAT, RunFolder
from forecaster.runs.request import require_own
from forecaster.serving.situation import Situation


class Card(Record):
    """model.json."""

    format: int
    layout: Layout
    window: Window
    encoder: Encoder
    intervals: Intervals
    designs: list[Design]
    hyperparameters: list[dict[str, Any]]  # each member's, as a model file would fix them


@dataclass(frozen=True)
class StoredModel:
    card: Card
    ensemble: Ensemble

    @classmethod
    def of(cls, ensemble: Ensemble, layout: Layout, intervals: Intervals) -> Self:
        card = Card(
            format=FORMAT,
            layout=layout,
            window=ensemble.window,
            encoder=ensemble.encoder,
            intervals=intervals,
            designs=[member.design for member in ensemble.members],
            hyperparameters=[member.hyperparameters for member in ensemble.members],
        )
        return cls(card, ensemble)

    def write(self, run: Path, latest: Situation | None) -> None:
        for number, member in enumerate(self.ensemble.members):
            write_bytes(run / f"model/member_{number}.safetensors", safetensors.save(member.weights))
        if latest:
            write_bytes(run / "model/latest.safetensors", latest.to_bytes())
        write_text(run / "model/model.json", self.card.model_dump_json(indent=1))

    @classmethod
    def read(cls, run: RunFolder, trust: bool) -> Self:
        def parse(path: Path) -> Card:
            content = json.loads(path.read_bytes())
            run.check_format(content["format"])
            return Card(**content)

        card = run.read("model/model.json", parse)
        require_own([design.network for design in card.designs], trust)
        members = [
            Member(design, run.read(f"model/member_{number}.safetensors", safetensors.load_file), values)
            for number, (design, values) in enumerate(zip(card.designs, card.hyperparameters, strict=True))
        ]
        return cls(card, Ensemble(members, card.encoder, card.window))
