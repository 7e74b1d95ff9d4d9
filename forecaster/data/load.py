"""From a file or a DataFrame to a timeline."""

from pathlib import Path

import numpy as np
import pandas as pd

from forecaster.data import demo
from forecaster.data.layout import Layout, Roles
from forecaster.data.names import resolve
from forecaster.data.options import DatasetOptions
from forecaster.data.sources import checksum, locate
from forecaster.data.step import Step
from forecaster.data.timeline import Ahead, Timeline


def load(options: DatasetOptions, frame: pd.DataFrame | None = None) -> Timeline:
    """Reads plain single-series CSV files."""
    synthetic = frame is None and options.synthetic
    if frame is None:
        frame = (
            demo.wind_farm()
            if synthetic
            else pd.read_csv(locate(options), sep=None, engine="python", encoding="utf-8-sig")
        )
    frame = frame.drop(columns=["Date"], errors="ignore")
    time = ["year", "month", "day", "hour"] if "year" in frame else [frame.columns[0]]
    if len(time) > 1:
        times = pd.to_datetime(frame[time])
    else:
        times = pd.to_datetime(frame[time[0]], format="%d %m %Y %H:%M" if str(frame.iloc[0, 0])[2] == " " else None)
    zone = (options.timezone or "UTC") if times.dt.tz else None
    stamps = times.dt.tz_localize(None).to_numpy().astype("M8[us]").view(np.int64)
    size = int(np.median(np.diff(stamps)))
    step = Step(unit="time", size=size, phase=int(stamps[0] % size))
    others = [name for name in frame if name not in time]
    targets = others if options.target == "all" else resolve(options.target or demo.TARGET, others, "dataset.target")
    known = resolve(options.future, others, "dataset.future")
    past = [name for name in others if name not in targets + known]
    labels = {}
    for name in frame[others].select_dtypes(exclude=["number", "bool"]):
        frame[name], found = pd.factorize(frame[name])
        labels[name] = list(found)
    given = step.ticks(stamps)
    ticks = np.arange(given[0], given[-1] + 1)
    grid = frame[others].astype(float).set_axis(given).reindex(ticks)
    roles = Roles(time=time, targets=targets, past=past, known=known, categories=list(labels))
    series = np.zeros(len(ticks), np.int32)
    return Timeline(
        Layout(options=options, roles=roles, step=step, zone=zone),
        series,
        None,
        ticks,
        step.stamps(ticks),
        None,
        np.isin(ticks, given),
        grid[targets].to_numpy(),
        {name: grid[name].to_numpy() for name in past + known},
        labels,
        Ahead(series[:0], ticks[:0], {}),
        [],
        options.path or options.name,
        checksum(frame),
        synthetic,
    )


def load_like(layout: Layout, source: Path | pd.DataFrame, future: Path | pd.DataFrame | None = None) -> Timeline:
    if isinstance(source, Path):
        return load(layout.options.model_copy(update={"path": str(source)}))
    return load(layout.options, source)
