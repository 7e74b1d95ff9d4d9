"""What each subcommand other than `run` does. Each imports only what it needs."""

import sys
from pathlib import Path

from forecaster.errors import InputError
from forecaster.files import inert, new_output, write_csv
from forecaster.runs.folder import RunFolder


def inspect(file: Path, overrides: list[str]) -> None:
    from forecaster.config import compose
    from forecaster.report.inspection import show_inspection
    from forecaster.settings import Settings

    settings = Settings.of(compose([f"dataset.path={file}", *overrides]).values)
    show_inspection(settings.dataset, settings.window, settings.split, overrides)


def resume(run: Path, trust: bool, quiet: bool, workers: int | None) -> None:
    from forecaster.runs import execution, sweep

    changes = {"quiet": quiet, **({} if workers is None else {"workers": workers})}
    path = run.expanduser().absolute()
    if (path / sweep.INDEX).is_file():
        sweep.Sweep.open(path, quiet).resume(trust, changes)
    elif not execution.resume(path, trust, changes):
        print(path if quiet else f"{path} has already finished.")


def compare(paths: list[Path], output: Path | None, quiet: bool) -> None:
    from forecaster.compare import command

    command.compare(paths, output, quiet)


def predict(run: Path, file: Path | None, future: Path | None, output: Path | None, trust: bool) -> None:
    from forecaster.runs.model import StoredModel

    if output and output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".json"):
        raise InputError(f"--output {output}: the forecast is written as CSV, so name it .csv")
    stored = StoredModel(run, trust)
    output = output and stored.destination(output, file, future)
    from forecaster.serving.predictor import Predictor  # torch loads only once the folder has passed

    table, warnings = Predictor(stored).predict(file, future)
    for warning in warnings:
        print(f"forecast: warning: {warning}", file=sys.stderr)
    if output:
        write_csv(output, table)
    else:
        inert(table).to_csv(sys.stdout, index=False, lineterminator="\n")


def refit(run: Path, file: Path, overrides: list[str], output: Path | None, trust: bool, quiet: bool) -> None:
    from forecaster.runs.refit import refit

    for change in [change for change in overrides if change.startswith("hydra.run.dir=")]:  # as for `forecast run`
        output = output or Path(change.partition("=")[2])
        overrides.remove(change)
    overrides = [*overrides, *(["quiet=true"] if quiet else [])]
    refit(RunFolder(run), file, (output or new_output()).expanduser().absolute(), overrides, trust, {})


def export(run: Path, output: Path | None, int8: bool, trust: bool) -> None:
    from forecaster.runs.model import StoredModel

    stored = StoredModel(run, trust)
    from forecaster.serving.export import export
    from forecaster.serving.predictor import Predictor

    print(export(Predictor(stored), output, int8).summary)
