"""How numbers and names read in tables, figures and sentences."""

import math
from collections.abc import Sequence

from rich.cells import cell_len

MISSING = "–"
NAMES = {"persistence": "Persistence", "seasonal_naive": "Seasonal naive", "ridge": "Ridge", "lightgbm": "LightGBM"}
METRICS = {
    "mse_scaled": "Scaled MSE",
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "MAPE %",
    "smape": "sMAPE %",
    "r2": "R²",
}


def number(value: float | None) -> str:
    """Four significant digits."""
    if value is None or not math.isfinite(value):
        return MISSING
    return f"{value:,.0f}" if 999.95 <= abs(value) < 1e9 else f"{value:#.4g}"


def spread(mean: float, deviation: float) -> str:
    """A mean and its standard deviation, to the same decimal place."""
    centre = number(mean)
    if centre == MISSING or not math.isfinite(deviation):
        return centre
    decimals = len(centre.partition(".")[2])
    return f"{centre} ± {deviation:.1e}" if "e" in centre else f"{centre} ± {deviation:,.{decimals}f}"


def brief(count: float) -> str:
    """1,250,000 as 1.25M."""
    if not math.isfinite(count):
        return MISSING
    size, suffix = next((pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if count >= 0.9995 * pair[0]), (1, ""))
    return f"{count / size:.3g}{suffix}"


def chance(p_value: float) -> str:
    if math.isnan(p_value):
        return MISSING
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def p_equals(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {chance(p_value)}"


def change(gain: float) -> str:
    """A gain as the change in error: 0.25 is '25.0% lower'."""
    if math.isnan(gain) or gain == 0:
        return "equal" if gain == 0 else MISSING
    if gain < -9:
        return "higher" if math.isinf(gain) else f"{1 - gain:,.0f}× as high"
    size = f"{abs(gain):.1%}" if abs(gain) >= 0.001 else "under 0.1%"
    return f"{size} {'lower' if gain > 0 else 'higher'}"


def baseline_name(key: str, *, in_sentence: bool = False) -> str:
    name = NAMES.get(key, key)
    return name.lower() if in_sentence and name[1:].islower() else name


def listing(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def printable(text: object) -> str:
    """On one line, without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def shorten(text: object, limit: int = 40) -> str:
    """Both ends are kept, since similar names tend to differ at the end."""
    line = printable(text)
    limit = limit * len(line) // max(1, cell_len(line))  # a Chinese character is two wide
    return line if len(line) <= limit else f"{line[: limit // 2]}…{line[len(line) - (limit - 1) // 2 :]}"
