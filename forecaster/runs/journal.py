"""Trainings that survive the process.

Each outcome is stored as it arrives, under a key made from its job. Resuming is running again from the start:
the same jobs are asked for, and those already stored are answered at once.
"""

import hashlib
import time
from concurrent.futures import Future
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from forecaster.errors import InputError
from forecaster.files import write_bytes, write_text
from forecaster.record import Record
from forecaster.training.jobs import Outcome, Task, Train, Trained, Weights
from forecaster.training.pool import Crash, Pool


class _Entry(Record):
    outcome: Outcome
    stage: str
    elapsed: float  # seconds spent on the run when this arrived


class Journal:
    def __init__(self, folder: Path, pool: Pool) -> None:
        self.folder, self.pool = folder, pool
        self._entries = {path.stem: self._read(path) for path in folder.glob("[!.]*.json")}
        self._futures: dict[str, Future[Outcome]] = {}  # a job that is asked for twice is trained once
        self._origin = time.monotonic() - max((entry.elapsed for entry in self._entries.values()), default=0)

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def elapsed(self) -> float:
        """Seconds spent on this run, with earlier attempts, and without any wait for a free GPU."""
        return max(0, time.monotonic() - self._origin - self.pool.waited)

    def ended(self, stage: str) -> float:
        return max((entry.elapsed for entry in self._entries.values() if entry.stage == stage), default=0)

    def train(self, stage: str, task: Task, job: Train, priority: tuple[float, ...]) -> tuple[str, Future[Outcome]]:
        """`stage` names the task. The future is done only when the outcome is safely stored."""
        identity = f"{stage} {job.seed} {job.design!r} {job.course!r} {job.checks!r}"
        key = hashlib.sha256(identity.encode()).hexdigest()[:24]
        if key in self._futures:
            return key, self._futures[key]
        stored = self._futures[key] = Future()

        def store(done: Future[Trained]) -> None:
            try:
                error = done.exception()
                trained = Trained(Outcome(status="failed", error=str(error))) if isinstance(error, Crash) else None
                stored.set_result(self._store(key, stage, trained or done.result()))
            except Exception as error:  # such as a full disk; whoever waits must hear of it
                stored.set_exception(error)

        if key in self._entries:
            stored.set_result(self._entries[key].outcome)
        else:
            self.pool.submit(task, job, priority).add_done_callback(store)
        return key, stored

    def weights(self, key: str) -> Weights:
        try:
            return load_file(self.folder / f"{key}.safetensors")
        except (FileNotFoundError, SafetensorError) as error:
            raise InputError(f"the run is damaged: {self.folder} lacks the weights {key} ({error})") from error

    def discard_weights(self, key: str) -> None:
        (self.folder / f"{key}.safetensors").unlink(missing_ok=True)

    def _store(self, key: str, stage: str, trained: Trained) -> Outcome:
        if trained.weights is not None:
            write_bytes(self.folder / f"{key}.safetensors", save(trained.weights))
        entry = _Entry(outcome=trained.outcome, stage=stage, elapsed=self.elapsed)
        write_text(self.folder / f"{key}.json", entry.model_dump_json())
        self._entries[key] = entry
        return trained.outcome

    @staticmethod
    def _read(path: Path) -> _Entry:
        try:
            return _Entry.model_validate_json(path.read_bytes())
        except ValueError as error:
            raise InputError(f"the run is damaged: {path} cannot be read; delete that file to repeat it") from error
