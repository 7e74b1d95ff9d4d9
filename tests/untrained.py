"""Stored models with random weights: every part of a network acts, and nothing has to be trained."""

import numpy as np
import torch

from forecaster.config import compose
from forecaster.data.arrays import following, preceding
from forecaster.data.load import load
from forecaster.data.split import TEST, TRAIN, origins, plan
from forecaster.evaluation.ensemble import Blend
from forecaster.evaluation.intervals import Intervals
from forecaster.final.stage import Ensemble, Member, Stage
from forecaster.kernels import stock_ops
from forecaster.models.forecaster import Forecaster
from forecaster.runs.model import store_model
from forecaster.search.candidates import Candidates
from forecaster.serving.sample import Sample
from forecaster.serving.situation import Situation
from forecaster.settings import Settings

HORIZON = 4


class Untrained:
    """A model/ folder under `folder`. `members` are changes to the defaults of the model that `overrides` choose."""

    def __init__(self, folder, table, *overrides, members=({},)):
        window = ["window.lookback=[12,24]", f"window.horizon={HORIZON}"]
        settings = Settings.of(compose(["dataset.path=unused.csv", "dataset.target=load", *window, *overrides]).values)
        self.folder, self.timeline = folder, load(settings.dataset, table)
        split = plan(self.timeline, settings.window, settings.split)
        self.stage = Stage.of(self.timeline, split.part == TRAIN, settings.dataset, split.window)
        self.origins = origins(self.timeline, split.part == TEST, split.window)
        candidates = [Candidates(settings.model, 12, 24, season=12).fixed(changes) for changes in members]
        self.models = [_random(one.design, self.stage.encoder.columns, seed) for seed, one in enumerate(candidates)]
        self.shares = [1 / (1 + number) for number in range(len(members))]
        stored = [
            Member(one.design, {name: value.numpy() for name, value in model.state_dict().items()}, one.values, share)
            for one, model, share in zip(candidates, self.models, self.shares, strict=True)
        ]
        ensemble = Ensemble(stored, self.stage.encoder, split.window)
        intervals = Intervals.calibrate(
            self.timeline, self.origins, Blend.of([self.forecast(self.origins)]), split.window, 0.9
        )
        sample, latest = (
            Sample.of(self.timeline, ensemble, self.origins),
            Situation.of(self.timeline, ensemble, intervals),
        )
        store_model(folder, ensemble, self.timeline.layout, intervals, sample, latest)

    def forecast(self, at):
        """From the modules that were never stored, in original units."""
        inputs, columns = torch.from_numpy(self.stage.task.arrays.inputs), self.stage.encoder.columns
        future = inputs[following(at, HORIZON)][:, :, columns.total - columns.ahead :]
        with torch.no_grad(), stock_ops():
            each = [model(inputs[preceding(at, model.design.lookback)], future).numpy() for model in self.models]
        return self.stage.encoder.decode(np.average(each, 0, self.shares), self.timeline, self.timeline.series[at])


def _random(design, columns, seed):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Forecaster(design, columns, HORIZON).eval()
        for tensor in model.state_dict().values():
            if tensor.is_floating_point():
                tensor += 0.05 * torch.randn_like(tensor)
    return model
