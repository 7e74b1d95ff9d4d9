"""`forecast run` through Hydra, for one job or a sweep."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback

from forecaster.config import adopt, plain_errors, request_of, sweep_requests
from forecaster.errors import InputError
from forecaster.overrides import protect, split_flags
from forecaster.runs.request import CONF

if TYPE_CHECKING:
    from forecaster.runs.sweep import Sweep

SETTING = re.compile(r"[+~]*[\w.@]+=")
PATH_FLAGS = ("config_dir", "config_path")

# One of Hydra 1.3's flags has a help text that is not a string, which argparse refuses since Python 3.14.
argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]


def launch(words: list[str]) -> None:
    flags, overrides = split_flags(words)
    if quiet := {"-q", "--quiet"} & set(flags):
        flags, overrides = [flag for flag in flags if flag not in quiet], [*overrides, "quiet=true"]
    options = _read_flags(flags)
    Start.prefix, Start.sweep = [], None
    if files := [word for word in overrides if word.endswith((".yaml", ".yml")) and not SETTING.match(word)]:
        overrides.remove(files[0])
        file = Path(files[0]).expanduser().absolute()
        flags += ["--config-name", adopt(file)]
        Start.prefix += [str(file)]
    elif options.config_name:
        Start.prefix += ["--config-name", options.config_name]
    for name in PATH_FLAGS:
        if given := getattr(options, name):
            pair = [f"--{name.replace('_', '-')}", os.path.abspath(os.path.expanduser(given))]
            flags += pair
            Start.prefix += pair
    sweep = options.multirun or "hydra.mode=MULTIRUN" in overrides
    hook = f"++hydra.callbacks.start._target_={__name__}.{Start.__name__}"
    sys.argv = ["forecast run", *flags, *(protect(override, sweep) for override in overrides), hook]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, rather than print and exit
    with ExitStack() as Start.exits:
        try:
            with plain_errors(overrides):
                hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(_job)()
        except _Escape as escape:
            raise escape.args[0] from None
        except Exception as failure:
            if not Start.sweep:
                raise
            Start.sweep.outlast(failure, Start.local)


class Start(Callback):
    """Checks and stores the settings before Hydra makes a folder, so that whatever exists can be resumed without it."""

    prefix: ClassVar[list[str]]  # the words that a command needs to find the same config files
    exits: ClassVar[ExitStack]
    run: ClassVar[Callable[[], None]]
    sweep: ClassVar[Sweep | None]
    local: ClassVar[bool]  # whether the sweep's jobs run on this machine

    def on_run_start(self, config: Any, **_: Any) -> None:
        with _escaping():
            request, folder = request_of(config, Start.prefix), _folder(config.hydra.run.dir)
            from forecaster.runs.execution import started

            Start.run = Start.exits.enter_context(started(folder, request, {}))

    def on_multirun_start(self, config: Any, **_: Any) -> None:
        with _escaping():
            folder = _folder(config.hydra.sweep.dir)
            requests = [(_folder(folder / name), request) for name, request in sweep_requests(config, Start.prefix)]
            from forecaster.runs.sweep import Sweep

            parallel = _prepare_launcher(config.hydra.launcher, len(requests))
            Start.sweep = Start.exits.enter_context(Sweep.started(folder, requests, parallel or 1))
            Start.local = parallel is not None


def _job(config: Any) -> None:
    meta = HydraConfig.get()
    if meta.mode is None or meta.mode.name == "RUN":
        with _escaping():
            return Start.run()
    from forecaster.runs.sweep import Sweep  # this may be another process, on another machine

    Sweep.open(_folder(Path(meta.runtime.cwd, meta.sweep.dir)), config.quiet is True).run_job(meta.job.num)


def _prepare_launcher(launcher: Any, jobs: int) -> int | None:
    """Returns how many jobs it will run at once on this machine, or None if it runs them elsewhere."""
    from joblib import effective_n_jobs

    from forecaster.runs.sharing import tie_joblib_to_this_process

    kind = launcher._target_.rpartition(".")[2]
    if kind != "JoblibLauncher":
        return {"BasicLauncher": 1, "LocalLauncher": jobs}.get(kind)
    if not launcher.n_jobs:
        raise InputError("hydra.launcher.n_jobs=0: use the number of jobs to run at once")
    tie_joblib_to_this_process()
    launcher.n_jobs = min(jobs, effective_n_jobs(launcher.n_jobs))
    launcher.batch_size = "1"  # after a job that ended at once, joblib would queue several behind one another
    return launcher.n_jobs


def _read_flags(flags: list[str]) -> Any:
    def refuse(message: str) -> Any:
        raise InputError(f"{message}; see `forecast run --help`")

    parser = get_args_parser()
    parser.error = refuse  # type: ignore[method-assign]
    options, unknown = parser.parse_known_args(flags)
    if unknown:
        refuse(f"{unknown[0]} is not a flag; settings are written KEY=VALUE, without dashes")
    if options.multirun and (options.cfg or options.info or options.run):
        refuse("-m cannot be combined with --cfg, --info or --run")
    if options.resolve and not options.cfg:
        refuse("--resolve needs --cfg")
    return options


def _folder(path: str | Path) -> Path:
    return Path(os.path.abspath(path))


class _Escape(BaseException):
    """Carries an error past Hydra, which would turn a callback's into a warning, and add a line to a job's."""


@contextmanager
def _escaping() -> Iterator[None]:
    try:
        with plain_errors():
            yield
    except Exception as error:
        raise _Escape(error) from None
