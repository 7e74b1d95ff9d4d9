"""`forecast run --help`, made from the config files. It loads no Hydra, so it appears at once."""

import re
import textwrap
from collections.abc import Iterator

import yaml

from forecaster.runs.request import CONF

WIDTH = 120
INTRODUCTION = """\
usage: forecast run [FILE.yaml] [-m] [-q] [--config-dir FOLDER] [--cfg job] [KEY=VALUE ...]

Split, search, retrain, test and report.

  forecast run dataset.path=data.csv dataset.target=load window.horizon=48
  forecast run -m seed=0,1,2 optimizer=ooa,random

options:
  FILE.yaml            settings from a file, such as a run's best.yaml
  -m, --multirun       a sweep: one run for each combination of comma-separated values
  -q, --quiet          print only the folder's path
  --config-dir FOLDER  your own choices for the groups, such as FOLDER/model/mine.yaml
  --cfg job            print every setting, the model's included, and stop
"""
OTHER_SETTINGS = [
    ("split.train, split.val, split.test", "three shares, or three numbers of rows"),
    ("model.KEY", "model.hidden=64 fixes a value, and model.hidden.high=32 narrows its search"),
    ("hydra.run.dir, hydra.sweep.dir", "the folder to write, instead of a new one in outputs/"),
]


def run_usage() -> str:
    defaults = yaml.safe_load((CONF / "config.yaml").read_text(encoding="utf-8"))["defaults"]
    chosen = {group: name for entry in defaults if isinstance(entry, dict) for group, name in entry.items()}
    files = {"dataset.": "dataset/_base", "window.": "window/default", "search.": f"search/{chosen['search']}"}
    settings = [row for prefix, file in (files | {"": "config"}).items() for row in _settings(prefix, file)]
    return "\n".join(
        [
            INTRODUCTION,
            "groups (GROUP=CHOICE; the default is first):",
            *(_row(group, ", ".join(_choices(group, name)), 14) for group, name in chosen.items()),
            "",
            "settings, with their defaults:",
            *(_row(setting, comment, 38) for setting, comment in [*settings, *OTHER_SETTINGS]),
        ]
    )


def _choices(group: str, default: str | None) -> list[str]:
    names = [file.stem for file in (CONF / group).glob("[!_]*.yaml") if file.stem != default]
    return [default or "none", *sorted(names)]


def _settings(prefix: str, file: str) -> Iterator[tuple[str, str]]:
    """Each KEY=VALUE of a file with its comment, which a YAML parser would drop."""
    section = ""
    for line in (CONF / f"{file}.yaml").read_text(encoding="utf-8").splitlines():
        if found := re.fullmatch(r"( *)(\w+):\s*(.*?)\s*(?:# (.*))?", line):
            indented, key, value, comment = found.groups("")
            section = section if indented else "" if value else f"{key}."
            if value and key not in ("defaults", "name"):
                yield f"{prefix}{section}{key}={value.replace(' ', '')}", comment


def _row(left: str, right: str, column: int) -> str:
    start = f"  {left} ".ljust(column)
    return textwrap.fill(right, WIDTH, initial_indent=start, subsequent_indent=" " * column) or start.rstrip()
