"""Reading dates and times of day from text. Each distinct date is parsed once."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forecaster.data.step import DAY, HOUR, MINUTE, SECOND
from forecaster.data.values import Cells, matches, sample
from forecaster.errors import InputError

NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT
ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
MONTHS = (  # how their names begin in English, German, French and Spanish
    "jan|jän|ene feb|fév mar|mär|mrz apr|avr|abr may|mai jun|juin jul|juil aug|aoû|ago sep oct|okt nov dec|dez|déc|dic"
)
FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|de|at|[tm年月日]")
DATE_AND_CLOCK = (
    r"^(?P<date>\D*\d.{3,}?|[a-z]{3,9}\W\d\d$)"
    r"(?:(?:t|[\s_,]+|:)(?P<clock>\d\d?(?:[:h时点]|\.\d\d(?:\.\d\d\b|$|\s)|\s?[ap]m).*))?$"
)
CLOCK = (
    r"^(?P<hour>\d\d?)(?:[:.h时点](?P<minute>\d\d?)?(?:[:.分](?P<second>\d\d?(?:[.,]\d+)?)?秒?)?)?"
    r"\s?(?:(?P<half>[ap])\.?m\.?)?\s?(?P<zone>[a-z]{1,4})?\s?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?:\s?[a-z]{3,4}|\[.*\])?$"
)


@dataclass(frozen=True)
class Stamps:
    wall: np.ndarray  # int64: what the clock showed, or NO_TIME
    offsets: np.ndarray | None = None  # int64: that minus UTC, where the source says so
    dated: bool = True
    zone: str | None = None
    date_order: str | None = None  # where the dates can be written in several


def read_dates(cells: Cells, name: str, order: str = "auto", usual: str | None = None) -> Stamps:
    """`order` is the user's choice. `usual` settles what the column itself cannot."""
    with suppress(pa.ArrowInvalid):
        pc.cast(cells[:100], pa.timestamp("us"))
        return Stamps(pc.cast(cells, pa.timestamp("us")).to_numpy(zero_copy_only=False).view(np.int64))
    dates, date_of, clocks = _split(cells)
    if len(dates) > 1 and re.fullmatch(r"([a-z]+)\W\d\d \1\W\d\d", " ".join(dates[:2])):  # Jan-01, Jan-02
        raise InputError(
            f"The dates in {name!r}, such as {dates[0]!r}, have no year. Add it, or use dataset.time=none."
        )
    clock, offsets = read_clocks(clocks)
    days = {each: _days(dates, each) for each in (ORDERS if order == "auto" else [order])}
    readings = {each: add(found[date_of], clock) for each, found in days.items()}
    if len(days) > 1 and all(np.array_equal(found, days["dmy"]) for found in days.values()):
        return Stamps(readings["dmy"], offsets)
    chosen = _choose_order(readings, usual)
    if len(chosen) > 1:
        differing = np.flatnonzero(readings[chosen[0]] != readings[chosen[1]])[0]
        raise InputError(
            f"The dates in {name!r}, such as {cells[differing].as_py()!r}, can be read "
            f"{' or '.join(ORDERS[each] for each in chosen)}. "
            f"Say which: {' or '.join(f'dataset.date_order={each}' for each in chosen)}."
        )
    return Stamps(readings[chosen[0]], offsets, date_order=chosen[0])


def holds_dates(column: Cells) -> bool:
    cells = sample(column, 100)
    if len(cells) == 0 or matches(cells, r"\d.*[^\d.,].*\d|\d\.\d+\.\d|[a-zA-Z].*\d\d|\d{4}\D").mean() < 0.5:
        return False
    dates, date_of, _ = _split(cells)
    return any((_days(dates, order)[date_of] != NO_TIME).mean() > 0.5 for order in ORDERS)


def holds_clocks(column: Cells) -> bool:
    cells = sample(column, 100)
    return (
        len(cells) > 0 and matches(cells, r"(?i)^\s*\d\d?(:\d\d|\.\d\d\.\d\d\s*$|\s?[ap]m|h\d\d|[时点])").mean() > 0.5
    )


def read_clocks(cells: Cells) -> tuple[np.ndarray, np.ndarray | None]:
    """The time since midnight, and the offset from UTC where most cells have one. No text is midnight."""
    distinct = pc.unique(cells)
    position = pc.index_in(cells, distinct).to_numpy(zero_copy_only=False)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(distinct))
    parts = pc.extract_regex(pc.if_else(pc.equal(text, ""), "0", text), CLOCK)

    def field(name: str) -> pa.Array:
        return pc.fill_null(pc.struct_field(parts, name), "")

    def number(name: str) -> np.ndarray:
        return pc.cast(pc.utf8_lpad(pc.replace_substring(field(name), ",", "."), 1, "0"), pa.float64()).to_numpy()

    hour, minute, second = number("hour"), number("minute"), number("second")
    hour = np.where(matches(field("half"), "."), hour % 12 + 12 * matches(field("half"), "p"), hour)
    clock = np.round(hour * HOUR + minute * MINUTE + second * SECOND).astype(np.int64)
    clock[~parts.is_valid().to_numpy(False) | (clock > DAY) | (minute > 59) | (second >= 61)] = NO_TIME
    placed = matches(field("sign"), ".") | matches(field("zone"), "^(z|utc|gmt)$")
    if placed[position].mean() < 0.5:
        return clock[position], None
    clock[~placed] = NO_TIME
    offsets = (number("hours") * HOUR + number("minutes") * MINUTE) * np.where(matches(field("sign"), "-"), -1, 1)
    return clock[position], offsets.astype(np.int64)[position]


def add(stamps: np.ndarray, durations: np.ndarray) -> np.ndarray:
    return np.where((stamps == NO_TIME) | (durations == NO_TIME), NO_TIME, stamps + durations)


def month_number(word: str) -> int | None:
    spelt = word.lower()
    return next((n for n, starts in enumerate(MONTHS.split(), 1) if spelt.startswith(tuple(starts.split("|")))), None)


def _split(cells: Cells) -> tuple[list[str], np.ndarray, Cells]:
    """The distinct dates, each cell's position among them, and each cell's time of day."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pc.cast(cells, pa.string())))
    rewrites = {
        r"[^\x00-\x7f]": None,  # full-width digits and no-break spaces
        r"^(.{8,}?)\s[-–~]\s.{4,}$": r"\1",  # an interval stands for its start
        r"^(\d{8})[t:_ -](\d\d)(\d\d)(\d\d)?": r"\1 \2:\3:\4",
        r"^([a-z ]+\d+) (\d+:[\d:]+.*) (\d{4})$": r"\1 \3 \2",  # Mon Jan 1 00:00:00 2024
    }
    for pattern, replacement in rewrites.items():
        if matches(sample(text, 200), pattern).any():
            text = (
                pc.replace_substring_regex(text, pattern, replacement)
                if replacement
                else pc.utf8_normalize(text, "NFKC")
            )
    parts = pc.extract_regex(text, DATE_AND_CLOCK)
    dates, clocks = (pc.fill_null(pc.struct_field(parts, name), "") for name in ("date", "clock"))
    distinct = pc.unique(dates)
    return distinct.to_pylist(), pc.index_in(dates, distinct).to_numpy(zero_copy_only=False), clocks


def _days(dates: list[str], order: str) -> np.ndarray:
    stamps = np.full(len(dates), NO_TIME)
    for index, text in enumerate(dates):
        with suppress(ValueError, OverflowError):
            stamps[index] = (_date(text, order) - datetime.datetime(1970, 1, 1)) // datetime.timedelta(microseconds=1)
    return stamps


def _date(text: str, order: str) -> datetime.datetime:
    """Raises ValueError for text that is no date in this order. A form that allows no doubt ignores the order."""
    if found := re.fullmatch(r"(\d{4})\W?w(\d\d?)", text):
        return datetime.datetime.fromisocalendar(int(found[1]), int(found[2]), 1)
    if found := re.fullmatch(r"(\d{4})\W?q([1-4])|q([1-4])\W?(\d{4})", text):
        return datetime.datetime(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)
    numbers = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3", text))
    words = [word for word in re.findall(r"[^\W\d_]+", text) if not FILLER.fullmatch(word)]
    month = month_number(words[0]) if len(words) == 1 else None
    if words and not month:
        raise ValueError(text)
    if month and len(numbers) == 1 and (len(numbers[0]) == 4 or text[0].isalpha()):
        numbers, order = [numbers[0], str(month), "1"], "ymd"
    elif month:
        numbers, order = [numbers[0], str(month), *numbers[1:]], "dmy"
    elif len(numbers) == 2 and max(map(len, numbers)) == 4:
        numbers, order = [*sorted(numbers, key=len, reverse=True), "1"], "ymd"
    first, second, third, *hour = numbers
    if len(first) == 4:
        order = "ymd"
    parts = dict(zip(order, (first, second, third), strict=True))
    if len(parts["y"]) not in (2, 4) or len(hour) > 1 or int(hour[0] if hour else 0) > 24:
        raise ValueError(text)
    year = int(parts["y"]) if len(parts["y"]) == 4 else (int(parts["y"]) - 50) % 100 + 1950
    return datetime.datetime(year, int(parts["m"]), int(parts["d"])) + datetime.timedelta(hours=sum(map(int, hour)))


def _choose_order(readings: dict[str, np.ndarray], usual: str | None) -> list[str]:
    """The orders that read the most cells and, of those, leave the fewest holes. Several mean real doubt."""
    readable = {order: int((stamps != NO_TIME).sum()) for order, stamps in readings.items()}
    best = [order for order, count in readable.items() if count == max(readable.values())]
    if len(best) > 1:
        density = {order: _density(readings[order]) for order in best}
        best = [order for order in best if 2 * density[order] > max(density.values())]
    if usual in best:
        return [usual]
    return best[:1] if all(np.array_equal(readings[order], readings[best[0]]) for order in best) else best


def _density(stamps: np.ndarray) -> float:
    """The share of its span that the column would cover at its usual step."""
    steps = np.diff(np.unique(stamps[stamps != NO_TIME]))
    return min(float(np.median(steps) / steps.mean()), 1.0) if len(steps) else 1.0
