"""One ONNX file for a stored model. It is written only once it has given torch's forecasts on real windows."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from forecaster.data.arrays import following, preceding
from forecaster.data.encoder import LARGEST
from forecaster.errors import ForecastError
from forecaster.files import write_bytes
from forecaster.serving import graph
from forecaster.serving.legend import legend
from forecaster.serving.predictor import Predictor

TOLERANCE = 1e-3  # of a target's scale. Rounding gives about a thousandth of this.
BATCHES = (1, 7)  # and then the largest; the graph is traced with yet another size
LARGEST_BATCH = 64


@dataclass(frozen=True)
class Exported:
    path: Path
    summary: str


def export(predictor: Predictor, output: Path | None, int8: bool) -> Exported:
    stored = predictor.stored
    path = stored.destination(output or stored.folder.path / ("model.int8.onnx" if int8 else "model.onnx"))
    trial = Trial(predictor)
    try:
        model = graph.trace(trial.whole, trial.inputs(np.zeros(2, int)))
        described = legend(stored.card, trial.lookback, trial.sample.series_names)
        onnx.helper.set_model_props(
            model, {key: json.dumps(value, ensure_ascii=False) for key, value in described.items()}
        )
        onnx.checker.check_model(model)
        content = model.SerializeToString()
        exact = trial.run(content)
    except Exception as error:  # a plug-in network may use anything, and each library has its own exception types
        raise ForecastError(f"this network cannot be exported: {' '.join(str(error).split())[:300]}") from error
    difference = trial.difference(exact, trial.in_torch())
    if not difference <= TOLERANCE:
        raise ForecastError(
            f"nothing was exported: onnxruntime's forecasts differ from torch's by {difference:.2g} of the target's "
            "scale. Does the network branch on its input's values or on the batch size?"
        )
    lines = [
        *_signature(model),
        f"  features: {', '.join(stored.card.encoder.names)}",
        f"In float32 it matches torch on {len(exact)} test windows, to {difference:.1e} of the target's scale.",
    ]
    if int8:
        small = graph.quantised(model).SerializeToString()
        before, after = trial.error(exact), trial.error(trial.run(small))
        lines.append(
            f"int8 takes {_size(small)} against {_size(content)} ({len(small) / len(content):.0%}). Its scaled MSE on "
            f"those windows is {after:.5g} against {before:.5g} ({after / before - 1 if before else 0:+.2%})."
        )
        content = small
    write_bytes(path, content)
    count = len(predictor.models)
    heading = f"Wrote {path} ({_size(content)}; {'one network' if count == 1 else f'the average of {count} networks'})."
    return Exported(path, "\n".join([heading, *lines]))


class Trial:
    """The stored sample's windows, put through a graph or through torch."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.sample = sample = predictor.stored.sample()
        self.columns, self.horizon = predictor.card.encoder.columns, predictor.card.window.horizon
        self.lookback = max(design.lookback for design in predictor.card.designs)
        self.center, self.scale = (
            values[sample.series, None, : self.columns.targets] for values in (sample.center, sample.scale)
        )
        self.names = ["window", *["future"] * bool(self.columns.ahead), *["series"] * bool(sample.series_names)]
        self.whole = graph.Whole(predictor, sample.center, sample.scale, self.names)

    def inputs(self, windows: np.ndarray) -> graph.Inputs:
        features, origins = self.sample.features, self.sample.origins[windows]
        every = {
            "window": features[preceding(origins, self.lookback)],
            "future": features[following(origins, self.horizon), self.columns.total - self.columns.ahead :],
            "series": self.sample.series[windows],
        }
        return {name: np.ascontiguousarray(every[name]) for name in self.names}

    def run(self, model: bytes) -> np.ndarray:
        session, count = graph.session(model), len(self.sample.origins)
        cuts = np.cumsum([*BATCHES, *[LARGEST_BATCH] * (count // LARGEST_BATCH)])
        batches = np.split(np.arange(count), cuts[cuts < count])
        return np.concatenate([session.run(None, self.inputs(batch))[0] for batch in batches])

    def in_torch(self) -> np.ndarray:
        """By the code that `predict` uses, which shares nothing with the graph but the networks."""
        sample = self.sample
        ends = np.searchsorted(sample.origins + self.horizon, np.arange(len(sample.features)))
        series = sample.series[ends]  # a row belongs to the first window that reaches it
        scaled = ((sample.features - sample.center[series]) / sample.scale[series]).clip(-LARGEST, LARGEST)
        blend = self.predictor.scaled(scaled.astype(np.float32), sample.origins)
        return blend.unscaled(self.center, self.scale, self.predictor.card.encoder.floor).mean

    def difference(self, forecast: np.ndarray, expected: np.ndarray) -> float:
        # A wild forecast is rounded more coarsely, and so is one with a huge offset.
        beyond_rounding = (np.abs(forecast - expected) - 2 * np.spacing(np.abs(expected))).clip(min=0)
        return float((beyond_rounding / np.maximum(self.scale, np.abs(expected - self.center))).max())

    def error(self, forecast: np.ndarray) -> float:
        actual = self.sample.actual[following(self.sample.origins, self.horizon)]
        return float(np.mean(((forecast - actual) / self.scale)[~np.isnan(actual)] ** 2))


def _signature(model: onnx.ModelProto) -> list[str]:
    lines = []
    for value in [*model.graph.input, *model.graph.output]:
        tensor = value.type.tensor_type
        shape = ", ".join(str(size.dim_param or size.dim_value) for size in tensor.shape.dim)
        lines.append(f"  {value.name}: {onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)} [{shape}]")
    return lines


def _size(content: bytes) -> str:
    return f"{len(content) / 1000:,.0f} kB"
