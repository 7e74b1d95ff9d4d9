"""Times that are written as numbers: 2024013118, epoch seconds, spreadsheet serials, or one column for each part."""

import re

import numpy as np
import pyarrow as pa

from forecaster.data.dates import NO_TIME, Stamps, add, month_number
from forecaster.data.names import key
from forecaster.data.step import DAY, HOUR, MINUTE, SECOND, weekdays_of
from forecaster.data.values import holds_numbers, read_labels, read_numbers
from forecaster.errors import InputError

PART_NAMES = {
    "year": "year|yr|yyyy|jahr|ano|año|année|年份?",
    "month": "month|mon?|mnth|monat|mes|mois|月份?",
    "day": "day|dy|dd|dayofmonth|tag|dia|día|jour|日",
    "dayofyear": "doy|dayofyear|julianday",
    "week": "week|wk|weekofyear",
    "quarter": "quarter|qtr",
    "hour": r"(hour|hr|hh|he|hourofday|hourending|hrend|hhmm|time|stunde|hora|heure|uhrzeit|小?时|时刻|时间)(\(.*\))?",
    "minute": "minute|min|分钟?",
    "second": "second|sec|秒",
    "period": "(settlement|trading)?(period|interval)|slot",
}
PARTS = list(PART_NAMES)  # the first six make a date
SPREADSHEET_1970 = 25_569


def part_of(name: str) -> str | None:
    return next((part for part, pattern in PART_NAMES.items() if re.fullmatch(pattern, key(name))), None)


def part_values(column: pa.ChunkedArray) -> np.ndarray:
    """Numbers, where months may be named and quarters written as Q1."""
    if holds_numbers(column):
        return read_numbers(column).values
    codes, labels = read_labels(column, str.lower)
    numbers = [int(label[1]) if re.fullmatch("q[1-4]", label) else month_number(label) for label in labels]
    return np.array(numbers, float)[codes]


def from_parts(parts: dict[str, np.ndarray]) -> np.ndarray:
    """Midnight of each row's date, or NO_TIME where there is no such date."""
    year = parts["year"]
    month = parts["month"] if "month" in parts else 3 * parts.get("quarter", np.ones(len(year))) - 2
    day = parts.get("day", np.ones(len(year)))
    valid = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    days = months.astype("M8[D]") + np.where(valid, day - 1, 0).astype(np.int64).astype("m8[D]")
    stamps = np.where(valid & (days.astype("M8[M]") == months), days.astype(np.int64) * DAY, NO_TIME)
    if "month" not in parts and "dayofyear" in parts:
        return add(stamps, _scaled(parts["dayofyear"] - 1, DAY))
    if "month" not in parts and "week" in parts:  # ISO weeks: the first holds 4 January
        return add(stamps, _scaled(3 - weekdays_of(stamps + 3 * DAY) + 7 * (parts["week"] - 1), DAY))
    return stamps


def from_number(values: np.ndarray, named_for_time: bool) -> Stamps | None:
    """The stamps, if the numbers are dates. Without a telling name, only digits that spell dates count."""
    seen = values[~np.isnan(values)]
    if len(seen) == 0 or (typical := float(np.median(seen))) < 1000 or typical > 1e19:
        return None
    digits, whole = len(str(int(typical))), not (seen % 1).any()
    spelt = whole and 1800 <= typical // 10 ** (digits - 4) <= 2200
    if spelt and (digits in (8, 10, 12, 14) or (digits == 6 and named_for_time)):
        stamps = _from_digits(values * 10 ** (14 - digits) + (1e6 if digits == 6 else 0))
        if (stamps != NO_TIME).sum() > 0.95 * len(seen) and (named_for_time or len(np.unique(seen)) > 2):
            return Stamps(stamps)
    steps = np.diff(np.unique(seen))
    even = len(steps) > 2 and (steps == np.median(steps)).mean() > 0.8
    for unit in (SECOND, 1000, 1, 0.001):
        if 3e8 < typical * unit / SECOND < 4e9 and (named_for_time or (even and np.median(steps) * unit % MINUTE == 0)):
            return Stamps(_scaled(values, unit), np.zeros(len(values), np.int64))
    if named_for_time and seen.min() > 20_000 and typical < 60_000 and np.median(steps if len(steps) else 1) <= 366:
        return Stamps(_scaled(np.round((values - SPREADSHEET_1970) * 86_400), SECOND))
    return None


def to_durations(name: str, values: np.ndarray, position: int) -> np.ndarray:
    """The time since midnight that a numeric column adds. `position` counts the columns after the date."""
    part = part_of(name) or ("hour", "minute", "second")[min(position, 2)]
    seen = values[~np.isnan(values)]
    low, high = (seen.min(), np.quantile(seen, 0.99)) if len(seen) else (0, 0)
    if part in ("minute", "second"):
        return _scaled(values, MINUTE if part == "minute" else SECOND)
    if part == "hour" and 0 < high < 1:  # a spreadsheet's share of a day
        return _scaled(np.round(values * 86_400), SECOND)
    if part == "hour" and high <= 25:
        return _scaled(values, HOUR)
    if part == "hour" and 300 < high <= 2400 and (seen % 100 < 60).all():
        return _scaled(values // 100 * 60 + values % 100, MINUTE)
    if part in ("hour", "period") and low in (0, 1) and 1440 % (count := high + 1 - low) == 0:
        return _scaled(values - low, DAY // count)
    raise InputError(f"dataset.time: {name!r}, from {low:g} to {high:g}, is not an hour, a minute or a time of day.")


def _from_digits(number: np.ndarray) -> np.ndarray:
    """From YYYYMMDDhhmmss."""
    month, day, hour, minute, second = (number // 10**power % 100 for power in (8, 6, 4, 2, 0))
    clock = np.where((hour <= 24) & (minute < 60) & (second < 60), (hour * 60 + minute) * 60 + second, np.nan)
    return add(from_parts({"year": number // 10**10, "month": month, "day": day}), _scaled(clock, SECOND))


def _scaled(values: np.ndarray, unit: float) -> np.ndarray:
    microseconds = np.round(values * unit)
    return np.where(np.abs(microseconds) < 2e17, microseconds, NO_TIME).astype(np.int64)
