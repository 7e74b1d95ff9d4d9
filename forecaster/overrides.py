"""Rewrites what users type into what Hydra's grammar accepts, so that no name needs nested quotes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

NAME_KEYS = {
    f"dataset.{key}"
    for key in ("target", "time", "features", "future", "series", "timezone", "sheet", "angles", "step")
}
PATH_KEYS = {"dataset.path", "dataset.future_path", "hydra.run.dir", "hydra.sweep.dir"}
TEXT_KEYS = {"dataset.name", "dataset.url", "dataset.sha256"}
GROUPS = ("dataset", "split", "model", "optimizer", "search", "experiment")
LONG_FLAGS = ("--cfg", "--package", "--config-dir", "--config-name", "--config-path")
FLAGS_WITH_VALUES = {*LONG_FLAGS, "-c", "-p", "-cd", "-cn", "-cp"}
QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")


def split_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """Flags with their values, and the rest. Hydra refuses overrides on both sides of a flag."""
    flags: list[str] = []
    rest: list[str] = []
    for previous, word in zip(["", *words], words, strict=False):
        (flags if word.startswith("-") or previous in FLAGS_WITH_VALUES else rest).append(word)
    return flags, rest


def protect(override: str, sweep: bool = False) -> str:
    """Quote the value if it is free text. In a sweep, commas outside brackets separate the jobs."""
    key, equals, value = override.partition("=")
    name = key.lstrip("+")
    if equals and name in (*GROUPS, "window"):
        return f"{key}={','.join(_choice(name, item) for item in _split(value))}"
    if not equals or name not in NAME_KEYS | PATH_KEYS | TEXT_KEYS:
        return override
    if name.startswith("hydra."):
        return f"{key}={_quote(os.path.expanduser(value), False)}"  # a shell leaves a ~ after a dotted key alone
    values = _split(value) if sweep and not (name in PATH_KEYS and os.path.exists(value)) else [value]
    return f"{key}={','.join(_quote(item, name in NAME_KEYS) for item in values)}"


def bare(override: str) -> str:
    """Without the quotes that were added for Hydra, where `protect` would add them again."""
    plain = QUOTED.sub(lambda quoted: re.sub(r"\\(?=['\"]|\$\{)", "", quoted[0][1:-1]), override)
    return plain if protect(plain) == override else override


def spell(settings: Mapping[str, Any]) -> list[str]:
    """Python values as overrides."""
    return [f"{key}={_spelled(value)}" for key, value in settings.items()]


def literal(value: Any) -> Any:
    """The same value with no text that OmegaConf would read as an interpolation."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return re.sub(r"(\\*)\$\{", lambda match: 2 * match[1] + r"\${", value) if isinstance(value, str) else value


def _spelled(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z]\w*", value, re.ASCII | re.I):
        return value  # a plain word needs no quotes
    if isinstance(value, str | Path):
        return QuotedString(literal(str(value)), Quote.single).with_quotes()
    return "null" if value is None else str(value)


def _choice(group: str, name: str) -> str:
    """Hydra takes only text as a group's choice, and would read 60_20_20 as a number."""
    if group == "experiment" and name in ("null", "none"):
        return "[]"
    if re.fullmatch(r"[-+\d_./]+|null|true|false", name, flags=re.IGNORECASE):
        return f"'{name.replace('/', '_')}'"
    return name


def _quote(value: str, is_name: bool) -> str:
    if value == "null" or QUOTED.fullmatch(value):
        return value
    if is_name and value.startswith("[") and value.endswith("]"):
        items = [item.strip() for item in _split(value[1:-1])]
        return f"[{','.join(_quote(item, is_name) for item in items if item)}]"
    return QuotedString(literal(value) if is_name else value, Quote.single).with_quotes()


def _split(text: str) -> list[str]:
    """At commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(rf"(?:^|(?<=[,\[]))\s*(?:{QUOTED.pattern})|.", text, flags=re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and depth <= 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts
