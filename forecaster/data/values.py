"""Reading a column's cells as numbers or as categories."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forecaster.errors import InputError

BLANKS = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "--", "—", "?", "."])
TRUE = ["true", "yes", "y", "t", "on", "wahr", "vrai", "ja", "是"]
FALSE = ["false", "no", "n", "f", "off", "falsch", "faux", "nein", "否"]
UNIT = r"^(?P<sign>[-+(]?)\s?(?P<before>[$€£¥]?)\s?(?P<number>.*?[\d)])\s?(?P<after>[^\d\s.,:+)\-][^\s.,:]{0,7})?$"
SAMPLE = 4_000

type Cells = pa.ChunkedArray | pa.Array


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray  # float64, NaN for blank and unreadable cells
    unreadable: np.ndarray  # the positions of cells that hold something other than a finite number


def is_text(column: Cells) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def sample(column: Cells, size: int = SAMPLE) -> pa.Array:
    """Filled cells from all through the column."""
    filled = column.drop_null() if column.null_count else column
    if len(filled) > size:
        pieces = [
            filled[start : start + size // 20] for start in np.linspace(0, len(filled) - size // 20, 20, dtype=int)
        ]
        return pa.concat_arrays([_whole(piece) for piece in pieces])
    return _whole(filled)


def decimal_marks(columns: dict[str, pa.ChunkedArray], separator: str | None, known: str | None) -> dict[str, str]:
    """Each text column's decimal mark, "point" or "comma": from its own cells, else from the other columns'."""
    samples = {name: _bare(_tidy(sample(column))) for name, column in columns.items() if is_text(column)}
    votes = {}
    for name, cells in samples.items():
        point, comma = (matches(cells, _pattern(mark)) for mark in ("point", "comma"))
        numeric = 2 * (point | comma).sum() >= len(cells)
        votes[name] = int(np.sign((comma & ~point).sum() - (point & ~comma).sum())) if numeric else 0
    with_points = len(columns) - len(samples) if separator else 0  # a text file's long decimals are numbers already
    overall = int(np.sign(sum(votes.values()) - with_points))
    marks = {}
    for name, cells in samples.items():
        if votes[name] or overall:
            marks[name] = "comma" if (votes[name] or overall) > 0 else "point"
        else:
            marks[name] = known or _undecided_mark(name, cells, separator)
    return marks


def holds_numbers(column: pa.ChunkedArray) -> bool:
    """Whether numbers are the rule in this column. Stray text does not make it a category."""
    if not is_text(column):
        return not pa.types.is_temporal(column.type)
    cells = _tidy(sample(column))
    cells = cells.filter(pc.invert(pc.is_in(cells, pa.array(list(BLANKS)))))
    if len(cells) == 0:  # nothing, or rare text among blanks
        cells = _tidy(pc.unique(column).drop_null())
        cells = cells.filter(pc.invert(pc.is_in(cells, pa.array(list(BLANKS)))))
    true, false = (pc.is_in(cells, pa.array(words)).to_numpy(False) for words in (TRUE, FALSE))
    if true.any() and false.any() and (true | false).mean() > 0.9:
        return True
    bare = _bare(cells)
    readable = matches(bare, _pattern("point")) | matches(bare, _pattern("comma"))
    distinct = len(pc.unique(cells.filter(readable)))
    return bool(2 * readable.sum() >= len(cells) or distinct >= max(10, 0.8 * len(pc.unique(cells))))


def read_numbers(column: pa.ChunkedArray, mark: str = "point") -> Numbers:
    values = np.empty(len(column))
    start = 0
    for chunk in column.chunks:
        numbers = _from_text(chunk, mark) if is_text(chunk) else pc.cast(chunk, pa.float64(), safe=False)
        values[start : start + len(chunk)] = numbers.to_numpy(False)
        start += len(chunk)
    unreadable = np.flatnonzero(np.isinf(values))
    values[unreadable] = np.nan
    return Numbers(values, unreadable)


def read_labels(column: pa.ChunkedArray, spelling: Callable[[str], str]) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the sorted labels, and the labels. A blank cell has the label ""."""
    text = pc.fill_null(pc.cast(column, pa.string()), "")
    distinct = pc.unique(text)
    spelt = [spelling(" ".join(unicodedata.normalize("NFKC", label).split())) for label in distinct.to_pylist()]
    labels = sorted(set(spelt))
    position = {label: index for index, label in enumerate(labels)}
    return np.array([position[label] for label in spelt], np.int32)[pc.index_in(text, distinct).to_numpy()], labels


def without_point_zero(label: str) -> str:
    """One program saves the label 7 as 7.0, and another as 7."""
    return re.sub(r"^(\d+)\.0+$", r"\1", label)


def _from_text(cells: pa.Array, mark: str) -> pa.Array:
    """The cells as numbers, with infinity for text that is neither a number nor a blank."""
    for attempt in (lambda: cells, lambda: _without_blanks(pc.ascii_trim_whitespace(cells))):
        plain = attempt()
        if mark == "comma":  # a point would be a thousands mark, so it must fail the cast
            plain = pc.replace_substring(pc.replace_substring(plain, ".", "_"), ",", ".")
        with suppress(pa.ArrowInvalid):
            pc.cast(plain[:100], pa.float64())  # failing costs far more per cell than succeeding
            return pc.cast(plain, pa.float64())
    encoded = pc.dictionary_encode(cells)
    tidy = _tidy(encoded.dictionary)
    bare = _bare(tidy)
    values = np.full(len(tidy), np.inf)
    for style in sorted(
        ("point", "comma"), key=lambda style: style == mark
    ):  # the column's own style has the last word
        readable = matches(bare, _pattern(style))
        digits = pc.replace_substring(bare.filter(readable), "," if style == "point" else ".", "")
        values[readable] = pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()).to_numpy()
    true, false, blank = (pc.is_in(tidy, pa.array(list(words))).to_numpy(False) for words in (TRUE, FALSE, BLANKS))
    if np.isin(values[np.isfinite(values)], (0, 1)).all():  # elsewhere a "T" or an "off" is not a 1 or a 0
        values[true], values[false] = 1, 0
    values[blank] = np.nan
    return pa.array(values).take(encoded.indices)


def _without_blanks(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(list(BLANKS))), None, cells)


def _tidy(cells: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(pc.cast(cells, pa.string()), "NFKC")))


def _bare(cells: pa.Array) -> pa.Array:
    """Numbers without the ways of writing them that leave no doubt: a common unit, digit groups, other minus signs."""
    if matches(cells, r"^-?[\d.,]*$").all():
        return cells
    cells = pc.replace_substring_regex(cells, r"^'?[−–]", "-")
    parts = pc.extract_regex(cells, UNIT)
    sign, before, number, after = (pc.struct_field(parts, name) for name in ("sign", "before", "number", "after"))
    unit = pc.binary_join_element_wise(before, after, "|")
    counts = pc.value_counts(unit.drop_null()).to_pylist()
    common = max(counts, key=lambda item: item["counts"], default={"values": "|"})["values"]
    cells = pc.if_else(
        pc.fill_null(pc.equal(unit, common), False), pc.binary_join_element_wise(sign, number, ""), cells
    )
    cells = pc.replace_substring_regex(cells, r"^(?:\((.+)\)|([\d.,].*)-)$", r"-\1\2")
    grouped = matches(cells, r"^[-+]?\d{1,3}([ '’]\d{3})+([.,]\d+)?$")
    return pc.if_else(grouped, pc.replace_substring_regex(cells, r"[ '’]", ""), cells)


def _pattern(mark: str) -> str:
    decimal, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    return rf"^[-+]?({whole}({decimal}\d*)?|{decimal}\d+)(e[-+]?\d+)?$"


def _undecided_mark(name: str, cells: pa.Array, separator: str | None) -> str:
    """For a file in which every marked number reads both ways, as 1,234 and 1.234 do."""
    commas, points = (matches(cells, rf"^[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}$") for mark in (",", r"\."))
    unmarked = matches(cells, r"^[-+]?\d{3}$").any()  # 987 beside 1.234 suggests thousands
    if commas.any() and separator == ";" and not unmarked:
        return "comma"
    if (commas.any() and separator != ",") or (points.sum() > 0.05 * len(cells) and unmarked):
        example = cells.filter(commas | points)[0].as_py()
        raise InputError(
            f"{example!r} in {name!r} may have a decimal mark or a thousands mark. "
            "Say which mark is the decimal one: dataset.decimal=point or dataset.decimal=comma."
        )
    return "point"


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.fill_null(pc.match_substring_regex(cells, pattern), False).to_numpy(False)


def _whole(cells: Cells) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
