"""Composing the settings with Hydra. Nothing else knows OmegaConf."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from forecaster.errors import InputError
from forecaster.overrides import GROUPS, literal, protect
from forecaster.runs.request import CONF, Request


def compose(overrides: Sequence[str]) -> Request:
    """The settings that `forecast run OVERRIDES` would use."""
    with plain_errors(overrides), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return request_of(hydra.compose("config", list(map(protect, overrides)), return_hydra_config=True), [])


def override(values: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """Stored settings with some values changed. Stored text is never interpolated: it may be someone else's."""
    with plain_errors():
        config = OmegaConf.create(literal(values))
        OmegaConf.set_struct(config, True)
        for change in OverridesParser.create().parse_overrides(list(map(protect, overrides))):
            if change.key_or_group in GROUPS or change.is_sweep_override():
                raise InputError(
                    f"{change.input_line}: only single values can be changed here, such as final.ensemble=1"
                )
            OmegaConf.update(config, change.key_or_group, change.value())
        return OmegaConf.to_container(config, resolve=True)  # type: ignore[return-value]


def request_of(config: DictConfig, prefix: list[str]) -> Request:
    meta = config.hydra
    _refuse_hidden_files(meta.runtime.config_sources)
    HydraConfig.instance().set_config(config)  # for ${hydra:...}
    task = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values: Any = OmegaConf.to_container(task, resolve=True, throw_on_missing=True)
    choices = {group: meta.runtime.choices.get(group) for group in GROUPS}
    return Request(values, choices, _as_typed(config), prefix)


def sweep_requests(config: DictConfig, prefix: list[str]) -> Iterator[tuple[str, Request]]:
    """Each job's subfolder and settings, in the order in which Hydra numbers the jobs."""
    loader = GlobalHydra.instance().config_loader()
    declared = [f"{key}={value}" for key, value in (config.hydra.sweeper.get("params") or {}).items()]
    parsed = OverridesParser.create(loader).parse_overrides([*declared, *_as_typed(config)])
    if not (jobs := BasicSweeper.split_arguments(parsed, None)[0]):
        raise InputError("this sweep has no jobs: one of its ranges is empty")
    for number, overrides in enumerate(jobs):
        job = loader.load_sweep_config(config, overrides)
        with open_dict(job):
            job.hydra.job.num = job.hydra.job.id = number
        yield str(job.hydra.sweep.subdir), request_of(job, prefix)


def adopt(file: Path) -> str:
    """Make a YAML file known to Hydra, whatever it is called, and return the name to ask for.

    Without a defaults list, a whole config (a run's config.yaml) stands alone, and any other changes the built-in one.
    """
    if not file.is_file():
        raise InputError(f"{file} does not exist")
    try:
        values: Any = OmegaConf.to_container(OmegaConf.load(file))
    except (YAMLError, OmegaConfBaseException, UnicodeError) as error:
        raise InputError(f"{file} cannot be read: {_one_line(error)}") from None
    if not isinstance(values, dict):
        raise InputError(f"{file} must hold settings, written KEY: VALUE")
    if "defaults" not in values:
        whole = {"dataset", "window", "split", "model", "optimizer", "search", "final", "seed"} <= values.keys()
        values = {"defaults": ["command" if whole else "config", "_self_"], **(literal(values) if whole else values)}
    ConfigStore.instance().store("given_file", OmegaConf.create(values))
    return "given_file"


def _as_typed(config: DictConfig) -> list[str]:
    return OmegaConf.to_container(config.hydra.overrides.task, resolve=False)  # type: ignore[return-value]


def _refuse_hidden_files(sources: Any) -> None:
    """Hydra takes the first file of a name, which is the built-in one, and says nothing of the user's."""
    folders = [Path(source.path) for source in sources if source.schema == "file"]
    for built_in in folders[0].rglob("*.yaml") if folders[1:] else ():
        for folder in folders[1:]:
            own = folder / built_in.relative_to(folders[0])
            if own.is_file() and own.read_bytes() != built_in.read_bytes():
                raise InputError(f"{own} would be ignored, as a built-in file has the same name; rename it")


@contextmanager
def plain_errors(overrides: Sequence[str] = ()) -> Iterator[None]:
    """Hydra's messages run to many lines. Keep the one that names the mistake."""
    try:
        yield
    except MissingConfigException as error:
        options = [option for option in error.options or [] if not option.startswith("_")]
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        message = f"{group}={choice} does not exist; choose from {', '.join(options)}"
        message += ", or name a file with dataset.path" if group.startswith("dataset") else ""
        raise InputError(message if options else str(error).splitlines()[0]) from None
    except OverrideParseException as error:
        cause = "that is not a number, a plain word or a list" if "=" in error.override else "write KEY=VALUE"
        if os.path.isfile(error.override):
            cause = f"to use this file, write dataset.path={error.override}"
        raise InputError(f"cannot read {error.override!r}: {cause}") from None
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            raise InputError(_unknown(unknown[1], overrides)) from None
        if ambiguous := re.match(r"Ambiguous value for argument '(.+)'", str(error)):
            raise InputError(f"{ambiguous[1]}: add -m to sweep over these values, or write a list as [a,b]") from None
        raise InputError(_one_line(error)) from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


def _unknown(key: str, overrides: Sequence[str]) -> str:
    def keys(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
        for name, value in values.items():
            yield prefix + name
            if isinstance(value, Mapping):
                yield from keys(value, f"{prefix}{name}.")

    if key in GROUPS:
        return f"{key} cannot be chosen as a group here, as the config file spells out its settings; use {key}.KEY"
    GlobalHydra.instance().clear()
    groups = [override for override in overrides if override.partition("=")[0] in GROUPS]
    try:
        values = compose([override.partition(",")[0] for override in groups]).values
    except InputError:  # the user's own choice, from --config-dir
        values = compose([]).values
    known = [*keys(values, ""), "experiment"]
    parent, _, last = key.rpartition(".")
    if parent.count(".") == 1 and parent.startswith("model.") and parent in known and f"{parent}.type" not in known:
        return f"{key} is not a setting, as {parent} is fixed; to search it, write '{parent}={{type:int,low:1,high:3}}'"
    if key in known:
        return f"{key} is not a setting of this model, optimizer or config file"
    close = [name for name in known if name.rpartition(".")[2] == last and not parent]
    close = close or difflib.get_close_matches(key, [name for name in known if name != parent], 1, cutoff=0.8)
    return f"{key} is not a setting; " + (f"did you mean {close[0]}?" if close else "`--cfg job` lists them")
