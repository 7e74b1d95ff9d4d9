"""How long one forecast of an exported model takes in onnxruntime, on one core."""

import argparse
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

import forecaster
from forecaster.runs.model import StoredModel
from forecaster.serving.export import Trial, export
from forecaster.serving.graph import session
from forecaster.serving.predictor import Predictor

WARM_UP = 200
# The default model with its default values. How long it is trained does not change its speed.
DEFAULT = {"search": "none", "search.epochs": [0.1], "final.refit": False, "report.enabled": False, "quiet": True}


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="benchmark.py latency", description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path, metavar="RUN", help="default: the default model, on the demo")
    parser.add_argument("--calls", type=int, default=2000)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        with redirect_stdout(None):  # a run prints its path
            runs = options.runs or [forecaster.run(settings=DEFAULT, output=Path(scratch, "default")).path]
        print("| Run | Networks | Window | Weights | File (kB) | Median (ms) | 99th percentile (ms) |")
        print("|---|---|---|---|---|---|---|")
        for run in runs:
            predictor = Predictor(StoredModel(run, trust=False))
            trial = Trial(predictor)
            for int8 in (False, True):
                model = export(predictor, Path(scratch, "model.onnx"), int8).path.read_bytes()
                median, slow = np.percentile(_milliseconds(model, trial, options.calls), [50, 99])
                print(
                    f"| {run.name} | {len(predictor.models)} | {trial.lookback} × {trial.columns.total} "
                    f"| {'int8' if int8 else 'float32'} | {len(model) / 1000:.0f} | {median:.3f} | {slow:.3f} |"
                )


def _milliseconds(model: bytes, trial: Trial, calls: int) -> list[float]:
    """The wall time of each call, from unscaled features to original units. The windows are real and vary."""
    runtime, times = session(model), []
    windows = [trial.inputs(np.array([window])) for window in range(len(trial.sample.origins))]
    for call in range(WARM_UP + calls):
        inputs = windows[call % len(windows)]
        start = time.perf_counter()
        runtime.run(None, inputs)
        times.append(1000 * (time.perf_counter() - start))
    return times[WARM_UP:]
