"""Tune, test and use neural time-series forecasters."""

from typing import TYPE_CHECKING, Any

from forecaster.errors import ForecastError, InputError

if TYPE_CHECKING:
    from forecaster.api import Run, load, run

__all__ = ["ForecastError", "InputError", "Run", "load", "run"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'forecaster' has no attribute {name!r}")
    from forecaster import api  # on first use: the command and the workers start without pandas

    return getattr(api, name)
