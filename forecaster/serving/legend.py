"""What an exported file says of itself: enough to build its inputs without forecaster."""

from typing import Any

from forecaster.data.calendar import CYCLES, WEEKEND
from forecaster.data.cleaning import Cleaning
from forecaster.data.features import Feature
from forecaster.runs.model import Card

MICROSECONDS = 1_000_000


def legend(card: Card, lookback: int, series: list[str] | None) -> dict[str, Any]:
    encoder, columns = card.encoder, card.encoder.columns
    described = {
        "lookback": lookback,
        "horizon": card.window.horizon,
        "step": str(card.layout.step),
        "timezone": None if card.layout.habits.own_offsets else card.layout.zone,  # None: the clock as written
        "targets": card.layout.roles.targets,
        "features": encoder.names,
        "future_features": encoder.names[columns.total - columns.ahead :],
        "series": series,
        "definitions": [_definition(feature) for feature in encoder.features],
        "blanks": "A blank value, or a missing step, takes the feature's last observed value.",
    }
    if encoder.cleaning != Cleaning():
        limits = {
            name: {column: scale.limits for column, scale in scales.items()} for name, scales in encoder.scales.items()
        }
        described["cleaning"] = encoder.cleaning.model_dump() | {"limits": limits}
    return described


def _definition(feature: Feature) -> dict[str, Any]:
    """`kind` and the fields beside it are for programs, and `formula` is for people."""
    if feature.kind != "calendar":
        column = repr(feature.source)
        formula = {
            "value": column,
            "sin": f"sin({column} in degrees)",
            "cos": f"cos({column} in degrees)",
            "level": f"1 if {column} is {feature.level!r}, else 0",
            "blank": f"1 if {column} is blank, else 0",
        }[feature.kind]
        level = {"level": feature.level} if feature.kind == "level" else {}
        return {"name": feature.name, "kind": feature.kind, "column": feature.source, **level, "formula": formula}
    if feature.name in WEEKEND:
        formula = f"1 on a {feature.name} in local time, else 0"
        return {"name": feature.name, "kind": "weekday", "weekday": WEEKEND[feature.name], "formula": formula}
    cycle, wave = feature.name.rsplit(" ", 1)
    period = CYCLES[cycle] // MICROSECONDS
    formula = f"{wave}(2 pi t / {period}), with t in seconds since 1970-01-01 00:00 on the local clock"
    return {"name": feature.name, "kind": f"time {wave}", "period": period, "formula": formula}
