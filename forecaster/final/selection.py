"""Which of the finalists' networks make up the ensemble, and how far each is believed."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecaster.data.arrays import following, thin
from forecaster.evaluation.confidence import confidence
from forecaster.evaluation.ensemble import Blend, choose_members
from forecaster.evaluation.intervals import horizons_spanned
from forecaster.evaluation.significance import periods_of
from forecaster.final.stage import Member, Stage, each_forecast
from forecaster.runs.tables import window_columns
from forecaster.settings import FinalOptions
from forecaster.training.pool import Pool

VALIDATION_WINDOWS, VALIDATION_VALUES = 16_384, 2**23


@dataclass(frozen=True)
class Selection:
    members: dict[int, Member]  # by their place among the entrants, the winner first
    score: float
    origins: np.ndarray  # the validation windows that decided
    blend: Blend  # for those windows, in scaled units


def select(entrants: list[Member], stage: Stage, pool: Pool, options: FinalOptions) -> Selection:
    """`entrants` come best first."""
    task = stage.task
    values = task.horizon * task.arrays.columns.targets
    at = thin(task.val, min(VALIDATION_WINDOWS, max(64, VALIDATION_VALUES // values)))
    forecasts = each_forecast(pool, task, entrants, at)
    actual = task.arrays.targets[following(at, task.horizon)]
    if options.shrink:
        entrants, forecasts = _shrunk(entrants, forecasts, actual, at, stage, pool)
    errors = [(forecast - actual) * task.units for forecast in forecasts]
    shares, score = choose_members(errors, options.ensemble, horizons_spanned(task.val, stage.window))
    members = {pick: replace(entrants[pick], share=share) for pick, share in shares.items()}
    return Selection(members, score, at, Blend.of([forecasts[pick] for pick in shares], list(shares.values())))


def _shrunk(
    entrants: list[Member], forecasts: list[np.ndarray], actual: np.ndarray, at: np.ndarray, stage: Stage, pool: Pool
) -> tuple[list[Member], list[np.ndarray]]:
    """Each entrant and its validation forecasts, moved back towards its starting point as far as the evidence asks."""
    task, periods = stage.task, periods_of(pd.DataFrame(window_columns(stage.timeline, at)))
    overlap = math.ceil(task.horizon * len(at) / (len(task.val) * stage.window.stride))
    starts = each_forecast(pool, task, [entrant.believing(0) for entrant in entrants], at)
    members, blended = [], []
    for entrant, start, forecast in zip(entrants, starts, forecasts, strict=True):
        kept = 1.0
        if entrant.design.starts_as_baseline:
            before, after = ((values - actual) * task.units for values in (start, forecast))
            kept = confidence(before, after, overlap, periods, horizons_spanned(task.val, stage.window))
        members.append(entrant.believing(kept))
        blended.append(start + kept * (forecast - start))
    return members, blended
