"""The largest input that is read. Anything larger is refused before it fills the memory."""

from forecaster.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_SERIES = 20_000
MAX_BYTES = 4 << 30  # of text, once unpacked
MAX_WORKBOOK_BYTES = 1 << 30  # once unpacked
MAX_CELL_BYTES = 10_000


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. Leave some out.")
    if rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{name} is too large: about {rows:,} rows of {columns:,} columns, and the limits are {MAX_ROWS:,} rows "
            f"and {MAX_CELLS:,} cells. Use a shorter period, a longer step or fewer columns."
        )


def check_bytes(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} is too large: it holds over {limit / 2**30:g} GB. Use fewer rows or columns.")
