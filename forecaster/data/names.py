"""Matching the column names that a user types to those in a file, and naming things in messages."""

import difflib
import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from forecaster.errors import InputError


def key(name: str) -> str:
    """The name without what varies between two savings of one table: case, spacing and character width."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", name).casefold())


def find(name: str, columns: Sequence[str]) -> str | None:
    if name in columns:
        return name
    alike = [column for column in columns if key(column) == key(name)]
    return alike[0] if len(alike) == 1 else None


def resolve(wanted: str | list[str] | None, columns: Sequence[str], option: str) -> list[str]:
    """The columns that an option names. Text that is no column's name is taken as a comma-separated list."""
    if isinstance(wanted, str):
        whole = find(wanted, columns)
        if not whole and wanted.lower() == "none":
            return []
        wanted = [whole] if whole else [name.strip() for name in wanted.split(",") if name.strip()]
    found = []
    for name in wanted or []:
        column = find(name, columns)
        if column is None:
            raise InputError(f"{option}: there is no column {name!r}. {suggestion(name, columns)}")
        found.append(column)
    return list(dict.fromkeys(found))


def suggestion(name: str, columns: Sequence[str]) -> str:
    keys = {key(column): column for column in columns}
    near = difflib.get_close_matches(key(name), keys, n=1) or [other for other in keys if key(name) in other]
    return f"Did you mean {keys[near[0]]!r}?" if near else f"The columns are {listed(map(repr, columns), 20)}."


def listed(items: Iterable[object], limit: int = 3) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def override(option: str, names: Sequence[str]) -> str:
    """The argument that sets an option to these columns, as it is typed in a shell."""
    return shlex.quote(f"{option}={','.join(names)}")


def rows_named(numbers: Sequence[int] | np.ndarray) -> str:
    first = ", ".join(str(number) for number in numbers[:3])
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"row{'s' if len(numbers) > 1 else ''} {first}{more}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
