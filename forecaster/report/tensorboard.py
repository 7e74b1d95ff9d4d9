"""A finished search as TensorBoard logs, in the run's tensorboard/ folder."""

import shutil
from collections.abc import Iterable

from tensorboardX import SummaryWriter

from forecaster.report.trials import progress
from forecaster.runs.folder import RunFolder


def write_tensorboard(run: RunFolder) -> None:
    folder = run.path / "tensorboard"
    if folder.exists():  # from an interrupted attempt: TensorBoard would draw both
        shutil.rmtree(folder)
    prefix = "synthetic_" if run.data["synthetic"] else ""

    def write(name: str, curves: dict[str, Iterable[tuple[float, float | None]]]) -> None:
        with SummaryWriter(str(folder / f"{prefix}{name}")) as writer:
            for tag, points in curves.items():
                for step, value in points:
                    if value is not None:
                        writer.add_scalar(tag, value, int(step))

    search = progress(run.trials()).dropna()
    write(
        "search", {f"search/{key}_by_cost": zip(search["cost"], search[key], strict=True) for key in ("score", "best")}
    )
    for curve in run.diagnostics["curves"]:
        losses = {f"training/{part}": zip(curve["steps"], curve[part], strict=True) for part in ("train", "val")}
        write(f"trial_{curve['trial']}", dict(losses))
    for name, scores in {"model": run.metrics["test"], **run.metrics["baselines"]}.items():
        write(name, {f"test_by_step/{metric}": enumerate(values, 1) for metric, values in scores["per_step"].items()})
