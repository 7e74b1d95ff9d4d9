"""Opening a source as a table. The format is told by the first bytes, whatever the file is called."""

import csv
import datetime
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from forecaster.data import limits
from forecaster.data.delimited import read_delimited
from forecaster.data.header import HEAD_ROWS, find_header
from forecaster.data.names import find, listed
from forecaster.data.sources import Source
from forecaster.data.table import Table, named_table, sheet_table
from forecaster.errors import InputError

COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh9": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
DAMAGED = (OSError, UnicodeError, csv.Error, zipfile.BadZipFile, pa.ArrowException, CalamineError)


def read_table(source: Source, wanted: Sequence[str], sheet: str | None = None) -> Table:
    """`wanted` are column names that help to find the header."""
    if isinstance(source, pd.DataFrame):
        return _from_frame("the DataFrame", source)
    try:
        if not source.is_file():
            raise InputError(f"{source} is not a file." if source.exists() else f"There is no file {source}.")
        return _read_file(source, sheet, wanted)
    except DAMAGED as error:
        reason = str(error).splitlines()[0][:200] if str(error) else type(error).__name__
        raise InputError(
            f"{source} could not be read ({reason!r}). Check that it is whole, or save it again."
        ) from None


def _read_file(path: Path, sheet: str | None, wanted: Sequence[str]) -> Table:
    with path.open("rb") as file:
        magic = file.read(4)
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path.name} is empty.")
    limits.check_bytes(path.name, size, limits.MAX_BYTES)
    if magic == b"PAR1":
        return _read_parquet(path)
    if magic == b"\xd0\xcf\x11\xe0":
        return _read_workbook(path, sheet, wanted)
    if magic == b"PK\x03\x04":
        return _read_archive(path, sheet, wanted)
    compression = next((name for start, name in COMPRESSIONS.items() if magic.startswith(start)), None)
    return read_delimited(path.name, lambda: pa.input_stream(path, compression), None if compression else size, wanted)


def _read_archive(path: Path, sheet: str | None, wanted: Sequence[str]) -> Table:
    """A workbook, or one zipped text file."""
    with zipfile.ZipFile(path) as archive:
        members = [item for item in archive.infolist() if not item.is_dir() and "__MACOSX" not in item.filename]
        limits.check_bytes(path.name, sum(item.file_size for item in members), limits.MAX_WORKBOOK_BYTES)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return _read_workbook(path, sheet, wanted)
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{path.name} holds several files, or is locked. Unpack it and name the table's file.")
        text = archive.read(members[0])
    return read_delimited(path.name, lambda: pa.BufferReader(text), len(text), wanted)


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        limits.check_size(path.name, file.metadata.num_rows, file.metadata.num_columns)
        # Through pandas, which restores the index and the periods that it stored.
        return _from_frame(path.name, file.read().to_pandas(split_blocks=True, self_destruct=True))


def _read_workbook(path: Path, sheet: str | None, wanted: Sequence[str]) -> Table:
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    names = book.sheet_names
    chosen = sheet and find(sheet, names)
    if sheet and not chosen and len(names) > 1:
        raise InputError(f"dataset.sheet: {path.name} has no sheet {sheet!r}, only {listed(map(repr, names), 20)}.")
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in ([chosen] if chosen else names)}
    tallest = max(found.height for found in sheets.values())
    name = next(name for name, found in sheets.items() if 2 * found.height >= tallest)
    limits.check_size(path.name, sheets[name].height, sheets[name].width)
    rows = sheets[name].to_python(skip_empty_area=False)
    header = find_header([list(map(_cell_text, row)) for row in rows[:HEAD_ROWS]], wanted, path.name)
    columns = [_sheet_column(cells) for cells in zip(*rows[header.start :], strict=True)]
    table = sheet_table(path.name, header, columns, np.arange(header.start, len(rows)) + 1)
    if len(sheets) > 1:
        table.repairs.append(f"Read the sheet {name!r}, one of {len(sheets)}; dataset.sheet chooses another.")
    return table


def _sheet_column(cells: Sequence[Any]) -> pa.ChunkedArray:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.chunked_array([pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())])
    return pa.chunked_array([pa.array([_cell_text(cell) or None for cell in cells], pa.string())])


def _cell_text(cell: Any) -> str:
    if isinstance(cell, datetime.timedelta):  # how a workbook holds 24:00
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _from_frame(file: str, frame: pd.DataFrame) -> Table:
    limits.check_size(file, *frame.shape)
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns = [_frame_column(frame.iloc[:, position]) for position in range(len(names))]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        unnamed_count = index.name is None and pd.api.types.is_numeric_dtype(index)
        if not unnamed_count and str(index.name) not in names:
            names.insert(0, "index" if index.name is None else str(index.name))
            columns.insert(0, _frame_column(pd.Series(index)))
    if not columns:
        raise InputError(f"{file} is empty.")
    return named_table(file, names, columns, np.arange(len(frame), dtype=np.int32) + 1)


def _frame_column(values: pd.Series) -> pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    elif values.dtype.kind == "m":
        values = values.map(_cell_text, na_action="ignore")
    if values.dtype.kind not in "fiubM":
        values = values.astype("string")
    return pa.chunked_array(pa.table({"": pa.array(values, from_pandas=True)}).column(0))
