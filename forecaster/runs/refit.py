"""A new run that trains an old run's chosen hyperparameters on newer data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from forecaster.config import override
from forecaster.errors import InputError
from forecaster.runs import execution
from forecaster.runs.folder import RunFolder
from forecaster.runs.model import Card, StoredModel
from forecaster.runs.request import Request, require_own
from forecaster.runs.source import LAYOUT
from forecaster.settings import Settings

# The dataset keys that act after a file has been read. Changing any other has the new file read afresh.
AFTER_READING = {"future_path", "calendar", "angles", "scaler", "fill", "outliers", "smooth"}


def refit(
    run: RunFolder, file: Path, output: Path, overrides: Sequence[str], trust: bool, attachments: dict[str, bytes]
) -> None:
    card = StoredModel(run.path, trust).card
    require_own([values.get("_target_") for values in card.hyperparameters], trust)
    inherited = _inherited(run, card, file)
    config = override(inherited, overrides)

    # The members differ through search.designs, which would otherwise undo what the user has set for all of them.
    keys = [change.partition("=")[0].lstrip("+") for change in overrides]
    fixed = {key.removeprefix("model.") for key in keys if key.startswith("model.")}
    if "window.lookback" in keys:
        fixed.add("lookback")
        config["window"] |= {} if "window.reach" in keys else {"reach": None}
    if "search.designs" not in keys:
        designs = inherited["search"]["designs"]
        config["search"]["designs"] = [{key: one[key] for key in one if key not in fixed} for one in designs]

    if all(config["dataset"][key] == value for key, value in inherited["dataset"].items() if key not in AFTER_READING):
        attachments = {LAYOUT: card.layout.model_dump_json().encode(), **attachments}
    stated = run.info.get("choices")
    choices = (stated if isinstance(stated, dict) else {}) | {"search": "none", "optimizer": None}
    words = [str(run.path.absolute()), str(file.expanduser().absolute()), *["--trust"] * trust]
    execution.start(output, Request(config, choices, list(overrides), words, verb="refit"), attachments)


def _inherited(run: RunFolder, card: Card, file: Path) -> dict[str, Any]:
    """The old run's settings, for the new file and with its members in place of the search."""
    stored = run.config
    try:
        settings = Settings.of(stored)
    except InputError as error:
        raise run.damaged(f"config.yaml cannot be used ({error})") from error
    try:
        config = settings.fixed_at(card.hyperparameters, settings.search.epochs[-1], card.window.reach)
    except KeyError as error:
        raise run.damaged(f"a member in model.json has no {error}") from error
    config["dataset"] |= {"name": "file", "path": str(file), "url": None, "sha256": None, "future_path": None}
    if settings.split.counts_rows:  # counted from the start, the old rows would leave the new ones untested
        sizes = settings.split.sizes
        config["split"] = {part: size / sum(sizes) for part, size in zip(("train", "val", "test"), sizes, strict=True)}
    # The point of a refit is a model that has seen the newest rows, so the test is not the last step.
    config["final"]["all_rows"] = True
    config["optimizer"] = {"_target_": "forecaster.search.optimizers.random.RandomSearch"}  # never asked
    return config | {"device": "auto", "workers": "auto", "quiet": False}
