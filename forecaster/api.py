"""The Python interface, for notebooks. It runs the same code as the command."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from forecaster.config import compose
from forecaster.files import new_output
from forecaster.overrides import spell
from forecaster.runs import execution, refit
from forecaster.runs.folder import RunFolder

Data = pd.DataFrame | str | Path
FRAME = "data.parquet"  # a DataFrame is kept in the run folder, so that the run can be resumed and repeated


class Run(RunFolder):
    """A finished run: `metrics`, `config`, `trials()` and `predictions()`, and its model."""

    def __init__(self, path: str | Path, trust: bool = False) -> None:
        super().__init__(path)
        self.trust, self._predictor = trust, None

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def predict(self, data: Data | None = None, future: Data | None = None) -> pd.DataFrame:
        """The horizon after the last row of `data`, or of the run's own data. `future` holds known-ahead values."""
        table, cautions = self._loaded().predict(_source(data), _source(future))
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        return table.astype({name: str for name in ("series", "target") if name in table})

    def refit(self, data: Data, settings: Mapping[str, Any] | None = None, output: str | Path | None = None) -> "Run":
        """The same hyperparameters, trained on newer data into a new run folder."""
        folder = Path(output or new_output()).expanduser().absolute()
        file, attachments = _as_file(data, folder)
        refit.refit(self, file, folder, spell(settings or {}), self.trust, attachments)
        return Run(folder, self.trust)

    def export(self, output: str | Path | None = None, int8: bool = False) -> Path:
        """Write the model as one ONNX file, and return its path."""
        from forecaster.serving.export import export

        return export(self._loaded(), Path(output) if output else None, int8).path

    def _loaded(self) -> Any:
        from forecaster.serving.predictor import Predictor

        self._predictor = self._predictor or Predictor(self, self.trust)
        return self._predictor


def run(
    data: Data | None = None,
    target: str | list[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
) -> Run:
    """As `forecast run`. `settings` are its overrides, such as {"window.horizon": 48, "search": "quick"}."""
    folder = Path(output or new_output()).expanduser().absolute()
    file, attachments = (None, {}) if data is None else _as_file(data, folder)
    given = {key: value for key, value in {"dataset.path": file, "dataset.target": target}.items() if value is not None}
    execution.start(folder, compose(spell({**given, **(settings or {})})), attachments)
    return Run(folder, trust=True)


def load(path: str | Path, trust: bool = False) -> Run:
    """Open a run folder. `trust` allows its model to import classes from outside forecaster."""
    return Run(path, trust)


def _source(data: Data | None) -> pd.DataFrame | Path | None:
    return Path(data).expanduser() if isinstance(data, str | Path) else data


def _as_file(data: Data, folder: Path) -> tuple[Path, dict[str, bytes]]:
    if not isinstance(data, pd.DataFrame):
        return Path(data), {}
    text = {name: "string" for name, kind in data.dtypes.items() if kind == "object"}  # Parquet has no mixed columns
    return folder / FRAME, {FRAME: data.astype(text).rename(columns=str).to_parquet()}
