"""The same candidates, shapes and steps: through the product, a plain loop, and that loop in worker processes."""

import time
from pathlib import Path

from benchmarks.tasks import Development, progress, show
from benchmarks.team import WARM_UP, Team

from forecaster.models.design import Design
from forecaster.training.jobs import Course, Task, Train
from forecaster.training.pool import Pool

RECIPES = {"TCN-BiGRU-Attention": "recipe/ooa", "BiTCN-BiGRU": "recipe/cpo", "BiLSTM": "recipe/gwo"}
SHAPE = {
    "dataset.target": "OT",
    "dataset.calendar": False,
    "window.lookback": 48,
    "window.horizon": 12,
    "model.batch": 64,
}
BRIEF = 20  # steps on a CPU, and on a GPU for the slow plain loop and for choosing the number of processes


def measure(data: Path, pool: Pool, team: Team) -> None:
    count, steps = (4 * pool.cores, BRIEF) if team.device == "cpu" else (24, 300)
    tasks = {name: Development.of("etth1_96", data, model=model, **SHAPE) for name, model in RECIPES.items()}
    rows, shared = [], next(iter(tasks.values())).stage.task
    team.load(shared)
    for name, task in tasks.items():
        designs = task.random_designs(count)
        team.warm_up(designs)
        warm_up(pool, shared, designs)
        processes = team.best_size(designs, BRIEF)
        times = {
            "Plain loop": min(team.step_time(1, designs, BRIEF, threads) for threads in _threads(team)),
            "Worker processes": team.step_time(processes, designs, steps),
            "forecaster": _step_time(pool, shared, designs, steps),
        }
        gains = {f"Gain over {side.lower()}": f"{times[side] / times['forecaster']:.1f}×" for side in list(times)[:2]}
        rows.append(progress({"Network": name, "Processes": processes, **times, **gains}))
    show(f"Same work on {pool.hardware.name}: ms for each step of {count} candidates × {steps} steps", rows)


def warm_up(pool: Pool, task: Task, designs: list[Design]) -> None:
    for _ in range(2):  # further workers start only once there is work for them
        _step_time(pool, task, designs, WARM_UP)


def _threads(team: Team) -> list[int]:
    """On a CPU the loop runs twice, as the first pass prepares oneDNN's code for that many threads."""
    return [max(team.sizes)] * 2 if team.device == "cpu" else [1]


def _step_time(pool: Pool, task: Task, designs: list[Design], steps: int) -> float:
    began = time.perf_counter()
    jobs = [Train(design, seed, Course(planned=steps, steps=steps)) for seed, design in enumerate(designs)]
    if any(future.result().outcome.steps != steps for future in [pool.submit(task, job) for job in jobs]):
        raise RuntimeError("a candidate stopped early, so the work is not the same")
    return 1e3 * (time.perf_counter() - began) / (len(designs) * steps)
