"""Forecasting from a stored model, in this process and on the CPU."""

import numpy as np
import pandas as pd
import torch

from forecaster.data.load import load_like
from forecaster.data.sources import Source
from forecaster.errors import InputError
from forecaster.evaluation.ensemble import Blend
from forecaster.runs.model import StoredModel
from forecaster.serving.situation import Situation, unscored
from forecaster.training.inference import forecasts, restore
from forecaster.training.windows import Windows


class Predictor:
    def __init__(self, stored: StoredModel) -> None:
        self.stored, self.card = stored, stored.card
        columns, horizon, path = self.card.encoder.columns, self.card.window.horizon, stored.folder.path
        try:
            self.models = [restore(one.design, one.weights, columns, horizon) for one in stored.ensemble.members]
        except (ImportError, AttributeError) as error:
            raise InputError(f"the network of {path} cannot be imported ({error}); put it on PYTHONPATH") from error
        except (RuntimeError, TypeError, ValueError, InputError) as error:
            raise stored.folder.damaged("its weights do not fit the networks in model.json") from error

    def predict(self, data: Source | None, future: Source | None) -> tuple[pd.DataFrame, list[str]]:
        """The horizon after the last row of `data`, or of the run's own data; and any warnings."""
        if future is not None and not self.card.layout.roles.known:
            raise InputError("this model has no known-ahead inputs (dataset.future), so it cannot use --future")
        if data is not None:
            timeline = load_like(self.card.layout, data, future)
            situation = Situation.of(timeline, self.stored.ensemble, self.card.intervals)
        elif future is None:
            situation = self.stored.latest()
        else:
            raise InputError("--future needs FILE too: the history that those values follow")
        if situation.needs:
            how = "forecast predict RUN FILE --future FILE2; in Python, future="
            raise InputError(situation.needs.replace("dataset.future_path", how))
        scaled = self.scaled(situation.inputs, situation.origins)
        return situation.table(scaled, self.card.intervals), situation.warnings

    def scaled(self, inputs: np.ndarray, origins: np.ndarray) -> Blend:
        """The members' forecasts from scaled rows [rows, features]."""
        windows = Windows(unscored(inputs, self.card.encoder.columns, self.card.window.horizon), torch.device("cpu"))
        each = [torch.cat([part for _, part in forecasts(model, windows, origins)]) for model in self.models]
        return Blend.of([forecast.numpy() for forecast in each], self.stored.ensemble.shares)
