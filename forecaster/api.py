"""The Python interface, for notebooks. It runs the same code as the command."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from forecaster.config import compose
from forecaster.errors import InputError
from forecaster.files import new_output
from forecaster.overrides import spell
from forecaster.runs import execution, refit
from forecaster.runs.folder import RunFolder
from forecaster.runs.model import StoredModel
from forecaster.runs.source import FRAME

if TYPE_CHECKING:
    from forecaster.serving.predictor import Predictor

type Data = pd.DataFrame | pd.Series | str | Path


class Run(RunFolder):
    """A finished run: `metrics`, `config`, `trials()` and `predictions()`, and its model."""

    def __init__(self, path: str | Path, trust: bool = False) -> None:
        super().__init__(Path(path).expanduser().absolute())  # a notebook may change its folder
        self.trust = trust
        self.checked()

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def predict(self, data: Data | None = None, future: Data | None = None) -> pd.DataFrame:
        """The horizon after the last row of `data`, or of the run's own data. `future` holds known-ahead values."""
        table, cautions = self._predictor.predict(*(None if one is None else _source(one) for one in (data, future)))
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        return table.astype({name: str for name in ("series", "target") if name in table})

    def refit(self, data: Data, settings: Mapping[str, Any] | None = None, output: str | Path | None = None) -> Run:
        """The same hyperparameters, trained on newer data into a new run folder."""
        folder = _folder(output)
        file, attachments = _as_file(data, folder)
        refit.refit(self, file, folder, spell(settings or {}), self.trust, attachments)
        return Run(folder, self.trust)

    def export(self, output: str | Path | None = None, int8: bool = False) -> Path:
        """Write the model as one ONNX file, print what the check found, and return the file's path."""
        from forecaster.serving.export import export

        exported = export(self._predictor, Path(output) if output else None, int8)
        print(exported.summary)
        return exported.path

    @cached_property
    def _predictor(self) -> Predictor:
        stored = StoredModel(self.path, self.trust)
        from forecaster.serving.predictor import Predictor

        return Predictor(stored)


def run(
    data: Data | None = None,
    target: str | list[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    output: str | Path | None = None,
) -> Run:
    """As `forecast run`. `settings` are its overrides, such as {"window.horizon": 48, "search": "quick"}."""
    folder = _folder(output)
    file, attachments = (None, {}) if data is None else _as_file(data, folder)
    given = {key: value for key, value in {"dataset.path": file, "dataset.target": target}.items() if value is not None}
    execution.start(folder, compose(spell({**given, **(settings or {})})), attachments)
    return Run(folder, trust=True)


def load(path: str | Path, trust: bool = False) -> Run:
    """Open a run folder. `trust` allows its model to import classes from outside forecaster."""
    return Run(path, trust)


def _folder(output: str | Path | None) -> Path:
    return Path(output or new_output()).expanduser().absolute()


def _source(data: Data) -> pd.DataFrame | Path:
    if isinstance(data, str | Path):
        return Path(data).expanduser()
    if isinstance(data, pd.Series):
        return data.to_frame("value" if data.name is None else data.name)
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"the data must be a pandas DataFrame or Series, or a path, not {type(data).__name__}")
    return data


def _as_file(data: Data, folder: Path) -> tuple[Path, dict[str, bytes]]:
    """The path that the run reads, and the file to put there if the data is not yet one."""
    source = _source(data)
    if isinstance(source, Path):
        return source, {}
    if (folder / FRAME).exists() and not (folder / "run.json").exists():
        raise InputError(f"{folder} is not a run folder, and its {FRAME} would be overwritten")
    frame = source.rename(columns=str)
    if frame.columns.has_duplicates:
        raise InputError(f"two columns are called {frame.columns[frame.columns.duplicated()][0]!r}; rename one")
    frame = frame.infer_objects()
    mixed = {name: "string" for name, kind in frame.dtypes.items() if kind == "object"}  # Parquet has no such columns
    try:
        return folder / FRAME, {FRAME: frame.astype(mixed).to_parquet()}
    except (ValueError, TypeError, NotImplementedError) as error:  # Arrow's errors derive from these
        raise InputError(f"the DataFrame cannot be stored as Parquet ({error.args[-1]}); convert or drop it") from error
