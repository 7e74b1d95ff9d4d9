"""Finding the column names and the first row of data among titles, export details and rows of units."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from forecaster.data.names import key
from forecaster.data.values import BLANKS
from forecaster.errors import InputError

HEAD_ROWS = 300  # the table must start within the first half of these
NUMBER = re.compile(r"[-+−(]?[$€£¥]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?[-)%]?", re.IGNORECASE)
DATE = re.compile(
    r"\d+[-/. ]\d+[-/. ]\d+|\d{4}[-/年]\s*[qw]?\d|\d:\d\d|^\d+[- ][a-z]{3,9}[- ]\d|^[a-z]{3,9}[- ]\d\d", re.I
)
TIME_WORD = re.compile(r"date|time|^(ds|year|month)$|日期|时间")
UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]|°.*|[kmg]?(w|wh|va|var|v|a|pa)|hpa|[km]?m(/[sh])?|utc|yyyy.*|dd.mm.*|units?", re.I
)


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column without one
    start: int  # the position of the first row of data
    skipped: list[int]  # the positions of other rows above it that hold text


def find_header(head: Sequence[Sequence[str]], wanted: Sequence[str], file: str) -> Header:
    """`wanted` are names that the user has asked for: a row that holds them is the header."""
    rows = {index: [cell.strip() for cell in row] for index, row in enumerate(head) if "".join(row).strip()}
    if not rows:
        raise InputError(f"{file} is empty.")
    body = list(rows.values())[len(rows) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    used = [column for column in range(width) if any(_cell(row, column) for row in body)]
    numbers = [column for column in used if _mostly(NUMBER.fullmatch, body, column)]
    dates = [column for column in used if _mostly(_is_date, body, column)]

    def is_data(row: list[str]) -> bool:
        if dates:
            return _is_date(_cell(row, dates[0])) and (len(row) > 1 or width == 1)
        cells = [_cell(row, column) for column in numbers if _cell(row, column).lower() not in BLANKS]
        return bool(cells) and all(map(NUMBER.fullmatch, cells))

    order = list(rows)
    first = next((at for at, index in enumerate(order) if _starts_data(order[at:], rows, is_data)), None)
    if first is None:  # nothing but text, so only the first row can be told apart
        first = 1
    elif not dates and width > 1 and _numbers_columns(rows[order[first]]):
        first += 1
    above = [index for index in order[:first] if 2 * sum(map(bool, rows[index])) >= len(used)]
    if not above:
        return Header(
            [str(column) if column <= used[-1] else "" for column in range(width)], order[first], order[:first]
        )

    asked = {key(part) for name in wanted for part in (name, *name.split(","))}
    chosen = max(reversed(above), key=lambda index: _merit(rows[index], asked, width))
    names = rows[chosen]
    if len(names) <= used[-1]:
        raise InputError(
            f"{file} has {len(names)} column names in row {chosen + 1}, but {used[-1] + 1} values in the rows below. "
            "Name every column, and put quotes round values that hold the separator."
        )
    names = [_cell(names, column) for column in range(width)] + [name for name in names[width:] if name]
    names[0] = names[0].removeprefix("# ")
    # Rows of units hold no numbers, whereas a first row with a damaged cell does.
    damaged = [i for i in order[:first] if i > chosen and any(NUMBER.fullmatch(_cell(rows[i], c)) for c in numbers)]
    start = min([*damaged, *order[first : first + 1], len(head)])
    return Header(names, start, [index for index in order if index < start and index != chosen])


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _is_date(cell: str) -> bool:
    letters = sum(map(str.isalpha, cell))
    return DATE.search(cell) is not None and letters <= 20 and not re.match(r"[^\W\d]+:|#", cell)


def _mostly(test: Callable[[str], object], rows: list[list[str]], column: int) -> bool:
    cells = [cell for row in rows[:40] if (cell := _cell(row, column)).lower() not in BLANKS]
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def _starts_data(order: list[int], rows: dict[int, list[str]], is_data: Callable[[list[str]], bool]) -> bool:
    """A row of export details can look like data, but then the column names follow it."""
    if not is_data(rows[order[0]]):
        return False
    filled = sum(map(bool, rows[order[0]]))
    return not any(
        sum(bool(cell) and not NUMBER.fullmatch(cell) and cell.lower() not in BLANKS for cell in rows[index])
        >= max(filled, 2)
        and not is_data(rows[index])
        for index in order[1 : min(12, len(order) // 2)]
    )


def _numbers_columns(row: list[str]) -> bool:
    """Whether the row is 0, 1, 2, ..., as pandas names columns that have no names."""
    cells = row[1:] if row[0] == "" else row
    return cells == [str(column) for column in range(len(cells))]


def _merit(row: list[str], asked: set[str], width: int) -> tuple[int, bool, int, bool]:
    keys = {key(cell) for cell in row if cell}
    names = {cell for cell in row if cell and not (NUMBER.fullmatch(cell) or UNIT.fullmatch(cell) or _is_date(cell))}
    return len(keys & asked), len(row) >= width - 1, min(len(names), width), any(map(TIME_WORD.search, keys))
