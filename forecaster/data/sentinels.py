"""Numbers that loggers write in place of a missing value.

A cell is judged by the earlier values of its own series alone, so later rows never change the verdict.
"""

import numpy as np
import pandas as pd

from forecaster.data.names import listed
from forecaster.data.rows import Rows

SHORT_CODES = [-99, -99.9, -99.99, -200, -999, 999, 999.9, 999.99]  # real data holds these now and then
LONG_CODES = [-999.9, -999.99, -999.25, -6999, -7999, -8888, -32767, -32768, 32767, 65535, 2**31 - 1, -(2**31), 1e20]
LONG_CODES += [sign * (10**digits - rest) for sign in (1, -1) for digits in range(4, 11) for rest in (1, 0.1, 0.01)]
# A code with decimals may have passed through single precision.
CODES = [*SHORT_CODES, *LONG_CODES, *(float(np.float32(code)) for code in SHORT_CODES + LONG_CODES if abs(code) < 1e4)]
HUGE = 1e29  # fill values such as 9.97e36 and 3.4e38


def blank_sentinels(rows: Rows, option: str | list[float], known: dict[str, list[float]]) -> dict[str, list[float]]:
    """Blank them, and return by column the codes that never stood for a real value. `known` is an earlier result."""
    found, blanked = {}, {}
    for name, values in rows.values.items():
        if name in rows.labels:
            continue
        missing = np.isin(values, known.get(name, []) if isinstance(option, str) else option)
        if isinstance(option, str):
            missing |= _out_of_place(values, rows.series)
        if missing.any():
            codes = np.unique(values[missing])
            found[name] = [
                code for code in codes[:20].tolist() if (values == code).sum() == missing[values == code].sum()
            ]
            blanked[name] = (codes, int(missing.sum()))
            values[missing] = np.nan
    if blanked:
        codes = np.unique(np.concatenate([codes for codes, _ in blanked.values()]))
        rows.repairs.append(
            f"Read {listed(f'{code:.10g}' for code in codes)} as missing in "
            f"{listed(f'{name!r} ({count:,})' for name, (_, count) in blanked.items())}; see dataset.sentinels."
        )
    return found


def _out_of_place(values: np.ndarray, series: np.ndarray) -> np.ndarray:
    """The cells that hold a usual code, far outside the range of the real values before them."""
    missing = np.abs(values) >= HUGE
    large = np.flatnonzero(np.abs(values) >= 99)
    cells = large[pd.Series(values[large]).isin(CODES).to_numpy()]
    if len(cells) == 0:
        return missing
    real = pd.Series(np.where(missing, np.nan, values))
    real.iloc[cells] = np.nan
    # Cells before a series' first real value are judged by that value.
    filled = real.groupby(series).ffill().groupby(series).bfill().groupby(series)
    low, high, code = filled.cummin().to_numpy()[cells], filled.cummax().to_numpy()[cells], values[cells]
    margin = np.where(np.isin(code.astype(np.float32), np.array(SHORT_CODES, np.float32)), 1.0, 0.25)
    # A code among values of its own sign may be a new extreme, and one of the other sign cannot.
    outside = ~(
        (code >= low - margin * np.abs(low) * np.where(code > 0, 2, 1)) & (code <= high + margin * np.abs(high))
    )
    outside |= (code < 0) & (low >= 0)
    # Once a code has proved itself, it stays one.
    proved = pd.Series(outside).groupby([series[cells], code]).cumsum().to_numpy() >= 5
    missing[cells[outside | proved]] = True
    return missing
