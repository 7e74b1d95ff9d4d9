"""Reading CSV and similar text. The first lines show the encoding, separator and header; Arrow reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from forecaster.data import limits
from forecaster.data.header import HEAD_ROWS, find_header
from forecaster.data.names import rows_named
from forecaster.data.table import Table, sheet_table
from forecaster.data.values import is_text, matches
from forecaster.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
SEPARATORS = "\t;|,"  # among equals the first wins, because a comma may be a decimal mark
BLOCK = 16 << 20
MAX_UNEVEN_ROWS = 500_000


def read_delimited(file: str, opener: Callable[[], pa.NativeFile], size: int | None, wanted: Sequence[str]) -> Table:
    """`size` is the text's length in bytes, where that is known without unpacking it."""
    with opener() as stream:
        start = stream.read(BLOCK)
    if len(start) == BLOCK:
        start = start[: max(start.rfind(b"\n"), start.rfind(b"\r"), 0) or BLOCK]
    # Bytes are hardly ever valid UTF-8 by chance, however odd the text looks, so that reading comes first.
    readings = charset_normalizer.from_bytes(start, cp_isolation=ENCODINGS, threshold=1.0)
    match = min(readings, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or str(match)[:2000].count("\0") > 100:
        raise InputError(f"{file} is not a table in a known format. Save it as UTF-8 CSV, Excel or Parquet.")
    text = str(match).lstrip("\ufeff")
    if re.match(r'\s*(\{\s*"|\[\s*[\[{]|<[!?]|<(html|table))', text):
        raise InputError(f"{file} holds JSON or markup, not a table. Save it as CSV, Excel or Parquet.")
    head = list(islice(io.StringIO(text, newline=None), HEAD_ROWS))
    separator, encoding = _separator(head), match.encoding
    if separator == " ":
        with opener() as stream:
            aligned = _tabulate(stream.read(limits.MAX_BYTES // 16).decode(encoding), file, stream)
        return read_delimited(file, lambda: pa.BufferReader(aligned), len(aligned), wanted)

    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    header = find_header(rows, wanted, file)
    width, skip = len(header.names), ends[header.start]
    lines_at_start = max(text.count("\n"), text.count("\r"))
    limits.check_size(file, int(0.9 * lines_at_start * (size or len(start)) / len(start)), width)
    if header.start == len(rows):
        raise InputError(f"{file} has column names but no rows of data.")

    columns, uneven = _read_body(file, opener, encoding, separator, skip, width)
    lines = np.arange(len(columns[0]) + len(uneven), dtype=np.int32) + (skip + 1)
    short = _insert_uneven(file, columns, uneven, separator, skip) if uneven else []
    if any(f'{separator} "' in line for line in head):  # Arrow sees no quotes after a space
        columns = [pc.utf8_trim(column, ' "') if is_text(column) else column for column in columns]
    for index in (index for index in range(width) if is_text(columns[index])):
        too_long = pc.index(pc.greater(pc.binary_length(columns[index]), limits.MAX_CELL_BYTES), True).as_py()
        if too_long >= 0:
            raise _open_quote(file, lines[too_long])
    table = sheet_table(file, header, columns, lines)
    table.separator = separator
    if short:
        table.repairs.append(f"Some rows end early, and their last cells are taken as blank ({rows_named(short)}).")
    return table


def _separator(head: list[str]) -> str:
    """The separator that gives most lines the same number of cells."""
    lines = [line for line in head if line.strip()]
    if lines and "," not in lines[0] and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in lines[1:]):
        return ";"  # one column, perhaps with decimal commas

    def agreement(separator: str) -> float:
        widths = Counter(len(row) for row in csv.reader(lines[len(lines) // 2 :], delimiter=separator))
        return sum(count for width, count in widths.items() if width > 1) / max(widths.total(), 1)

    shares = {separator: agreement(separator) for separator in SEPARATORS}
    best = max(shares.values())
    if best > 0.5:
        return next(separator for separator, share in shares.items() if share >= 0.9 * best)
    return " " if lines and len(lines[-1].split()) > 1 and not re.fullmatch(r"\s*\S+ \D+", lines[-1]) else ","


def _tabulate(text: str, file: str, stream: pa.NativeFile) -> bytes:
    """Columns aligned with spaces, separated by tabs instead. A date stays with its time of day."""
    if stream.read(1):
        raise InputError(f"{file} is too large for text that is aligned with spaces. Save it as CSV.")
    lines = (re.sub(r" +(?! |\d\d?:\d\d)", "\t", line.strip()) for line in text.splitlines())
    return "\t\n".join([*lines, ""]).encode()


def _read_body(
    file: str, opener: Callable[[], pa.NativeFile], encoding: str, separator: str, skip: int, width: int
) -> tuple[list[pa.ChunkedArray], dict[int, str]]:
    """The columns, and by their row numbers the rows that have too few or too many cells."""
    uneven: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number] = row.text
        return "skip" if len(uneven) <= MAX_UNEVEN_ROWS else "error"

    names = [str(column) for column in range(width)]
    # On one thread Arrow knows each row's number.
    reading = pyarrow.csv.ReadOptions(
        use_threads=False, block_size=BLOCK, skip_rows=skip, column_names=names, encoding=encoding
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
    )
    as_text = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    chunks: list[list[pa.Array]] = [[pa.array([], pa.string())] for _ in names]
    rows = 0
    with opener() as stream, pyarrow.csv.open_csv(stream, reading, parsing, as_text) as reader:
        for block, batch in enumerate(reader):
            rows += batch.num_rows
            limits.check_size(file, rows, width)
            limits.check_bytes(file, block * BLOCK, limits.MAX_BYTES)
            for column, cells in zip(chunks, batch.columns, strict=True):
                column.append(_compact(cells))
    return [_joined(column) for column in chunks], uneven


def _compact(cells: pa.Array) -> pa.Array:
    """Long decimals as numbers at once: they can mean nothing else, and as text they take thrice the memory."""
    first = cells[:50].drop_null()
    if len(first) and matches(first, r"^-?\d*\.\d{6}").mean() > 0.5:
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    return cells


def _joined(chunks: list[pa.Array]) -> pa.ChunkedArray:
    if not all(map(is_text, chunks)):
        with suppress(pa.ArrowInvalid):
            return pa.chunked_array([chunk.cast(pa.float64()) for chunk in chunks])
    return pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks])


def _insert_uneven(
    file: str, columns: list[pa.ChunkedArray], uneven: dict[int, str], separator: str, skip: int
) -> list[int]:
    """Put the rows back in their places, and return the numbers of those that had to be padded."""
    width, rows, short = len(columns), [], []
    for number, text in uneven.items():
        if len(text) > limits.MAX_CELL_BYTES and "\n" in text:
            raise _open_quote(file, number)
        cells = next(csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True), [])
        if "".join(cells[width:]).strip():
            raise InputError(
                f"Row {number} of {file} has {len(cells)} cells where the table has {width}: {text[:80]!r}. "
                f"Correct it, or put quotes round a value that holds {separator!r}."
            )
        if 1 < len(cells) < width:
            short.append(number)
        rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
    even = len(columns[0])
    places = np.array(list(uneven)) - (skip + 1) - np.arange(len(rows))
    order = np.insert(np.arange(even), places, even + np.arange(len(rows)))
    for index, added in enumerate(zip(*rows, strict=True)):
        columns[index] = _joined([*columns[index].chunks, pa.array(added, pa.string())])
        if places[0] < even:
            columns[index] = columns[index].take(order)
    return short


def _open_quote(file: str, row: int) -> InputError:
    return InputError(
        f"Row {row} of {file} has a cell of over {limits.MAX_CELL_BYTES:,} bytes. Look for a quote that is not closed."
    )
