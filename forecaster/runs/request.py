"""A run as it was asked for, and which of the classes it names may be imported."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from forecaster.errors import InputError

_PACKAGE = Path(__file__).parent.parent
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"  # a wheel, or a checkout


@dataclass(frozen=True)
class Request:
    values: dict[str, Any]  # resolved, but not yet checked
    choices: dict[str, str | None]  # the name chosen in each Hydra group
    overrides: list[str]
    prefix: list[str] = field(default_factory=list)  # the words between the verb and the overrides
    verb: str = "run"

    @property
    def command(self) -> str:
        from forecaster.overrides import bare  # late, as it loads Hydra

        return shlex.join(["forecast", self.verb, *self.prefix, *map(bare, self.overrides)])


def require_own(classes: Iterable[Any], trust: bool) -> None:
    """Importing a class runs its module's code, so a run folder may name only those that ship with forecaster."""
    files = [CONF / "model/_plain.yaml", *(CONF / "optimizer").glob("*.yaml")]
    own = [yaml.safe_load(file.read_text(encoding="utf-8")).get("_target_") for file in files]
    if not trust and (foreign := [name for name in classes if name not in own]):
        how = "add --trust (in Python, trust=True) to import it"
        raise InputError(f"this run uses {foreign[0]!r}, which is not part of forecaster; {how}")
