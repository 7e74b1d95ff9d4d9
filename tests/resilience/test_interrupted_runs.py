"""Real runs that are stopped in each phase, and then resumed."""

import random
import resource
import signal
import time

import pytest
from harness import forecast, load_table, save
from resilience.processes import begun, results, settings, snapshot, status, stored

from forecaster.errors import InputError
from forecaster.runs import execution

SEARCH_TRAININGS = 8


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return save(load_table(), tmp_path_factory.mktemp("data") / "load.csv")


@pytest.fixture(scope="module")
def undisturbed(data, tmp_path_factory):
    run = tmp_path_factory.mktemp("undisturbed") / "run"
    forecast("run", *settings(data), f"hydra.run.dir={run}")
    return run


def test_a_run_stopped_in_every_phase_ends_as_if_it_never_had_been(data, undisturbed, tmp_path):
    run, rng = tmp_path / "my run", random.Random(0)
    moments = [
        (signal.SIGKILL, run.exists, 0),
        (signal.SIGINT, lambda: len(stored(run)) >= 2, 0.1),
        (signal.SIGTERM, lambda: len(stored(run)) >= SEARCH_TRAININGS - 1, 0.1),
        (signal.SIGKILL, lambda: len(stored(run)) > SEARCH_TRAININGS, 0.05),
        (signal.SIGKILL, (run / "model").exists, 0.05),
    ]
    words, kept = ["run", *settings(data), f"hydra.run.dir={run}"], {}
    for number, reached, spread in moments:
        with begun(*words) as command:
            assert command.until(reached) or status(run) == "finished"  # the last phases are short
            time.sleep(rng.uniform(0, spread))
            code, errors = command.stop(number)
        if number != signal.SIGKILL:
            assert code == (-signal.SIGINT if number == signal.SIGINT else 143)
            assert errors == f"forecast: interrupted; to finish, run: forecast resume '{run}'\n"
        if status(run) != "finished":
            assert kept.items() <= stored(run).items()  # nothing that was stored has been trained again
        words, kept = ["resume", run], stored(run)

    assert forecast("resume", run, "--quiet", cwd=tmp_path).stdout == f"{run}\n"
    assert results(run) == results(undisturbed)
    assert not (run / "state").exists() and not list(run.rglob(".partial*"))


def test_a_full_disk_and_changed_data_stop_a_run_without_harming_it(undisturbed, tmp_path):
    data, run = save(load_table(), tmp_path / "load.csv"), tmp_path / "run"

    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # no weights fit

    with begun("run", *settings(data), f"hydra.run.dir={run}", preexec_fn=small_files_only) as command:
        code, errors = command.end()
    assert code == 1 and errors.count("\n") == 1
    assert "File too large" in errors and f"forecast resume {run}" in errors
    assert not list(run.rglob(".partial*"))

    save(load_table(seed=1), data)
    with pytest.raises(InputError, match="the data has changed"):
        execution.resume(run, False, {})
    save(load_table(), data)
    forecast("resume", run)
    assert results(run) == results(undisturbed)


def test_a_killed_worker_is_replaced_and_a_second_writer_is_refused(data, undisturbed, tmp_path):
    run = tmp_path / "run"
    with begun("run", *settings(data), f"hydra.run.dir={run}") as command:
        assert command.until(lambda: len(stored(run)) >= 2)
        command.process.send_signal(signal.SIGSTOP)
        (worker,) = command.family("training.worker")
        worker.kill()
        with pytest.raises(InputError, match="another process is writing"):
            execution.resume(run, False, {})
        command.process.send_signal(signal.SIGCONT)
        assert command.end() == (0, "")
    assert "Replacing a worker" in (run / "run.log").read_text()
    assert results(run) == results(undisturbed)


def test_a_finished_run_is_never_overwritten(data, undisturbed):
    before = snapshot(undisturbed)
    refusal = forecast("run", *settings(data), "seed=1", f"hydra.run.dir={undisturbed}", code=2)
    assert refusal.stderr == f"forecast: {undisturbed} already holds a finished run; choose another folder\n"
    assert not execution.resume(undisturbed, False, {})
    assert snapshot(undisturbed) == before
