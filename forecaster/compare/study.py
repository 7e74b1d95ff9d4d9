"""Sorting runs into tasks (what was scored), methods (what else differs) and seeds."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from forecaster.compare.jobs import Job, Result
from forecaster.errors import InputError

CHOICES = ("experiment", "model", "optimizer", "search")
NAMED_ALONE = ("experiment", "model", "optimizer")  # "bilstm" needs no "model="
SEARCHED = "searched"
TASK_GROUPS = ("dataset", "window", "split", "backtest")
IN_THE_SUBJECT = ("dataset", "dataset.name", "dataset.path", "dataset.target", "window.horizon")


@dataclass(eq=False)
class Method:
    name: str
    settings: dict[str, str]  # only those that tell methods apart
    optimizer: str
    results: dict[int, Result] = field(default_factory=dict)  # by seed


@dataclass(eq=False)
class Task:
    name: str
    methods: dict[str, Method] = field(default_factory=dict)

    @property
    def results(self) -> list[Result]:
        return [result for method in self.methods.values() for result in method.results.values()]


class Study:
    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = jobs
        results = [job.result for job in jobs if job.result]
        _unify_copies(results)
        by_task = defaultdict(list)
        for result in results:
            by_task[result.task].append(result)

        finished = [result.job for result in results]
        method_values, task_values = {}, {}
        for key in telling_keys(finished):
            # A data setting describes the task, unless it varies among runs that were scored alike, as a lookback may.
            within = any(_varies(key, [result.job for result in group]) for group in by_task.values())
            if within or key.split(".")[0] not in TASK_GROUPS:
                method_values[key] = describe(key, finished)
            elif key not in IN_THE_SUBJECT:
                task_values[key] = describe(key, finished)

        self.tasks: list[Task] = []
        self.places: dict[Job, tuple[Task, Method]] = {}
        self.repeats: list[Job] = []  # the same method, task and seed as an earlier run: no new evidence
        subjects = Counter(group[0].subject for group in by_task.values())
        for number, group in enumerate(by_task.values(), 1):
            name = group[0].subject
            if subjects[name] > 1:
                differences = [f"{key}={values[group[0].job]}" for key, values in task_values.items()]
                name = ", ".join([name, *differences]) + f" (task {number})"
            self.tasks.append(Task(name))
            for result in group:
                self._place(result, self.tasks[-1], {key: values[result.job] for key, values in method_values.items()})

    def _place(self, result: Result, task: Task, settings: dict[str, str]) -> None:
        choices = result.job.settings
        name = label(settings) or str(choices.get("model", "model"))
        method = task.methods.setdefault(name, Method(name, settings, str(choices.get("optimizer"))))
        self.places[result.job] = task, method
        if method.results.setdefault(result.seed, result) is not result:
            self.repeats.append(result.job)

    @property
    def crossed(self) -> bool:
        """Whether several methods were each run on all of several tasks, so that their ranks can be pooled."""
        names = {frozenset(task.methods) for task in self.tasks}
        return len(self.tasks) > 1 and len(names) == 1 and len(self.tasks[0].methods) > 1

    def require_comparable(self) -> None:
        if len(self.tasks) > 1 and not self.crossed:
            first = self.tasks[0]
            other = next((task for task in self.tasks if task.methods.keys() != first.methods.keys()), self.tasks[1])
            one, two = first.results[0].job, other.results[0].job
            raise InputError(
                f"cannot rank runs that were scored on different data or windows: {one.path} ({first.name}) and "
                f"{two.path} ({other.name}). Use the same data, split, horizon, stride and window.reach, "
                "or give two or more methods that were each run on every task"
            )


def label(settings: dict[str, str]) -> str:
    """What goes without saying is left out: a key that is absent or searched as usual."""
    given = {key: text for key, text in settings.items() if text not in ("", SEARCHED)}
    return ", ".join(text if key in NAMED_ALONE else f"{key}={text}" for key, text in given.items())


def telling_keys(jobs: list[Job]) -> list[str]:
    """The settings that differ, less those that merely follow from a choice such as model=bilstm."""
    jobs = [job for job in jobs if job.settings]
    typed, found = typed_keys(jobs), []
    for key in dict.fromkeys([*CHOICES, *(key for job in jobs for key in job.settings)]):
        causes = [*CHOICES, key.split(".")[0]] if "." in key else ["experiment"]
        siblings = defaultdict(list)
        for job in jobs:
            siblings[tuple(str(job.settings.get(cause)) for cause in causes if cause != key)].append(job)
        if any(_varies(key, group) for group in ([jobs] if key in typed else siblings.values())):
            found.append(key)
    return found


def typed_keys(jobs: list[Job]) -> set[str]:
    """The settings named on any job's command line, as far as `model.hidden` for `model.hidden.high=32`."""
    return {".".join(text.lstrip("+~").split("=")[0].split(".")[:2]) for job in jobs for text in job.overrides}


def describe(key: str, jobs: list[Job]) -> dict[Job, str]:
    """Each job's value as short text. A searched range shows only the parts in which the jobs differ."""
    ranges = [value for job in jobs if isinstance(value := job.settings.get(key), dict)]
    parts = {part for entry in ranges for part in entry if len({_text(other.get(part)) for other in ranges}) > 1}
    usual = SEARCHED if all(key in job.settings for job in jobs) else f"({SEARCHED})"  # else it is what differs

    def text(value: Any) -> str:
        if not isinstance(value, dict):
            return _text(value)
        differences = ", ".join(f"{part} {_text(item)}" for part, item in value.items() if part in parts)
        return f"({differences})" if differences else usual

    return {job: text(job.settings[key]) if key in job.settings else "" for job in jobs}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _varies(key: str, jobs: list[Job]) -> bool:
    return len({_text(job.settings.get(key)) for job in jobs}) > 1


def _unify_copies(results: list[Result]) -> None:
    """The same file under two paths is not a difference between methods."""
    paths: dict[str, Any] = {}
    for result in results:
        settings, checksum = result.job.settings, str(result.run.data.get("checksum"))
        settings["dataset.path"] = paths.setdefault(checksum, settings.get("dataset.path"))
