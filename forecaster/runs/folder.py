"""Reading a run folder. Nothing here imports or runs anything that the folder names."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml

from forecaster.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
Content = TypeVar("Content")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if not (self.path / "run.json").is_file():
            raise InputError(f"{self.path} is not a run folder: it has no run.json")
        self.info = self._mapping("run.json", json.loads, "format", "status")
        self.check_format(self.info["format"])

    @property
    def finished(self) -> bool:
        return self.info["status"] == "finished"

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._mapping("config.yaml", yaml.safe_load, "dataset", "model", "seed")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        metrics = self._mapping("metrics.json", json.loads, "format", "test", "baselines")
        self.check_format(metrics["format"])
        return metrics

    @cached_property
    def data(self) -> dict[str, Any]:
        return self._mapping("data.json", json.loads, "splits")

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        return self._mapping("diagnostics.json", json.loads, "curves")

    def trials(self) -> "pd.DataFrame":
        return self._table("trials.csv")

    def predictions(self) -> "pd.DataFrame":
        return self._table("predictions.parquet")

    def comparison(self) -> "pd.DataFrame":
        return self._table("comparison.parquet")

    def read(self, name: str, parse: Callable[[Path], Content]) -> Content:
        """Parse one file, reporting any failure as damage to the folder."""
        if not (self.path / name).is_file():
            cause = "is damaged" if self.finished else "is unfinished (try `forecast resume`)"
            raise InputError(f"the run {self.path} {cause}: {name} is missing")
        try:
            return parse(self.path / name)
        except InputError:
            raise
        except Exception as error:  # each parser has its own exception types
            detail = " ".join(str(error).split())[:200]
            raise InputError(f"the run {self.path} is damaged: {name} cannot be read ({detail})") from error

    def check_format(self, version: Any) -> None:
        if isinstance(version, int) and version > FORMAT:
            raise InputError(f"the run {self.path} has format {version}, newer than {FORMAT}: upgrade forecaster")
        if version != FORMAT:
            raise InputError(f"the run {self.path} is damaged: its format is {version!r}")

    def _mapping(self, name: str, parse: Callable[[str], Any], *required: str) -> dict[str, Any]:
        def checked(path: Path) -> dict[str, Any]:
            content = parse(path.read_text(encoding="utf-8"))
            if missing := [key for key in required if key not in content.keys()]:  # noqa: SIM118 (a list must fail)
                raise ValueError(f"it has no {missing[0]!r}")
            return content

        return self.read(name, checked)

    def _table(self, name: str) -> "pd.DataFrame":
        import pandas as pd  # late, so that a run can start its workers first

        if name.endswith(".csv"):
            return self.read(name, lambda path: pd.read_csv(path, keep_default_na=False, na_values=[""]))
        return self.read(name, pd.read_parquet)
