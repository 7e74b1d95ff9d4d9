"""Starting the real command, watching it, and comparing what it wrote."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
from harness import COMMAND, ENVIRONMENT, SMALL

PATIENCE = 240  # seconds before a wait counts as a hang
SAME_BYTES = ("predictions.parquet", "comparison.parquet", "forecast.csv", "trials.csv", "diagnostics.json")


def settings(data):
    return [f"dataset.path={data}", "dataset.target=load", *SMALL]


class Command:
    def __init__(self, process):
        self.process, self.descendants = process, set()

    def until(self, condition):
        """Waits for the condition, or for the command to end. Returns the condition's value."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()) and self.process.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return value

    def family(self, *marks):
        """The processes that the command has started, or those with all the marks in their command line."""
        found = []
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children(recursive=True):
                self.descendants.add(child)
                with suppress(psutil.Error):
                    found += [child] * all(mark in " ".join(child.cmdline()) for mark in marks)
        return found

    def stop(self, number):
        """Ctrl-C reaches the whole process group, as it does from a terminal. Other signals reach the command alone."""
        self.family()
        with suppress(ProcessLookupError):
            (os.killpg if number == signal.SIGINT else os.kill)(self.process.pid, number)
        return self.end()

    def end(self):
        """The exit code and standard error, once nothing that the command started is left."""
        _, errors = self.process.communicate(timeout=PATIENCE)
        deadline = time.monotonic() + 20
        while orphans := [child for child in self.descendants if _alive(child)]:
            assert time.monotonic() < deadline, orphans
            time.sleep(0.05)
        return self.process.returncode, errors


@contextmanager
def begun(*words, **options):
    process = subprocess.Popen(
        [*COMMAND, *map(str, words)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **{"env": ENVIRONMENT, **options},
    )
    command = Command(process)
    try:
        yield command
    finally:
        for leftover in [*command.family(), *command.descendants, process]:
            with suppress(psutil.NoSuchProcess):
                leftover.kill()
        process.communicate()


def stored(run):
    """When each training that the run has stored was written."""
    found = {}
    with suppress(FileNotFoundError):  # the run has just finished
        found = {path.name: path.stat().st_mtime_ns for path in (run / "state").glob("[!.]*.json")}
    return found


def status(run):
    return json.loads((run / "run.json").read_bytes())["status"]


def results(run):
    """Everything that must not depend on how the run was carried out."""
    figures = json.loads((run / "metrics.json").read_bytes())
    del figures["seconds"]
    files = [*(run / name for name in SAME_BYTES), *(run / "model").glob("member_*")]
    return {"metrics": figures, **{file.name: file.read_bytes() for file in files}}


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
