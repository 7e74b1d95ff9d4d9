"""Writing a run folder: by one process at a time, and never over a finished run."""

import json
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from forecaster.errors import InputError
from forecaster.files import write_json, write_text
from forecaster.runs.folder import FORMAT, RunFolder
from forecaster.runs.request import Request

LIBRARIES = ("forecaster", "torch", "numpy", "pandas", "hydra-core", "lightgbm", "optuna")
OURS = ("config.yaml", "best.yaml", "data.json", "metrics.json", "trials.csv", "forecast.csv", "predictions.parquet")
OUR_FOLDERS = ("model", "state", "figures")
NO_EFFECT_ON_RESULTS = ("workers", "quiet")


class RunStore:
    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / "state"  # the state is needed only until the run has finished
        self.info: dict[str, Any] = RunFolder(path).info if (path / "run.json").exists() else {}

    @classmethod
    @contextmanager
    def claim(cls, path: Path) -> Iterator["RunStore"]:
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / ".lock", timeout=1)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another process is writing to {path}") from None
        try:
            yield cls(path)
        finally:
            lock.release()

    @property
    def finished(self) -> bool:
        return self.info.get("status") == "finished"

    @property
    def has_work(self) -> bool:
        return self.finished or any(self.state.glob("*.safetensors"))

    def check_vacancy(self, config: dict[str, Any]) -> None:
        """Refuse a folder that holds other work than this config's."""
        if self.info and self.has_work and _essentials(RunFolder(self.path).config) != _essentials(config):
            kind = "a finished run" if self.finished else "an unfinished run (`forecast resume` finishes it)"
            raise InputError(f"{self.path} already holds {kind} with other settings; choose another folder")
        if not self.info:
            taken = [name for name in (*OURS, *OUR_FOLDERS, "report.html", "run.log") if (self.path / name).exists()]
            if taken and not (
                taken == ["config.yaml"] and (self.path / taken[0]).read_bytes() == _dump(config).encode()
            ):
                raise InputError(f"{self.path} is not a run folder, and its {taken[0]} would be overwritten")

    def register(self, request: Request, config: dict[str, Any]) -> None:
        """Store all that resuming needs. Work that was begun with the same config is kept."""
        self.check_vacancy(config)
        if self.has_work:
            return
        shutil.rmtree(self.state, ignore_errors=True)
        write_text(self.path / "config.yaml", _dump(config))
        self.info = {"format": FORMAT, "status": "pending", "error": None}
        self.update(command=request.command, choices=request.choices, overrides=request.overrides)

    def update(self, **info: Any) -> None:
        write_json(self.path / "run.json", self.info | info)
        self.info |= info

    def begin(self) -> None:
        versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
        self.update(status="running", error=None, versions=versions)

    def bind_data(self, checksum: str) -> None:
        if self.info.get("checksum", checksum) != checksum:
            if self.has_work:
                raise InputError(
                    f"the data has changed since {self.path} began (its checksum differs); start a new run"
                )
            shutil.rmtree(self.state, ignore_errors=True)
        self.update(checksum=checksum)

    def finish(self) -> None:
        self.update(status="finished")
        self.tidy()

    def tidy(self) -> None:
        shutil.rmtree(self.state, ignore_errors=True)
        for leftover in [*self.path.glob(".partial.*"), *self.path.glob("*/.partial.*")]:
            leftover.unlink()

    def withdraw(self, *attachments: str) -> None:
        """Leave nothing behind after a refusal that came before any work."""
        shutil.rmtree(self.state, ignore_errors=True)
        for name in ("config.yaml", "data.json", "run.json", "run.log", ".lock", *attachments):
            (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()


def _dump(config: dict[str, Any]) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def _essentials(config: dict[str, Any]) -> str:
    return json.dumps({key: value for key, value in config.items() if key not in NO_EFFECT_ON_RESULTS})
