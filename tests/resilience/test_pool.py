"""What the pool does when a worker with many lanes fails, and how the jobs of a sweep share the cards."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from forecaster.errors import ForecastError
from forecaster.training import pool as pool_module
from forecaster.training.pool import ATTEMPTS, Crash, Pool


@pytest.fixture
def run_jobs(monkeypatch, tmp_path):
    monkeypatch.setattr(pool_module, "WORKER", "resilience.stand_in_worker")

    def run(faults, workers=None, device="any"):
        """For each job, its failure or the jobs that ran beside it."""
        with Pool(device, workers, cores=1) as pool:
            with pool._lock:  # so that all are waiting when the worker is ready
                futures = {name: pool.submit("task", (name, own, tmp_path)) for name, own in faults.items()}
            return {name: future.exception(60) or "".join(future.result()) for name, future in futures.items()}

    return run


def test_workers_limits_the_streams(run_jobs):
    beside = run_jobs(dict.fromkeys("abcd", ()), workers=2)
    assert beside == {"a": "ab", "b": "ab", "c": "cd", "d": "cd"}


def test_a_job_that_runs_out_of_memory_is_retried_alone_and_fewer_then_run_at_once(run_jobs):
    beside = run_jobs({"a": ["memory"], **dict.fromkeys("bcdef", ())})
    assert beside == {"a": "a", **dict.fromkeys("bcde", "bcde"), "f": "f"}


def test_a_job_that_always_kills_its_worker_fails_alone(run_jobs, tmp_path):
    beside = run_jobs({"a": (), "b": ["die"] * 10, "c": ()})
    assert isinstance(beside["b"], Crash) and "exit code 9" in str(beside["b"])
    assert (beside["a"], beside["c"]) == ("a", "c")
    assert len((tmp_path / "b").read_text()) == ATTEMPTS


def test_a_worker_that_cannot_start_fails_the_run_rather_than_its_candidates(run_jobs):
    (error,) = run_jobs({"a": ()}, device="absent").values()
    assert type(error) is ForecastError and "no worker could be started" in str(error)


CLAIM = """
import sys, pathlib
from forecaster.training.cards import claim_card
print("asking", flush=True)
card, lock = claim_card(pathlib.Path(sys.argv[1]), [0, 1])
print(card, flush=True)
sys.stdin.read()
"""


def test_two_jobs_never_hold_one_card_and_a_killed_job_frees_its_own(tmp_path):
    with ExitStack() as jobs:

        def start():
            command = [sys.executable, "-c", CLAIM, tmp_path]
            job = jobs.enter_context(subprocess.Popen(command, stdin=-1, stdout=-1, bufsize=0))
            jobs.callback(job.kill)
            assert job.stdout.readline() == b"asking\n"
            return job

        holders = {int(job.stdout.readline()): job for job in [start(), start()]}
        assert sorted(holders) == [0, 1]
        third = start()
        holders[1].kill()
        assert int(third.stdout.readline()) == 1  # had it not waited, it would have taken card 0
