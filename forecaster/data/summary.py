"""How the data was understood: stored with every run, and shown by `forecast inspect`."""

from typing import Any

import numpy as np

from forecaster.data.arrays import varies
from forecaster.data.features import choose_features
from forecaster.data.names import listed
from forecaster.data.options import DatasetOptions
from forecaster.data.split import TEST, TRAIN, VAL, Plan, learning_origins, origins
from forecaster.data.timeline import Timeline


def summarise(timeline: Timeline, plan: Plan, options: DatasetOptions) -> dict[str, Any]:
    window = plan.window
    splits = {}
    for name, part in {"train": TRAIN, "val": VAL, "test": TEST}.items():
        rows = plan.part == part
        found = (origins if part == TEST else learning_origins)(timeline, rows, window)
        splits[name] = _extent(timeline, rows) | {"windows": len(found)}
    jumps = np.diff(timeline.ticks[timeline.present])[np.diff(timeline.series[timeline.present]) == 0]
    gaps = jumps[jumps > 1] - 1
    return {
        "source": timeline.source,
        "synthetic": timeline.synthetic,
        "checksum": timeline.checksum,
        **_extent(timeline, timeline.present),
        "step": str(timeline.layout.step),
        "series": timeline.series_count,
        "columns": _columns(timeline, plan, options),
        "gaps": {"count": len(gaps), "steps": int(gaps.sum()), "longest": int(gaps.max(initial=0))},
        "repairs": timeline.repairs + _left_out(timeline, plan),
        "seasons": list(window.seasons),
        "season": window.season,
        "lookback": [window.shortest, window.longest],
        "horizon": window.horizon,
        "splits": splits,
    }


def _extent(timeline: Timeline, rows: np.ndarray) -> dict[str, Any]:
    stamps = timeline.stamps[rows]
    start, end = timeline.layout.times(np.array([stamps.min(), stamps.max()]))
    return {"start": str(start), "end": str(end), "rows": int((rows & timeline.present).sum())}


def _columns(timeline: Timeline, plan: Plan, options: DatasetOptions) -> list[dict[str, Any]]:
    roles = timeline.layout.roles
    features, unused = choose_features(timeline, plan.part == TRAIN, options)
    angles = {feature.source for feature in features if feature.kind == "sin"}
    described = dict.fromkeys(roles.time, "time") | dict.fromkeys(roles.series, "series")
    described |= dict.fromkeys(roles.targets, "target")
    for name in roles.inputs:
        kind = " (category)" if name in roles.categories else " (angle)" if name in angles else ""
        described[name] = ("known ahead" if name in roles.known else "input") + kind
    described |= {name: f"ignored ({reason})" for name, reason in (roles.ignored | unused).items()}
    blanks = {
        name: int((np.isnan(timeline.column(name)) & timeline.present).sum()) for name in roles.targets + roles.inputs
    }
    return [{"name": name, "role": role, "blanks": blanks.get(name, 0)} for name, role in described.items()]


def _left_out(timeline: Timeline, plan: Plan) -> list[str]:
    trained = set(np.unique(timeline.series[plan.part == TRAIN]).tolist())
    late = [repr(name) for series, name in enumerate(timeline.series_names or []) if series not in trained]
    moving = varies(timeline.targets[plan.part == TRAIN])
    flat = [repr(name) for name, moves in zip(timeline.target_names, moving, strict=True) if not moves]
    lines = [f"Series {listed(late)}: too few rows or flat in the training period, so not trained on or scored."]
    lines = lines if late else []
    return lines + (
        [f"Target {listed(flat)}: flat in the training period, so its errors have no scale."] if flat else []
    )
