"""Opening folders that are damaged, newer, or name someone else's code."""

import json
import shutil
import sys

import pytest
import yaml
from harness import forecast, load_table

import forecaster
from forecaster import InputError, commands

VERBS = {
    "predict": lambda run, trust=False: commands.predict(run, None, None, run.parent / "out.csv", trust),
    "export": lambda run, trust=False: commands.export(run, None, False, trust),
    "refit": lambda run, trust=False: commands.refit(run, run.parent / "new.csv", [], run.parent / "new", trust, True),
    "resume": lambda run, trust=False: commands.resume(run, trust, True, None),
    "compare": lambda run, trust=False: commands.compare([run], run.parent / "compared", True),
}
USES_MODEL = ["predict", "export", "refit"]
PLUGIN = """
from pathlib import Path
from torch import nn

Path(__file__).with_name("imported").touch()


class Core(nn.Module):
    def __init__(self, inputs, **_):
        super().__init__()
        self.width, self.layer = 4, nn.Linear(inputs, 4)

    def forward(self, x):
        return self.layer(x).tanh().mean(1)
"""


def edit(path, change):
    content = yaml.safe_load(path.read_bytes()) if path.suffix == ".yaml" else json.loads(path.read_bytes())
    change(content)
    path.write_text(yaml.safe_dump(content) if path.suffix == ".yaml" else json.dumps(content))


def readers(name):
    return USES_MODEL if name.startswith("model/") else list(VERBS)


@pytest.mark.parametrize("name", ["run.json", "metrics.json", "model/model.json"])
def test_a_newer_format_is_refused_whatever_else_it_holds(copy, name):
    (copy / name).write_text('{"format": 99}')
    for verb in readers(name):
        with pytest.raises(InputError, match="format 99, newer than"):
            VERBS[verb](copy)


@pytest.mark.parametrize("name", ["run.json", "metrics.json", "model/model.json", "model/member_0.safetensors"])
@pytest.mark.parametrize("damage", [lambda old: old[: len(old) // 2], lambda _: b"", lambda _: b"[1]", lambda _: b"{}"])
def test_a_damaged_file_is_named(copy, name, damage):
    (copy / name).write_bytes(damage((copy / name).read_bytes()))
    for verb in readers(name):
        with pytest.raises(InputError, match=f"damaged: {name}"):
            VERBS[verb](copy)


@pytest.mark.parametrize(("name", "verb"), [("member_0", "predict"), ("latest", "predict"), ("sample", "export")])
def test_one_changed_bit_or_a_lost_file_is_noticed(copy, name, verb):
    path = copy / f"model/{name}.safetensors"
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*checksum"):
        VERBS[verb](copy)
    path.unlink()
    with pytest.raises(InputError, match=f"{name}.* is missing"):
        VERBS[verb](copy)


@pytest.mark.parametrize(
    "change",
    [
        lambda card: card["designs"][0]["core"].update(hidden=9),
        lambda card: card["designs"].clear(),
        lambda card: card["window"].update(horizon=5),
        lambda card: card["encoder"]["scales"][""].pop("load"),
        lambda card: card.pop("layout"),
    ],
)
def test_a_model_that_contradicts_itself_is_refused(copy, change):
    edit(copy / "model/model.json", change)
    with pytest.raises(InputError, match=r"damaged.*model\.json"):
        VERBS["predict"](copy)


def test_an_unfinished_run_points_to_resume(copy):
    edit(copy / "run.json", lambda info: info.update(status="running"))
    shutil.rmtree(copy / "model")
    for verb in USES_MODEL:
        with pytest.raises(InputError, match="forecast resume"):
            VERBS[verb](copy)


def test_a_config_is_data_and_never_code(copy, tmp_path):
    (copy / "config.yaml").write_text(f"dataset: !!python/object/apply:os.mkdir [{tmp_path / 'made'}]")
    edit(copy / "run.json", lambda info: info.update(status="running"))
    for verb in ("refit", "resume", "compare"):
        with pytest.raises(InputError, match=r"damaged: config\.yaml"):
            VERBS[verb](copy)
    assert not (tmp_path / "made").exists()


def test_the_command_refuses_in_one_line(tmp_path):
    assert (
        forecast("export", tmp_path, code=2).stderr == f"forecast: {tmp_path} is not a run folder: it has no run.json\n"
    )


@pytest.fixture
def marker(tmp_path, monkeypatch):
    """The file that the plug-in `outsider` leaves when it is imported, by this process or by a worker."""
    (tmp_path / "outsider.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "imported"
    sys.modules.pop("outsider", None)


def test_a_plug_in_is_imported_only_with_trust(marker, tiny, tmp_path):
    run = forecaster.run(load_table(300), "load", tiny | {"model._target_": "outsider.Core"}, tmp_path / "run").path
    marker.unlink()
    for verb in USES_MODEL:
        with pytest.raises(InputError, match=r"outsider\.Core.*--trust"):
            VERBS[verb](run)
    with pytest.raises(InputError, match="trust"):
        forecaster.load(run).predict()
    VERBS["compare"](run)
    edit(run / "run.json", lambda info: info.update(status="running"))
    with pytest.raises(InputError, match="--trust"):
        VERBS["resume"](run)
    assert not marker.exists()

    moved = shutil.move(run, tmp_path / "moved")  # a run from a DataFrame carries its data
    VERBS["resume"](moved, trust=True)
    assert marker.exists() and forecaster.load(moved).finished
    VERBS["export"](moved, trust=True)
    assert len(forecaster.load(moved, trust=True).predict()) == 4


@pytest.mark.parametrize("name", ["outsider.Core", "forecaster.cli.sys.exit"])
@pytest.mark.parametrize(
    ("verb", "file", "place"),
    [
        ("resume", "config.yaml", lambda config: config["optimizer"]),
        ("resume", "config.yaml", lambda config: config["search"]["designs"][0]),
        ("refit", "model/model.json", lambda card: card["hyperparameters"][-1]),
    ],
)
def test_every_place_that_names_a_class_needs_trust(copy, marker, name, verb, file, place):
    edit(copy / "run.json", lambda info: info.update(status="running"))
    edit(copy / file, lambda content: place(content).update(_target_=name))
    with pytest.raises(InputError, match="--trust"):
        VERBS[verb](copy)
    assert not marker.exists()
