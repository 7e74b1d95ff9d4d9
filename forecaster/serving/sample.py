"""A few real test windows, kept with the model so that an export can be checked without the data."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import safe_open

from forecaster.data.arrays import following, preceding, thin
from forecaster.data.timeline import Timeline
from forecaster.final.stage import Ensemble

# Neighbouring windows share their rows, so a few stretches of them take far less room than as many scattered ones.
STRETCH, MOST_STRETCHES, ROOM = 32, 16, 2**18  # origins; stretches; stored values
ARRAYS = ("features", "actual", "origins", "series", "center", "scale")


@dataclass(frozen=True)
class Sample:
    series_names: list[str] | None
    features: np.ndarray  # [rows, features], unscaled
    actual: np.ndarray  # [rows, targets], NaN where nothing was observed
    origins: np.ndarray  # [n]
    series: np.ndarray  # [n]
    center: np.ndarray  # [series, features]
    scale: np.ndarray

    @classmethod
    def of(cls, timeline: Timeline, ensemble: Ensemble, tested: np.ndarray) -> Self:
        """`tested` are the test origins."""
        encoder, window = ensemble.encoder, ensemble.window
        values = (window.longest + window.horizon + STRETCH * window.stride) * encoder.columns.total
        starts = thin(np.arange(0, len(tested), STRETCH), min(max(1, ROOM // values), MOST_STRETCHES))
        origins = np.concatenate([tested[start : start + STRETCH] for start in starts])
        rows = np.union1d(preceding(origins, window.longest), following(origins, window.horizon))
        used = np.zeros(len(timeline), bool)
        used[rows] = True
        return cls(
            timeline.series_names,
            encoder.unscaled(timeline.take(used)),
            timeline.targets[rows],
            np.searchsorted(rows, origins),
            timeline.series[origins].astype(np.int64),
            *encoder.scaling(timeline),
        )

    def to_bytes(self) -> bytes:
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in ARRAYS}
        return safetensors.numpy.save(arrays, metadata={"series_names": json.dumps(self.series_names)})

    @classmethod
    def read(cls, path: Path) -> Self:
        with safe_open(path, "numpy") as file:
            return cls(json.loads(file.metadata()["series_names"]), *map(file.get_tensor, ARRAYS))
