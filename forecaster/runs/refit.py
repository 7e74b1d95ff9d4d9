"""A new run that trains an old run's chosen hyperparameters on newer data."""

from collections.abc import Sequence
from pathlib import Path

from forecaster.config import override
from forecaster.runs import execution
from forecaster.runs.folder import RunFolder
from forecaster.runs.model import StoredModel
from forecaster.runs.request import Request, require_own
from forecaster.runs.source import LAYOUT
from forecaster.settings import Settings


def refit(
    run: RunFolder, file: Path, output: Path, overrides: Sequence[str], trust: bool, attachments: dict[str, bytes]
) -> None:
    card = StoredModel.read(run, trust).card
    require_own([values.get("_target_") for values in card.hyperparameters], trust)
    settings = Settings.of(run.config)
    config = settings.fixed_at(card.hyperparameters, settings.search.epochs[-1], card.window.reach)
    config["dataset"] |= {"path": str(file), "future_path": None}
    # The point of a refit is a model that has seen the newest rows, so the test is not the last step.
    config["final"]["all_rows"] = True
    config["optimizer"] = {"_target_": "forecaster.search.optimizers.random.RandomSearch"}  # never asked
    config |= {"device": "auto", "workers": "auto", "quiet": False}
    choices = run.info.get("choices", {}) | {"search": "none", "optimizer": None}
    request = Request(override(config, overrides), choices, list(overrides), [str(run.path), str(file)], verb="refit")
    execution.start(output, request, {LAYOUT: card.layout.model_dump_json().encode(), **attachments})
