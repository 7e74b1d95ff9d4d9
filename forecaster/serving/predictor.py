"""Forecasting from a stored model, in this process and on the CPU."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from forecaster.data.load import load_like
from forecaster.errors import InputError
from forecaster.runs.folder import RunFolder
from forecaster.runs.model import StoredModel
from forecaster.serving.situation import Situation
from forecaster.training.inference import forecasts, restore
from forecaster.training.windows import Windows

Source = Path | pd.DataFrame


class Predictor:
    def __init__(self, run: RunFolder, trust: bool) -> None:
        self.run, self.stored = run, StoredModel.read(run, trust)
        self.card = self.stored.card
        columns, horizon = self.card.encoder.columns, self.card.window.horizon
        try:
            self.models = [restore(one.design, one.weights, columns, horizon) for one in self.stored.ensemble.members]
        except (ImportError, AttributeError) as error:
            raise InputError(f"the network of {run.path} cannot be imported: {error}") from error
        except (RuntimeError, TypeError) as error:
            raise InputError(f"the run {run.path} is damaged: its weights do not fit model/model.json") from error

    def predict(self, data: Source | None, future: Source | None) -> tuple[pd.DataFrame, list[str]]:
        """The horizon after the last row of `data`, or of the run's own data; and any warnings."""
        if data is None and future is not None:
            raise InputError("--future needs FILE too: the history that those values follow")
        if data is None:
            situation = self.latest()
        else:
            situation = Situation.of(
                load_like(self.card.layout, data, future), self.stored.ensemble, self.card.intervals
            )
        if situation.needs:
            raise InputError(situation.needs.replace("dataset.future_path", "--future"))
        return situation.table(self.scaled(situation), self.card.intervals), situation.warnings

    def latest(self) -> Situation:
        name = "model/latest.safetensors"
        if self.run.finished and not (self.run.path / name).exists():
            raise InputError(f"{self.run.path} holds no last window to forecast from; give a FILE")
        return self.run.read(name, lambda path: Situation.read(path, self.card.layout))

    def scaled(self, situation: Situation) -> np.ndarray:
        windows = Windows(situation.task(self.card.encoder.columns, self.card.window.horizon), torch.device("cpu"))
        each = [torch.cat([part for _, part in forecasts(model, windows, situation.origins)]) for model in self.models]
        return np.mean(torch.stack(each).numpy(), axis=0)
