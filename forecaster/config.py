"""Hydra: composing the settings, and launching runs and sweeps. Nothing else knows OmegaConf."""

import difflib
import logging
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from forecaster.errors import ForecastError, InputError
from forecaster.overrides import literal, protect, split_flags
from forecaster.runs.request import CONF, Request

GROUPS = ("dataset", "split", "model", "optimizer", "search", "experiment")


def launch(words: list[str]) -> None:
    """`forecast run`, for one job or a sweep."""
    flags, overrides = split_flags(words)
    if quiet := {"-q", "--quiet"} & set(flags):
        flags, overrides = [flag for flag in flags if flag not in quiet], [*overrides, "quiet=true"]
    if overrides and overrides[0].endswith((".yaml", ".yml")) and "=" not in Path(overrides[0]).name:
        flags += _primary_config(Path(overrides.pop(0)).expanduser().absolute())
    sweep = bool({"-m", "--multirun"} & set(flags))
    sys.argv = ["forecast run", *flags, *(protect(override, sweep) for override in overrides)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, rather than print and exit
    logging.getLogger().addHandler(logging.NullHandler())
    SweepStart.sweep = None
    try:
        with _plain_errors():
            hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(_job)()
    except KeyboardInterrupt as interrupt:
        if SweepStart.sweep:
            SweepStart.sweep.advise(interrupt)
        raise
    except Exception as error:
        if not SweepStart.sweep:
            raise
        print(f"forecast: the launcher failed: {' '.join(str(error).split())[:300]}", file=sys.stderr)
    if SweepStart.sweep:
        SweepStart.sweep.conclude()


def compose(overrides: Sequence[str]) -> Request:
    """The settings that `forecast run OVERRIDES` would use."""
    with _plain_errors(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        config = hydra.compose("config", list(map(protect, overrides)), return_hydra_config=True)
        return _request(config, config.hydra)


def override(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """Stored settings with some values changed. Stored text is never interpolated: it may be someone else's."""
    with _plain_errors():
        config = OmegaConf.create(literal(values))
        OmegaConf.set_struct(config, True)
        for change in OverridesParser.create().parse_overrides(list(map(protect, overrides))):
            if change.key_or_group in GROUPS or change.is_sweep_override():
                raise InputError(
                    f"{change.input_line}: only single values can be changed here, such as final.ensemble=1"
                )
            OmegaConf.update(config, change.key_or_group, change.value())
        return OmegaConf.to_container(config, resolve=True)  # type: ignore[return-value]


def _job(config: DictConfig) -> None:
    from forecaster.runs import execution, sweep

    meta: Any = HydraConfig.get()
    request, path = _request(config, meta), Path(meta.runtime.output_dir)
    if meta.mode.name != "MULTIRUN":
        return execution.start(path, request)
    launcher = meta.launcher._target_.rpartition(".")[2]
    folder = Path(meta.runtime.cwd, meta.sweep.dir)
    if launcher == "JoblibLauncher":
        sweep.run_job(path, request, sweep.share_machine(folder, meta.launcher.n_jobs))
    else:
        sweep.run_job(path, request, sweep.share_machine(folder, 0) if launcher == "LocalLauncher" else None)


class SweepStart(Callback):
    """Gives every job its folder and settings before the first one starts, so a sweep can be resumed without Hydra."""

    sweep: ClassVar[Any] = None

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        from forecaster.runs.sweep import Sweep

        loader = GlobalHydra.instance().config_loader()
        declared = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
        try:
            with _plain_errors():
                parsed = OverridesParser.create(loader).parse_overrides([*declared, *config.hydra.overrides.task])
                folder, requests = Path(config.hydra.sweep.dir).absolute(), {}
                for number, overrides in enumerate(BasicSweeper.split_arguments(parsed, None)[0]):
                    job = loader.load_sweep_config(config, overrides)
                    with open_dict(job):
                        job.hydra.job.num = job.hydra.job.id = number
                    requests[folder / str(job.hydra.sweep.subdir)] = _request(job, job.hydra)
            SweepStart.sweep = Sweep.begin(folder, requests)
        except (ForecastError, OSError) as error:  # Hydra would turn an exception into a warning, and carry on
            print(f"forecast: {error}", file=sys.stderr)
            raise SystemExit(getattr(error, "exit_code", 1)) from None


def _request(config: DictConfig, meta: Any) -> Request:
    task = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values: Any = OmegaConf.to_container(task, resolve=True, throw_on_missing=True)
    choices = {group: meta.runtime.choices.get(group) for group in GROUPS}
    return Request(values, choices, list(meta.overrides.task), _config_flags(meta))


def _config_flags(meta: Any) -> list[str]:
    """What a command needs besides its overrides to find the same config files."""
    sources = {source.provider: source.path for source in meta.runtime.config_sources}
    extra = Path(sources.get("command-line", CONF))
    if meta.job.config_name != "config":
        folder = extra if extra != CONF else Path(sources["main"])
        return [str(folder / Path(meta.job.config_name).with_suffix(".yaml"))]
    return ["--config-dir", str(extra)] if extra != CONF else []


def _primary_config(path: Path) -> list[str]:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if (CONF / path.name).exists():
        raise InputError(f"{path} would be hidden by the built-in {path.name}: copy it under another name")
    return ["--config-dir", str(path.parent), "--config-name", path.name]


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Hydra's messages run to many lines. Keep the one that names the mistake."""
    try:
        yield
    except MissingConfigException as error:
        options = [option for option in error.options or [] if not option.startswith("_")]
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        message = f"{group}={choice} does not exist; choose from {', '.join(options)}"
        raise InputError(message if options else str(error).splitlines()[0]) from None
    except OverrideParseException as error:
        raise InputError(f"cannot read {error.override!r}: settings are written KEY=VALUE") from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            raise InputError(f"{unknown[1]} is not a setting{_nearest(unknown[1])}") from None
        if ambiguous := re.match(r"Ambiguous value for argument '(.+)'", str(error)):
            raise InputError(f"{ambiguous[1]}: add -m to sweep over these values, or write a list as [a,b]") from None
        raise InputError(" ".join(str(error).split())[:300]) from None


def _nearest(key: str) -> str:
    def keys(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for name, value in values.items():
            yield prefix + name
            if isinstance(value, Mapping):
                yield from keys(value, f"{prefix}{name}.")

    GlobalHydra.instance().clear()
    known = [*keys(compose([]).values, ""), "experiment"]
    if key in known:
        return " of this model, optimizer or config file"
    close = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    return f"; did you mean {close[0]}?" if close else "; `forecast run --help` lists them"
