"""A run's life: claiming its folder, starting the workers, and recording how it ended."""

import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import cpu_count

from forecaster.errors import InputError, describe
from forecaster.files import write_bytes
from forecaster.runs.folder import RunFolder
from forecaster.runs.request import Request, require_own
from forecaster.runs.store import RunStore
from forecaster.settings import Settings
from forecaster.training.pool import Pool

log = logging.getLogger("forecaster")


@dataclass(frozen=True)
class Share:
    """This job is one of `jobs` that run side by side on the machine."""

    sweep: Path
    jobs: int


def start(path: Path, request: Request, attachments: dict[str, bytes] | None = None) -> None:
    """One run into `path`. `attachments` are files that it needs in its folder."""
    try:
        settings = Settings.of(request.values)
    except InputError:
        with suppress(OSError):
            path.rmdir()  # Hydra has made it, and it is empty
        raise
    with RunStore.claim(path) as store:
        if store.finished:
            raise InputError(f"{path} already holds a finished run; choose another folder")
        store.register(request, settings.plain())
        for name, content in (attachments or {}).items():
            write_bytes(path / name, content)
        try:
            execute(store, settings)
        except InputError:
            if not store.has_work:
                store.withdraw(*(attachments or {}))
            raise


def resume(path: Path, trust: bool, changes: dict[str, Any]) -> bool:
    """Returns whether there was anything left to do."""
    run = RunFolder(path).checked()
    if run.finished and not (run.path / "state").exists():
        return False
    with RunStore.claim(run.path) as store:
        if store.finished:
            store.tidy()
            return False
        settings = Settings.of(run.config | changes)
        designs = [design["_target_"] for design in settings.search.designs if "_target_" in design]
        require_own([settings.model["_target_"], settings.optimizer["_target_"], *designs], trust)
        execute(store, settings)
    return True


def execute(store: RunStore, settings: Settings, share: Share | None = None) -> None:
    cores = max(1, cpu_count() // (share.jobs if share else 1))
    workers = None if settings.workers == "auto" else settings.workers
    with _logging_to(store.path / "run.log"):
        try:
            with Pool(settings.device, workers, cores, share.sweep if share else None) as pool:
                store.begin()
                from forecaster.experiment import conduct  # pandas loads while the first worker loads torch

                conduct(settings, store, pool, alone=share is None)
        except BaseException as error:
            log.error("Stopped: %s", describe(error), exc_info=not hasattr(error, "exit_code"))
            if isinstance(error, Exception) and not store.finished:
                with suppress(OSError):
                    store.update(status="failed", error=describe(error))
            if isinstance(error, KeyboardInterrupt | OSError | MemoryError):
                error.add_note(resume_advice(store.path))
            raise


def resume_advice(path: Path) -> str:
    return f"to finish, run: forecast resume {shlex.quote(str(path))}"


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]  # the run itself reports a full disk
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):
            handler.close()
