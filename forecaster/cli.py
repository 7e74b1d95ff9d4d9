"""The `forecast` command: parses, dispatches and turns failures into messages. Heavy imports come late."""

import argparse
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from forecaster.errors import ForecastError, Interrupted, describe

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SECONDS_TO_STOP = 5

_received: list[Interrupted] = []


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
    try:
        _dispatch(sys.argv[1:])
    except (Exception, Interrupted) as raised:
        error = _received[0] if _received else raised  # a library may have wrapped the interruption in its own error
        if not isinstance(error, ForecastError | OSError | MemoryError | Interrupted):
            raise
        if isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 128 + signal.SIGPIPE
        with suppress(OSError):
            print(f"forecast: {describe(error)}", file=sys.stderr)
        code = getattr(error, "exit_code", 1)
        if code == 128 + signal.SIGINT:
            # A shell script stops at Ctrl-C only if its command dies of that signal. This makes Python do so.
            sys.excepthook = lambda *_: None
            raise KeyboardInterrupt from None
        return code
    return 0


def _interrupt(number: int, _frame: FrameType | None) -> None:
    """Unwind once, and in bounded time. Stopping abruptly loses nothing, as a run must survive `kill -9` anyway."""
    if _received:
        return
    _received.append(Interrupted(number))
    timer = threading.Timer(SECONDS_TO_STOP, os._exit, [128 + number])
    timer.daemon = True
    timer.start()
    raise _received[0]


def _dispatch(words: list[str]) -> None:
    if words[:1] == ["run"] and {"-h", "--help"} & set(words):
        from forecaster.usage import run_usage

        return print(run_usage())
    if words[:1] == ["run"]:  # Hydra reads these itself
        from forecaster.launch import launch

        return launch(words[1:])
    parser = _parser()
    options, rest = parser.parse_known_args(words)
    if rest and (not hasattr(options, "overrides") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    from forecaster import commands

    arguments = vars(options)
    if rest:  # overrides that follow a flag
        arguments["overrides"] += rest
    getattr(commands, arguments.pop("command"))(**arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="forecast", description="Tune, test and use neural time-series forecasters.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    shared: dict[str, dict[str, Any]] = {
        "run": {"type": Path, "metavar": "RUN", "help": "a run folder"},
        "file": {"type": Path, "metavar": "FILE", "help": "a table of time series"},
        "overrides": {"nargs": "*", "metavar": "KEY=VALUE", "help": "settings, as for `forecast run`"},
        "--trust": {"action": "store_true", "help": "import classes from outside forecaster that the run names"},
        "--quiet": {"action": "store_true", "help": "print only where the result is"},
    }

    def command(name: str, purpose: str, *arguments: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=purpose, description=purpose)
        for argument in arguments:
            subparser.add_argument(*(["-q"] if argument == "--quiet" else []), argument, **shared[argument])
        return subparser

    command("run", "split, search, retrain, test and report (-m for a sweep; see `forecast run --help`)")
    command("inspect", "show how a file is read, without training", "file", "overrides")

    resume = command("resume", "finish an interrupted run or sweep", "run", "--trust", "--quiet")
    resume.add_argument("--workers", type=int, metavar="N", help="processes or streams; the result is the same")

    compare = command("compare", "tables, tests and figures across runs", "--quiet")
    compare.add_argument("paths", type=Path, nargs="+", metavar="RUN_OR_SWEEP")
    compare.add_argument("--output", type=Path, metavar="FOLDER", help="default: a new folder in outputs/")

    predict = command("predict", "forecast the horizon after the last row", "run", "--trust")
    predict.add_argument("file", type=Path, nargs="?", metavar="FILE", help="default: the run's own last rows")
    predict.add_argument("--future", type=Path, metavar="FILE", help="values of the inputs that are known ahead")
    predict.add_argument("--output", type=Path, metavar="CSV", help="default: standard output")

    refit = command(
        "refit", "train the same hyperparameters on newer data", "run", "file", "overrides", "--trust", "--quiet"
    )
    refit.add_argument("--output", type=Path, metavar="FOLDER", help="default: a new folder in outputs/")

    export = command("export", "write the model as one ONNX file", "run", "--trust")
    export.add_argument("--output", type=Path, metavar="ONNX", help="default: RUN/model.onnx or RUN/model.int8.onnx")
    export.add_argument("--int8", action="store_true", help="quantise the weights, and report what that costs")
    return parser
