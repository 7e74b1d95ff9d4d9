"""A run's life: claiming its folder, starting the workers, and recording how it ended."""

import logging
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from joblib import cpu_count

from forecaster.errors import InputError, describe
from forecaster.runs.folder import RunFolder
from forecaster.runs.request import Request, require_own
from forecaster.runs.sharing import Share
from forecaster.runs.store import INDEX, RunStore, appearing
from forecaster.settings import Settings
from forecaster.training.pool import Pool

log = logging.getLogger("forecaster")


def start(path: Path, request: Request, attachments: Mapping[str, bytes]) -> None:
    """One run into `path`. `attachments` are files that it needs in its folder."""
    with started(path, request, attachments) as run:
        run()


@contextmanager
def started(path: Path, request: Request, attachments: Mapping[str, bytes]) -> Iterator[Callable[[], None]]:
    """Checks the settings and holds the folder for them. Yields the run itself, ready to be called."""
    settings = Settings.of(request.values)
    config, made = settings.plain(), [folder for folder in (path, *path.parents) if not folder.is_dir()]
    if made:
        with appearing(path) as scratch:
            RunStore(scratch).register(request, config, attachments)
    elif not (path / "run.json").exists():
        RunStore(path).check_vacancy(config)  # before a lock file is left in someone's folder
    with resumable(path), RunStore.claim(path) as store:
        if store.finished:
            raise InputError(f"{path} already holds a finished run; choose another folder")
        if not made:
            store.register(request, config, attachments)
        try:
            yield partial(_execute, store, settings, None)
        except InputError:
            if not store.has_work:
                store.withdraw(attachments, made)
            raise


def resume(path: Path, trust: bool, changes: dict[str, Any], share: Share | None = None, wait: bool = False) -> bool:
    """Returns whether there was anything left to do. `wait` is for a process that may still hold the folder."""
    run = RunFolder(path).checked()
    if run.finished and not (run.path / "state").exists():
        return False
    with resumable(run.path), RunStore.claim(run.path, wait) as store:
        if store.finished:
            store.tidy()
            return False
        settings = Settings.of(run.config | changes)
        designs = [design["_target_"] for design in settings.search.designs if "_target_" in design]
        require_own([settings.model["_target_"], settings.optimizer["_target_"], *designs], trust)
        _execute(store, settings, share)
    return True


@contextmanager
def resumable(path: Path) -> Iterator[None]:
    """Adds the way to go on to any failure that need not happen again."""
    try:
        yield
    except (KeyboardInterrupt, OSError, MemoryError) as error:
        if any((path / name).exists() for name in ("run.json", INDEX)):
            error.add_note(f"to finish, run: forecast resume {shlex.quote(str(path))}")
        raise


def _execute(store: RunStore, settings: Settings, share: Share | None) -> None:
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
            raise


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
