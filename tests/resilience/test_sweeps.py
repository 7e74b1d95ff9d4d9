"""One sweep, with a job that fails, under each launcher."""

import csv
import os
import shlex
import signal

import pytest
from harness import forecast, load_table, save
from resilience.processes import begun, results, settings, snapshot, status, stored

from forecaster.errors import ForecastError, InputError
from forecaster.launch import launch

JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    data = save(load_table(), tmp_path_factory.mktemp("data") / "load.csv")
    return ["run", "-m", *settings(data), "search.trials=4", "search.epochs=[0.5,1]", "final.refit=false"]


@pytest.fixture(scope="module")
def serial(sweep, tmp_path_factory):
    """Job 1 fails, as its windows do not fit the data. The others forecast 4 and 2 steps."""
    folder = tmp_path_factory.mktemp("serial") / "sweep"
    return folder, forecast(*sweep, "window.horizon=4,5000,2", f"hydra.sweep.dir={folder}", "-q", code=1)


def assert_same_results(folder, serial):
    assert [results(folder / job) for job in "01"] == [results(serial[0] / job) for job in "02"]
    assert (folder / "summary.csv").exists()


def test_a_failed_job_stops_no_other_and_is_named(serial):
    folder, done = serial
    assert [status(folder / job) for job in "012"] == ["finished", "failed", "finished"]
    assert done.stdout == f"{folder}\n"
    first, last = done.stderr.splitlines()
    assert first.startswith("forecast: job 1 failed: ") and last == "forecast: 1 of 3 jobs did not finish: 1"
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["finished", "failed", "finished"]


def test_another_sweep_cannot_replace_finished_jobs(sweep, serial):
    before = snapshot(serial[0])
    with pytest.raises(InputError, match="already holds a finished run with other settings"):
        launch([*sweep[1:], "window.horizon=3,4", f"hydra.sweep.dir={serial[0]}"])
    assert snapshot(serial[0]) == before


def test_a_joblib_sweep_that_is_killed_leaves_no_process_and_resumes(sweep, serial, tmp_path):
    folder = tmp_path / "sweep"
    with begun(*sweep, "window.horizon=4,2", *JOBLIB, f"hydra.sweep.dir={folder}") as command:
        assert command.until(lambda: stored(folder / "0") or stored(folder / "1"))
        command.stop(signal.SIGKILL)
    assert not all(status(folder / job) == "finished" for job in "01")
    forecast("resume", folder)
    assert_same_results(folder, serial)


def test_a_joblib_sweep_outlasts_the_death_of_a_job(sweep, serial, tmp_path):
    folder = tmp_path / "sweep"
    with begun(*sweep, "window.horizon=4,2", *JOBLIB, f"hydra.sweep.dir={folder}") as command:
        assert command.until(lambda: command.family("training.worker") and status(folder / "0") == "running")
        command.family("training.worker")[0].parent().kill()
        code, errors = command.end()
    assert code == 0 and "the sweep goes on" in errors
    assert_same_results(folder, serial)


def test_a_job_that_submitit_requeues_goes_on_from_where_it_was(sweep, serial, tmp_path):
    folder = tmp_path / "sweep"
    with begun(*sweep, "window.horizon=4,2", "hydra/launcher=submitit_local", f"hydra.sweep.dir={folder}") as command:
        assert command.until(lambda: stored(folder / "0"))
        jobs = command.family("submitit.core._submit")
        (job,) = [job for job in jobs if any(file.path == str(folder / "0/run.log") for file in job.open_files())]
        job.send_signal(signal.SIGUSR2)
        assert command.end() == (0, "")
    logs = "".join(log.read_text(encoding="utf-8") for log in folder.glob(".submitit/*/*.out"))
    assert "Requeued job" in logs and "resuming after" in logs
    assert_same_results(folder, serial)


def test_the_slurm_config_asks_for_one_gpu_a_job_and_for_requeueing(sweep, tmp_path, monkeypatch):
    for name in ("srun", "sbatch"):  # they keep the job file, and then refuse it
        (tmp_path / name).write_text(f'#!/bin/sh\ncp "$1" {shlex.quote(str(tmp_path))}/job.sh\nexit 1\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    folder = tmp_path / "sweep"
    with pytest.raises(ForecastError, match="the launcher failed"):
        launch([*sweep[1:], "seed=0,1,2", "hydra/launcher=slurm", f"hydra.sweep.dir={folder}"])
    script = (tmp_path / "job.sh").read_text()
    for option in ("array=0-2%3", "gpus-per-node=1", "cpus-per-task=4", "time=120", "signal=USR2@120", "requeue"):
        assert f"#SBATCH --{option}\n" in script
    assert f"--output={folder}/.submitit/" in script and "--partition" not in script
    assert [status(folder / job) for job in "012"] == ["pending"] * 3
