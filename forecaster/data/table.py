"""A file's cells, column by column, before they are given any meaning."""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forecaster.data.header import Header
from forecaster.data.names import listed, rows_named
from forecaster.data.values import is_text
from forecaster.errors import InputError

SUMMARY = re.compile(r"((grand )?totals?|sum(me)?|average|mean|gesamt|合计|总计|平均值?):?", re.IGNORECASE)


@dataclass
class Table:
    name: str
    columns: dict[str, pa.ChunkedArray]  # text, or the type that the file gave
    lines: np.ndarray  # each row's number in the file, for messages
    separator: str | None = None
    repairs: list[str] = field(default_factory=list)

    def keep(self, rows: np.ndarray) -> None:
        if not rows.all():
            mask = pa.array(rows)
            for name, column in self.columns.items():
                self.columns[name] = column.filter(mask)
            self.lines = self.lines[rows]


def named_table(file: str, names: list[str], columns: list[pa.ChunkedArray], lines: np.ndarray) -> Table:
    """Give every column a name of its own, and leave out those with neither a name nor a value."""
    if len(lines) == 0:
        raise InputError(f"{file} has column names but no rows of data.")
    table = Table(file, {}, lines)
    for position, (given, column) in enumerate(zip(names, columns, strict=True)):
        given = " ".join("".join(c if c.isprintable() else " " for c in given.lstrip("\ufeff")).split())
        if not given and _blank(column).all():
            continue
        name = given = given or f"column {position + 1}"
        copy = 1
        while name in table.columns:
            copy += 1
            name = f"{given} {copy}"
        if name != given:
            table.repairs.append(f"Several columns are named {given!r}; column {position + 1} is called {name!r}.")
        table.columns[name] = column
    columns.clear()  # the table now holds the only reference, so each column's memory can be freed on its own
    return table


def sheet_table(file: str, header: Header, columns: list[pa.ChunkedArray], lines: np.ndarray) -> Table:
    """A table from cells that people may have edited: without empty rows or rows of totals."""
    table = named_table(file, header.names, columns, lines)
    if header.skipped:
        table.repairs.append(f"Skipped text above the data ({rows_named(np.array(header.skipped) + 1)}).")
    empty = np.ones(len(lines), bool)
    for column in table.columns.values():
        if empty.any():
            empty &= _blank(column)
    if empty.all():
        raise InputError(f"{file} has column names but no rows of data.")
    # In a single column an empty row is a blank value.
    if empty.any() and len(table.columns) > 1:
        table.repairs.append(f"Skipped empty rows ({rows_named(lines[empty])}).")
        table.keep(~empty)
    _drop_totals(table)
    return table


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    blank = pc.is_null(column)
    if is_text(column):
        blank = pc.or_kleene(blank, pc.or_(pc.utf8_is_space(column), pc.equal(column, "")))
    return blank.to_numpy()


def _drop_totals(table: Table) -> None:
    count, tail = len(table.lines), 3
    totals = np.zeros(count, bool)
    labels = []
    for column in table.columns.values():
        if not is_text(column) or count <= tail:
            continue
        for row, cell in enumerate(column[-tail:].to_pylist(), count - tail):
            # A label that other rows use too is a category.
            if cell and SUMMARY.fullmatch(cell.strip()) and pc.sum(pc.equal(column, cell)).as_py() == 1:
                totals[row] = True
                labels.append(repr(cell))
    if labels:
        table.repairs.append(f"Skipped {listed(labels)} below the data ({rows_named(table.lines[totals])}).")
        table.keep(~totals)
