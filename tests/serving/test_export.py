import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import yaml
from harness import load_table
from untrained import HORIZON, Untrained

from forecaster import ForecastError
from forecaster.runs.model import StoredModel
from forecaster.runs.request import CONF
from forecaster.serving.export import export
from forecaster.serving.predictor import Predictor

MODELS = [
    *(f"model={path.stem}" for path in sorted((CONF / "model").glob("[!_]*.yaml"))),
    *(f"experiment={path.stem}" for path in sorted((CONF / "experiment").glob("*.yaml"))),
]


def feature(definition, table):
    """By the file's own description, with none of our code."""
    kind = definition["kind"]
    if kind == "weekday":
        return table.index.day_of_week == definition["weekday"]
    if kind in ("time sin", "time cos"):
        seconds = (table.index - pd.Timestamp("1970-01-01")).total_seconds()
        return getattr(np, kind[5:])(2 * np.pi * seconds / definition["period"])
    column = table[definition["column"]]
    if kind in ("sin", "cos"):
        return getattr(np, kind)(np.radians(column.ffill()))
    if kind == "level":
        return column.ffill() == definition["level"]
    return column.isna() if kind == "blank" else column.ffill()


def onnx_forecast(path, table, times, series=None):
    session = onnxruntime.InferenceSession(path)
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    table = table.set_index("time").asfreq("h")
    features = pd.DataFrame({one["name"]: feature(one, table) for one in about["definitions"]}, dtype=float)
    ends = table.index.get_indexer(times) + 1
    inputs = {"window": np.stack([features[about["features"]][end - about["lookback"] : end] for end in ends])}
    if about["future_features"]:
        inputs["future"] = np.stack([features[about["future_features"]][end : end + about["horizon"]] for end in ends])
    if about["series"]:
        inputs["series"] = np.full(len(ends), about["series"].index(series))
    return session.run(["forecast"], inputs)[0]


def check_round_trip(made, table):
    predictor, at = Predictor(StoredModel(made.folder, trust=False)), made.origins[[0, 5, 9]]
    expected = made.forecast(at)
    predicted, _ = predictor.predict(table[: at[0] + 1], None)
    np.testing.assert_allclose(predicted["forecast"], expected[0].ravel(), rtol=0, atol=1e-3)
    path = export(predictor, None, int8=False).path
    np.testing.assert_allclose(onnx_forecast(path, table, table["time"][at]), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("model", MODELS)
def test_every_model_saves_loads_predicts_and_exports(model, tmp_path):
    table = load_table(200)
    check_round_trip(Untrained(tmp_path, table, model), table)


@pytest.mark.parametrize("bare", [False, True], ids=["with inputs", "targets alone"])
def test_unlike_members_of_several_targets_export_under_a_huge_offset(bare, tmp_path):
    table = load_table(200).eval("load = load + 1e10").assign(direction=np.arange(200) * 47 % 360)
    members = [
        {"lookback": 12, "sharing": "each", "rescale": True, "level": "mean", "patch": 5, "decoder": 8, "echo": 3},
        {"lookback": 12, "covariates": "changes"},
        {"lookback": 24, "sharing": "joint", "covariates": False, "variable_attention": True, "conv": "multiscale"},
    ]
    table = table[["time", "load", "temperature"]] if bare else table
    overrides = ["dataset.target=[load,temperature]", f"dataset.calendar={not bare}"]
    check_round_trip(Untrained(tmp_path, table, *overrides, members=members), table)


def test_every_structure_that_the_search_may_choose_exports(tmp_path):
    table, space = load_table(200), yaml.safe_load((CONF / "model/_wrapped.yaml").read_text(encoding="utf-8"))
    choices = {key: entry["values"] for key, entry in space.items() if isinstance(entry, dict) and "values" in entry}
    members = [{key: values[n % len(values)] for key, values in choices.items()} for n in range(6)]
    assert all(len(values) <= len(members) for values in choices.values())
    check_round_trip(Untrained(tmp_path, table, "dataset.target=[load,temperature]", members=members), table)


def test_the_file_alone_repeats_a_runs_test_forecasts(trained, table, tmp_path):
    path, tested = trained.export(tmp_path / "model.onnx"), trained.predictions()
    assert list(tmp_path.iterdir()) == [path]
    assert [opset.domain for opset in onnx.load(path).opset_import] == [""]
    result = onnx_forecast(path, table, tested["origin"].unique())
    np.testing.assert_allclose(result.ravel(), tested["forecast"], rtol=1e-5)


def test_each_series_keeps_its_own_units(backtest, panel, tmp_path):
    path = backtest.export(tmp_path / "model.onnx")
    for name, tolerance in [("north", 1e-3), ("south", 1)]:
        tested = backtest.predictions().query("fold == 2 and series == @name")
        result = onnx_forecast(path, panel.query("site == @name"), tested["origin"].unique(), name)
        np.testing.assert_allclose(result.ravel(), tested["forecast"], rtol=0, atol=tolerance)


def test_int8_reports_its_true_size_and_error(tmp_path):
    table = load_table(400)
    made = Untrained(tmp_path, table)
    predictor = Predictor(StoredModel(tmp_path, trust=False))
    full, small = export(predictor, None, int8=False), export(predictor, None, int8=True)
    assert small.path.stat().st_size < 0.45 * full.path.stat().st_size
    assert f"int8 takes {small.path.stat().st_size / 1000:,.0f} kB" in small.summary
    load = table["load"].to_numpy()
    actual = load[made.origins[:, None] + np.arange(1, HORIZON + 1), None]
    after, before = (
        np.mean((onnx_forecast(one.path, table, table["time"][made.origins]) - actual) ** 2) / load[:280].var()
        for one in (small, full)
    )
    assert after != before and after == pytest.approx(before, rel=0.02)
    stated = small.summary.rpartition("windows is ")[2].split()
    assert (float(stated[0]), float(stated[2])) == pytest.approx((after, before), rel=1e-4)


def test_a_graph_that_disagrees_with_torch_is_not_written(tmp_path):
    Untrained(tmp_path, load_table(200))
    predictor = Predictor(StoredModel(tmp_path, trust=False))
    predictor.models[0].register_forward_hook(lambda _, __, result: result + len(result))  # fixed by the trace
    with pytest.raises(ForecastError, match="differ from torch's"):
        export(predictor, None, int8=False)
    assert not list(tmp_path.glob("*onnx"))
