"""Run folders made without training, so that the tests of reports and comparisons stay quick."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import yaml

from forecaster.evaluation.metrics import Truth
from forecaster.files import write_json
from forecaster.runs.folder import RunFolder

AWKWARD = ["<b>", "=1+1", "a_b%", "$x^$", "</script>", "功率", "[red]a|b"]
BASELINES = {"persistence": 3.0, "seasonal_naive": 2.0, "ridge": 1.5}  # standard deviations of their errors


@dataclass
class Recipe:
    noise: float = 1.0  # the standard deviation of the model's errors
    seed: int = 0
    model: str = "tcn_bigru_attn"
    optimizer: str = "ooa"
    changes: dict | None = None  # such as {"model.hidden": 8}
    source: str = "plant.csv"
    synthetic: bool = False
    targets: tuple = ("power",)
    series: tuple = ()
    windows: int = 200  # of each series
    horizon: int = 4
    start: object = pd.Timestamp("2024-03-01")  # or an integer
    trials: int = 24
    attention: bool = True


def fabricate(path, **options):
    recipe = Recipe(**options)
    path.mkdir(parents=True)
    rng = np.random.default_rng([recipe.seed, *(recipe.model + recipe.optimizer).encode()])
    _write_description(path, recipe)
    _write_search(path, recipe, rng)
    _write_test(path, recipe, rng)
    return RunFolder(path)


def fabricate_sweep(path, jobs):
    runs = [fabricate(path / str(number), **options) for number, options in enumerate(jobs)]
    write_json(path / "sweep.json", {"jobs": [run.path.name for run in runs]})
    return runs


def _write_description(path, recipe):
    config = {
        "dataset": {"path": recipe.source, "target": list(recipe.targets)},
        "window": {"lookback": 48, "horizon": recipe.horizon, "stride": 1},
        "model": {"_target_": f"absent.{recipe.model}", "hidden": {"type": "int", "low": 8, "high": 64}},
        "optimizer": {"_target_": f"absent.{recipe.optimizer}"},
        "search": {"trials": recipe.trials if recipe.trials > 1 else 0},
        "seed": recipe.seed,
    }
    changes = recipe.changes or {}
    for key, value in changes.items():
        config[key.split(".")[0]][key.split(".")[1]] = value
    (path / "config.yaml").write_text(yaml.safe_dump(config))
    search = "quick" if recipe.trials > 1 else "none"
    info = {
        "format": 1,
        "status": "finished",
        "error": None,
        "command": f"forecast run 'dataset.target={recipe.targets[0]}'",
        "choices": {"model": recipe.model, "optimizer": recipe.optimizer, "search": search, "experiment": None},
        "overrides": [f"{key}={value}" for key, value in {"seed": recipe.seed, **changes}.items()],
        "versions": {"forecaster": "0.1.0"},
        "device": "cpu",
        "checksum": recipe.source,
    }
    write_json(path / "run.json", info)
    part = {"start": "2024-01-01", "end": "2024-02-01", "rows": 700, "windows": 650}
    data = {
        **{"source": recipe.source, "synthetic": recipe.synthetic, "checksum": recipe.source, "rows": 2100},
        **{"step": "1 hour", "series": len(recipe.series) or 1, "lookback": [48, 48], "horizon": recipe.horizon},
        "columns": [{"name": name, "role": "target"} for name in recipe.targets],
        "gaps": {"count": 1, "steps": 3, "longest": 3},
        "repairs": [f"{recipe.targets[0]}: 3 blanks filled"],
        "splits": dict.fromkeys(["train", "val", "test"], part),
    }
    write_json(path / "data.json", data)


def _write_search(path, recipe, rng):
    """Only lr affects the score. In a search the first candidate fails, and the last is trained again."""
    count, lr = recipe.trials, rng.uniform(1e-4, 1e-2, recipe.trials).round(5)
    trials = pd.DataFrame({"trial": range(count), "round": 0, "status": "ok", "epochs": 0.5, "steps": 10})
    trials = trials.assign(windows=640, score=0.2 + 20 * lr, error=None, lr=lr, hidden=rng.integers(8, 64, count))
    trials["level"] = rng.choice(["none", "last"], count)
    if count > 1:
        trials.loc[0, ["status", "score", "error"]] = ["failed", np.nan, "<b>out of memory"]
        trials = pd.concat([trials, trials.tail(1).assign(round=1, epochs=5, windows=6400, score=0.01)])
    trials.to_csv(path / "trials.csv", index=False)
    attention = {
        "origins": [f"2024-03-{day + 1:02} 00:00:00" for day in range(20)],
        "lags": list(range(44, -1, -4)),
        "weights": rng.dirichlet(np.arange(1, 13), 20),
    }
    diagnostics = {
        "curves": [{"trial": count - 1, "steps": [10, 20, 30], "train": [0.9, 0.5, 0.4], "val": [0.7, None, 0.5]}],
        "attention": attention if recipe.attention else None,
        "inputs": dict(zip(recipe.targets, rng.uniform(-0.01, 0.5, len(recipe.targets)), strict=True)),
    }
    write_json(path / "diagnostics.json", diagnostics)


def _write_test(path, recipe, rng):
    groups, targets, horizon = len(recipe.series) or 1, len(recipe.targets), recipe.horizon
    series, origin = np.divmod(np.arange(groups * recipe.windows), recipe.windows)
    hours = origin[:, None] + np.arange(1, horizon + 1)  # [windows, horizon]
    signal = (10 * np.sin(hours / 4) + 100 * series[:, None])[..., None] + 1000 * np.arange(targets)
    actual = np.where(hours[..., None] == 50, np.nan, signal)
    shared = np.random.default_rng(list(recipe.source.encode()))
    forecasts = {name: actual + shared.normal(0, noise, actual.shape) for name, noise in BASELINES.items()}
    forecasts["model"] = forecast = signal + rng.normal(0, recipe.noise, actual.shape)
    forecasts["single"] = forecast + 0.1
    peak = 8 + 100 * np.arange(groups)[:, None] + 1000 * np.arange(targets)
    truth = Truth(actual, series, np.full(peak.shape, 7.0), peak, list(recipe.targets), list(recipe.series) or None)
    with np.errstate(invalid="ignore"):  # a window with nothing observed
        scores = {name: truth.score(values) for name, values in forecasts.items()}

    def stamps(offsets):
        return recipe.start + (offsets if isinstance(recipe.start, int) else pd.to_timedelta(offsets, unit="h"))

    windows = pd.DataFrame({"series": pd.Categorical.from_codes(series, recipe.series)} if recipe.series else {})
    windows["origin"] = stamps(origin)
    windows.assign(**{name: losses for name, (_, losses) in scores.items()}).to_parquet(path / "comparison.parquet")
    margins = rng.uniform(1, 2, (2, forecast.size))
    predictions = windows.loc[windows.index.repeat(horizon * targets)].assign(
        time=stamps(hours.ravel().repeat(targets)),
        step=np.tile(np.arange(1, horizon + 1).repeat(targets), len(windows)),
        target=pd.Categorical.from_codes(np.tile(np.arange(targets), hours.size), recipe.targets),
        **{"actual": actual.ravel(), "forecast": forecast.ravel()},
        **{"lower": forecast.ravel() - margins[0], "upper": forecast.ravel() + margins[1]},
    )
    predictions.to_parquet(path / "predictions.parquet", index=False)
    metrics = {
        **{"format": 1, "test": scores["model"][0], "single": scores["single"][0]},
        "baselines": {name: scores[name][0] for name in BASELINES},
        "validation": {"score": 0.01, "ensemble_score": 0.01},
        "intervals": {"level": 0.9, "coverage": 0.91, "per_step": [0.91] * horizon},
        "ensemble": [{"trial": recipe.trials - 1, "weight": 1.0}],
        "cost": {"search": 20_000, "final": 5_000},
        "scored_on": hashlib.sha256(recipe.source.encode() + actual.tobytes()).hexdigest(),
        "seconds": {"search": 8.0, "final": 2.0, "total": 10.0 + recipe.seed},
        "notes": [],
    }
    write_json(path / "metrics.json", metrics)
