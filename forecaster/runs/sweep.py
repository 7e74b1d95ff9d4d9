"""Sweeps: a folder of runs in which one failure stops nothing else."""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from joblib import effective_n_jobs

from forecaster.errors import ForecastError, InputError, describe
from forecaster.files import write_json
from forecaster.runs import execution
from forecaster.runs.execution import Share
from forecaster.runs.folder import RunFolder
from forecaster.runs.request import Request
from forecaster.runs.store import RunStore
from forecaster.settings import Settings

INDEX = "sweep.json"


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: list[Path]
    quiet: bool

    @classmethod
    def begin(cls, folder: Path, requests: dict[Path, Request]) -> Self:
        """Register every job. Repeating a sweep into its own folder continues it."""
        configs, refusals = {}, []
        for path, request in requests.items():
            try:
                configs[path] = Settings.of(request.values).plain()
            except InputError as refusal:
                configs[path] = request.values
                refusals.append(refusal)
        if len(refusals) == len(requests):
            raise refusals[0]
        if (folder / "run.json").exists():
            raise InputError(f"{folder} already holds a run; choose another folder")
        for path, config in configs.items():
            RunStore(path).check_vacancy(config)
        for path, config in configs.items():
            with RunStore.claim(path) as store:
                store.register(requests[path], config)
        write_json(folder / INDEX, {"jobs": [os.path.relpath(path, folder) for path in requests]})
        return cls(folder, list(requests), all(config.get("quiet") for config in configs.values()))

    @classmethod
    def open(cls, folder: Path, quiet: bool) -> Self:
        try:
            jobs = [folder / name for name in json.loads((folder / INDEX).read_bytes())["jobs"]]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the sweep {folder} is damaged: {INDEX} cannot be read") from error
        if strays := [job for job in jobs if not job.resolve().is_relative_to(folder.resolve())]:
            raise InputError(f"the sweep {folder} is damaged: {strays[0]} lies outside it")
        return cls(folder, jobs, quiet)

    def resume(self, trust: bool, changes: dict[str, Any]) -> None:
        try:
            for job in self.jobs:
                with _contained(job):
                    execution.resume(job, trust, changes)
        except KeyboardInterrupt as interrupt:
            self.advise(interrupt)
            raise
        self.conclude()

    def advise(self, interrupt: BaseException) -> None:
        interrupt.add_note(execution.resume_advice(self.folder))

    def conclude(self) -> None:
        """Write the summary, and fail if any job did."""
        from forecaster.compare.command import summarise_sweep

        summarise_sweep(self.folder, self.quiet)
        if unfinished := [job.name for job in self.jobs if not RunFolder(job).finished]:
            raise ForecastError(f"{len(unfinished)} of {len(self.jobs)} jobs did not finish: {', '.join(unfinished)}")


def run_job(path: Path, request: Request, share: Share | None) -> None:
    """One job, under any launcher. A job that was requeued finds its own work and continues it."""
    with _contained(path), RunStore.claim(path) as store:
        try:
            settings = Settings.of(request.values)
        except InputError as refusal:
            store.update(status="failed", error=str(refusal))
            raise
        store.register(request, settings.plain())
        if not store.finished:
            execution.execute(store, settings, share)


def share_machine(folder: Path, parallel: int) -> Share:
    """For a job that a launcher has started beside others. `parallel` is joblib's n_jobs, or 0 for all at once."""
    jobs = len(Sweep.open(folder, quiet=True).jobs)
    if parallel:
        threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    return Share(folder, min(jobs, effective_n_jobs(parallel)) if parallel else jobs)


def _end_with_parent(parent: int) -> None:
    """joblib's processes would otherwise go on training, and holding their folders, after a `kill -9`."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


@contextmanager
def _contained(job: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(OSError):
            print(f"forecast: job {job.name} failed: {describe(error)}", file=sys.stderr)
