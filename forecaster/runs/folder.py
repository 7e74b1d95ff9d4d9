"""Reading a run folder. Nothing here imports or runs anything that the folder names."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import yaml
from pydantic import ValidationError

from forecaster.errors import InputError
from forecaster.record import Record, explain

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


class Folder:
    """Stored files, whose every fault is reported as damage."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()

    def read[Content](self, name: str, parse: Callable[[Path], Content]) -> Content:
        if not (self.path / name).is_file():
            raise self._missing(name)
        try:
            return parse(self.path / name)
        except InputError, PermissionError:
            raise
        except ValidationError as error:
            raise self.damaged(f"{name} cannot be read ({explain('', error, Record).lstrip(': ')[:200]})") from error
        except Exception as error:  # each parser has its own exception types
            raise self.damaged(f"{name} cannot be read ({' '.join(str(error).split())[:200]})") from error

    def check_format(self, version: Any) -> None:
        if isinstance(version, int) and version > FORMAT:
            raise InputError(f"the run {self.path} has format {version}, newer than {FORMAT}: upgrade forecaster")
        if version != FORMAT:
            raise self.damaged(f"its format is {version!r}")

    def damaged(self, cause: str) -> InputError:
        return InputError(f"the run {self.path} is damaged: {cause}")

    def _missing(self, name: str) -> InputError:
        return self.damaged(f"{name} is missing")


class RunFolder(Folder):
    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        if not (self.path / "run.json").is_file():
            if (self.path / "sweep.json").is_file():
                raise InputError(f"{self.path} is a sweep; name one of the runs in it, such as {self.path / '0'}")
            cause = "it has no run.json" if self.path.exists() else "it does not exist"
            raise InputError(f"{self.path} is not a run folder: {cause}")
        self.info = self._mapping("run.json", json.loads, "format", "status")

    def checked(self) -> Self:
        """Refuses damaged or newer results now, for callers that would not otherwise read them."""
        if (self.path / "metrics.json").exists():
            _ = self.metrics
        return self

    @property
    def finished(self) -> bool:
        return self.info["status"] == "finished"

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._mapping("config.yaml", yaml.safe_load, "dataset", "model", "seed")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self._mapping("metrics.json", json.loads, "format", "test", "baselines")

    @cached_property
    def data(self) -> dict[str, Any]:
        return self._mapping("data.json", json.loads, "splits")

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        return self._mapping("diagnostics.json", json.loads, "curves")

    def trials(self) -> pd.DataFrame:
        return self._table("trials.csv")

    def predictions(self) -> pd.DataFrame:
        return self._table("predictions.parquet")

    def comparison(self) -> pd.DataFrame:
        return self._table("comparison.parquet")

    def _missing(self, name: str) -> InputError:
        if self.finished:
            return super()._missing(name)
        return InputError(f"the run {self.path} is unfinished (try `forecast resume`): {name} is missing")

    def _mapping(self, name: str, parse: Callable[[str], Any], *required: str) -> dict[str, Any]:
        def checked(path: Path) -> dict[str, Any]:
            content = parse(path.read_text(encoding="utf-8"))
            if not isinstance(content, dict) or not all(isinstance(key, str) for key in content):
                raise ValueError("it is not a mapping of names")
            if "format" in content:  # first, since a newer format may have other keys
                self.check_format(content["format"])
            if missing := [key for key in required if key not in content]:
                raise ValueError(f"it has no {missing[0]!r}")
            return content

        return self.read(name, checked)

    def _table(self, name: str) -> pd.DataFrame:
        import pandas as pd  # late, so that a run can start its workers first

        if name.endswith(".csv"):
            return self.read(name, lambda path: pd.read_csv(path, keep_default_na=False, na_values=[""]))
        return self.read(name, pd.read_parquet)
