"""Writing a run folder: by one process at a time, and never over a finished run."""

import json
import platform
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import yaml
from filelock import FileLock, Timeout

from forecaster.errors import InputError
from forecaster.files import write_bytes, write_json, write_text
from forecaster.runs.folder import FORMAT, RunFolder
from forecaster.runs.request import Request

LIBRARIES = ("forecaster", "torch", "numpy", "pandas", "hydra-core", "lightgbm", "optuna")
INDEX = "sweep.json"  # marks a sweep's folder
FILES = (
    *("config.yaml", "layout.json", "data.json", "run.log", "trials.csv", "best.yaml", "forecast.csv"),
    *("predictions.parquet", "comparison.parquet", "diagnostics.json", "metrics.json", "report.html"),
)
FOLDERS = ("state", "model", "figures", "tensorboard")
NO_EFFECT_ON_RESULTS = ("workers", "quiet")


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """The system ends the lock with its process, so none is ever left stale."""
    lock = FileLock(folder / ".lock", timeout=-1 if wait else 1)  # a killed process takes a moment to go
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another process is writing to {folder}") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def appearing(folder: Path) -> Iterator[Path]:
    """Yields where to write a new folder's first files. It appears with all of them, so it can always be resumed."""
    if blocking := [path for path in (folder, *folder.parents) if path.is_file()]:
        raise InputError(f"{blocking[0]} is a file, so it cannot hold a run; choose another folder")
    scratch = folder.with_name(f".starting.{uuid4().hex}")
    try:
        scratch.mkdir(parents=True)
        yield scratch
        scratch.rename(folder)
    except OSError as error:
        if folder.exists():
            raise InputError(f"another process is writing to {folder}") from None
        raise OSError(error.errno, error.strerror, str(folder)) from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


class RunStore:
    def __init__(self, path: Path) -> None:
        self.path, self.state = path, path / "state"  # the state is needed only until the run has finished
        self.info: dict[str, Any] = RunFolder(path).info if (path / "run.json").exists() else {}

    @classmethod
    @contextmanager
    def claim(cls, path: Path, wait: bool = False) -> Iterator[Self]:
        with locked(path, wait):
            yield cls(path)

    @property
    def finished(self) -> bool:
        return self.info.get("status") == "finished"

    @property
    def has_work(self) -> bool:
        return self.finished or any(self.state.glob("[!.]*.safetensors"))

    def check_vacancy(self, config: dict[str, Any]) -> None:
        """Refuse a folder that holds other work than this config's."""
        if self.has_work and self.info and _essentials(RunFolder(self.path).config) != _essentials(config):
            kind = "a finished run" if self.finished else "an unfinished run (`forecast resume` finishes it)"
            raise InputError(f"{self.path} already holds {kind} with other settings; choose another folder")
        if (self.path / INDEX).exists():
            raise InputError(f"{self.path} already holds a sweep; choose another folder")
        taken = [] if self.info else [name for name in (*FILES, *FOLDERS) if (self.path / name).exists()]
        if "config.yaml" in taken and (self.path / "config.yaml").read_bytes() == _dump(config).encode():
            taken = [name for name in taken if name not in ("config.yaml", "layout.json")]  # killed while registering
        if taken:
            raise InputError(f"{self.path} is not a run folder, and its {taken[0]} would be overwritten")

    def register(self, request: Request, config: dict[str, Any], attachments: Mapping[str, bytes]) -> None:
        """Store all that resuming needs. Work that was begun with the same config is kept."""
        self.check_vacancy(config)
        if self.finished:
            return
        if not self.has_work:
            shutil.rmtree(self.state, ignore_errors=True)
            for name in set(FILES) - {"config.yaml", *attachments}:
                (self.path / name).unlink(missing_ok=True)
            self.info = {}
        write_text(self.path / "config.yaml", _dump(config))
        for name, content in attachments.items():
            if not self.has_work:
                write_bytes(self.path / name, content)
            elif not (self.path / name).exists() or (self.path / name).read_bytes() != content:
                raise InputError(f"{self.path} already holds an unfinished run on other data; choose another folder")
        asked = {"command": request.command, "choices": request.choices, "overrides": request.overrides}
        self.update(format=FORMAT, status="pending", error=None, **asked)

    def update(self, **info: Any) -> None:
        write_json(self.path / "run.json", self.info | info)
        self.info |= info

    def begin(self) -> None:
        if self.info["status"] == "failed" and not self.has_work:  # every candidate failed: try them afresh
            shutil.rmtree(self.state, ignore_errors=True)
        versions = {"python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}
        if self.has_work and self.info.get("versions", versions) != versions:
            print(f"forecast: warning: {self.path} began with other library versions", file=sys.stderr)
        self.update(status="running", error=None, versions=versions)

    def bind_data(self, checksum: str) -> None:
        if self.info.get("checksum", checksum) != checksum:
            raise InputError(
                f"the data has changed since {self.path} began (its checksum differs); restore it, or start a new run"
            )
        self.update(checksum=checksum)

    def finish(self) -> None:
        self.update(status="finished")
        self.tidy()

    def tidy(self) -> None:
        for folder in (self.path, *(self.path / name for name in FOLDERS)):
            for leftover in folder.glob(".partial.*"):
                leftover.unlink()
        shutil.rmtree(self.state, ignore_errors=True)

    def withdraw(self, attachments: Mapping[str, bytes], made: list[Path]) -> None:
        """Leave nothing behind after a refusal that came before any work. `made` are new folders, innermost first."""
        shutil.rmtree(self.state, ignore_errors=True)
        for name in (*FILES, *attachments, "run.json", ".lock"):
            (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


def _dump(config: dict[str, Any]) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def _essentials(config: dict[str, Any]) -> str:
    return json.dumps({key: value for key, value in config.items() if key not in NO_EFFECT_ON_RESULTS})
