"""Sweeps: a folder of runs in which one failure stops nothing else."""

import io
import json
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from joblib import cpu_count

from forecaster.errors import ForecastError, InputError, describe
from forecaster.files import write_json
from forecaster.overrides import bare
from forecaster.runs import execution
from forecaster.runs.folder import RunFolder
from forecaster.runs.request import Request
from forecaster.runs.sharing import Share, side_by_side
from forecaster.runs.store import INDEX, RunStore, appearing, locked
from forecaster.settings import Settings


@dataclass(frozen=True)
class Sweep:
    folder: Path
    jobs: list[Path]
    quiet: bool
    parallel: int = 1  # jobs at once on this machine
    varied: tuple[str, ...] = ()  # the keys whose values differ between the jobs

    @classmethod
    @contextmanager
    def started(cls, folder: Path, requests: list[tuple[Path, Request]], parallel: int) -> Iterator[Self]:
        """Registers every job first, and sums up afterwards. Repeating a sweep into its own folder continues it."""
        jobs = [path for path, _ in requests]
        if len(set(jobs)) < len(jobs) or not all(folder in job.parents for job in jobs):
            raise InputError("hydra.sweep.subdir must give every job a folder of its own inside the sweep's")
        configs, refusals = {}, {}
        for job, request in requests:
            try:
                configs[job] = Settings.of(request.values).plain()
            except InputError as refusal:
                configs[job], refusals[job] = request.values, refusal
        if len(refusals) == len(jobs):
            raise refusals[jobs[0]]
        overrides = [set(request.overrides) for _, request in requests]
        varied = sorted({_key(override) for override in set.union(*overrides) - set.intersection(*overrides)})
        sweep = cls(folder, jobs, all(config.get("quiet") for config in configs.values()), parallel, tuple(varied))

        def register(root: Path) -> None:
            names = [os.path.relpath(job, folder) for job in jobs]
            for name, (job, request) in zip(names, requests, strict=True):
                (root / name).mkdir(parents=True, exist_ok=True)
                with RunStore.claim(root / name) as store:
                    store.register(request, configs[job], {})
                    if job in refusals:
                        store.update(status="failed", error=str(refusals[job]))
            write_json(root / INDEX, {"jobs": names, "parallel": parallel, "varied": varied})

        if new := not folder.exists():
            with appearing(folder) as scratch:
                register(scratch)
        else:
            sweep._check_vacancy(configs)
        with sweep._conducted():
            if not new:
                register(folder)
            sweep._say(f"Sweep of {len(jobs)} jobs in {folder}")
            for job, cause in refusals.items():
                _report(job, str(cause))
            yield sweep

    @classmethod
    def open(cls, folder: Path, quiet: bool) -> Self:
        try:
            index = json.loads((folder / INDEX).read_bytes())
            jobs = [folder / name for name in index["jobs"]]
            sweep = cls(folder, jobs, quiet, int(index.get("parallel", 1)), tuple(index.get("varied", ())))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"the sweep {folder} is damaged: {INDEX} cannot be read") from error
        if strays := [job for job in jobs if not job.resolve().is_relative_to(folder.resolve())]:
            raise InputError(f"the sweep {folder} is damaged: {strays[0]} lies outside it")
        return sweep

    def run_job(self, number: int) -> None:
        """One job, under any launcher. A job that was requeued finds its own work and continues it."""
        if _status(self.jobs[number]) != "failed":  # refused, and reported, before the first job began
            self._finish(self.jobs[number], trust=True, changes={})

    def resume(self, trust: bool, changes: dict[str, Any]) -> None:
        with self._conducted():
            self._finish_all(self.jobs, trust, changes)

    def outlast(self, failure: Exception, local: bool) -> None:
        """The launcher has given up, as it does on all jobs when the process of one is killed."""
        cause = " ".join(str(failure).split())[:200]
        if not local or not any(_status(job) in ("running", "finished") for job in self.jobs):
            queued = "" if local else "; any jobs already in the queue go on"
            raise ForecastError(f"the launcher failed: {cause}{queued}") from failure
        print(f"forecast: the launcher failed, so the sweep goes on without it: {cause}", file=sys.stderr)
        self._finish_all([job for job in self.jobs if _status(job) != "failed"], True, {}, wait=True)

    def _finish_all(self, jobs: list[Path], trust: bool, changes: dict[str, Any], wait: bool = False) -> None:
        left = [job for job in jobs if _status(job) != "finished" or (job / "state").exists()]
        sweep = replace(self, parallel=min(self.parallel, len(left), max(2, cpu_count())))
        finish = partial(sweep._finish, trust=trust, changes=changes, wait=wait)
        if sweep.parallel <= 1:
            for job in left:
                finish(job)
            return
        for job, code in side_by_side(finish, left, sweep.parallel):
            if code:
                _report(job, f"its process died with exit code {code}")

    def _finish(self, job: Path, trust: bool, changes: dict[str, Any], wait: bool = False) -> None:
        share = Share(self.folder, self.parallel) if self.parallel > 1 else None
        try:
            own = [bare(one) for one in RunFolder(job).info.get("overrides", []) if _key(one) in self.varied]
            self._say(f"Job {job.name}{' has already finished' * (_status(job) == 'finished')}: {shlex.join(own)}")
            with ExitStack() as output:
                if self.quiet:  # a script wants one path, the sweep's
                    output.enter_context(redirect_stdout(io.StringIO()))
                execution.resume(job, trust, changes, share, wait)
        except Exception as error:
            _report(job, describe(error))

    @contextmanager
    def _conducted(self) -> Iterator[None]:
        """Holds the folder. Afterwards it writes the summary, and fails if any job did."""
        with execution.resumable(self.folder), locked(self.folder):
            yield
            from forecaster.compare.command import summarise_sweep

            summarise_sweep(self.folder, self.quiet)
        if self.quiet:
            print(self.folder, flush=True)
        if unfinished := [job.name for job in self.jobs if _status(job) != "finished"]:
            raise ForecastError(f"{len(unfinished)} of {len(self.jobs)} jobs did not finish: {', '.join(unfinished)}")

    def _check_vacancy(self, configs: dict[Path, dict[str, Any]]) -> None:
        if self.folder.is_file() or (self.folder / "run.json").exists():
            raise InputError(f"{self.folder} is a file or a single run; choose another folder")
        if (self.folder / "summary.csv").exists() and not (self.folder / INDEX).exists():
            raise InputError(f"{self.folder} is not a sweep folder, and its summary.csv would be overwritten")
        for job, config in configs.items():
            RunStore(job).check_vacancy(config)

    def _say(self, line: str) -> None:
        if not self.quiet:
            print(line.removesuffix(": "), flush=True)


def _key(override: str) -> str:
    return override.partition("=")[0]


def _status(job: Path) -> str:
    try:
        return RunFolder(job).info["status"]
    except InputError:
        return "damaged"


def _report(job: Path, cause: str) -> None:
    with suppress(OSError):  # the log may be on the disk that is full
        print(f"forecast: job {job.name} failed: {cause}", file=sys.stderr, flush=True)
