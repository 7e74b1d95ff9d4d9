"""The command line: what it refuses, and that awkward names and files arrive as they were typed."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import SMALL, forecast, load_table, predictions, save

from forecaster.compare import command as comparing
from forecaster.config import compose
from forecaster.errors import ForecastError, InputError
from forecaster.launch import launch
from forecaster.runs import execution
from forecaster.settings import Settings
from forecaster.usage import run_usage

NAMES = ["功率", "Power (kW, net)", "°C", "2020", "a=b", "o'clock", "a\\b", "${x}", "true", "[kW] power"]


@pytest.fixture
def launched(tmp_path, monkeypatch):
    """Runs the command up to the training, and returns each new run's config and run.json."""
    runs = []

    def pretend(store, settings, share):
        store.update(status="finished")
        runs.append((settings.plain(), store.info))

    def run(*words):
        runs.clear()
        launch([str(word) for word in words])
        return list(runs)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["forecast"])
    monkeypatch.setattr(execution, "_execute", pretend)
    monkeypatch.setattr(comparing, "summarise_sweep", lambda *_: None)
    return run


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sed=1", "sed is not a setting; did you mean seed?"),
        ("horizon=3", "did you mean window.horizon?"),
        ("model=bilstm model.hiden=3", "did you mean model.hidden?"),
        ("model.heads.high=8", "model.heads is fixed"),
        ("+search.colour=red", "search.colour is not a setting"),
        ("model=lstn", "model=lstn does not exist; choose from bigru, "),
        ("window=48", "window=48 does not exist"),
        ("split=50_50", "split=50_50 does not exist"),
        ("split.test=0.9", "split.test=0.9"),
        ("window.horizon=0", "window.horizon=0"),
        ("dataset.scaler=robust", "dataset.scaler='robust'"),
        ("model.lr=-1", "model.lr=-1"),
        ("model.covariates=change", "model.covariates='change'"),
        ("model.hidden.low=1000", "model.hidden"),
        ("search.epochs=[3,1]", "search.epochs"),
        ("final.refit=maybe", "final.refit='maybe'"),
        ("device=gpu", "device: 'gpu'"),
        ("workers=0", "workers=0"),
        ("seed=0,1", "add -m"),
        ("--seed 3", "--seed is not a flag"),
        ("data.csv", "KEY=VALUE"),
        ("absent.yaml", "absent.yaml does not exist"),
        ("-m model=gru,lstn", "model=lstn does not exist"),
        ("-m seed=0,1 window.horizon=0", "window.horizon=0"),
        ("-m seed=0,1 hydra.sweep.subdir=same", "hydra.sweep.subdir"),
    ],
)
def test_a_mistake_is_named_in_one_line_and_leaves_nothing(launched, tmp_path, capsys, words, message):
    with pytest.raises(InputError) as refusal:
        launched(*words.split())
    assert message in str(refusal.value) and "\n" not in str(refusal.value)
    assert capsys.readouterr() == ("", "") and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("override", "message"),
    [("model.hidden=-3", "model.hidden"), ("dataset.target=laod", "'load'"), ("+optimizer.wings=2", "optimizer.wings")],
)
def test_a_mistake_that_shows_only_later_is_refused_alike(tmp_path, override, message):
    data = save(load_table(), tmp_path / "load.csv")
    done = forecast("run", "dataset.path=load.csv", "dataset.target=load", *SMALL, override, cwd=tmp_path, code=2)
    assert message in done.stderr and done.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == [data]


def test_any_name_works_unquoted_in_a_list_and_in_a_sweep_and_the_stored_command_repeats_it(launched):
    ((config, info),) = launched(f"dataset.features=[{','.join(NAMES)}]", "dataset.path=数据/a=b, c.csv")
    assert config["dataset"]["features"] == NAMES
    assert config["dataset"]["path"] == str(Path("数据/a=b, c.csv").absolute())
    assert launched(*shlex.split(info["command"])[2:])[0][0] == config

    jobs = launched("-m", f"dataset.target={','.join(NAMES)},[a b,°C]")
    assert [config["dataset"]["target"] for config, _ in jobs] == [*NAMES, ["a b", "°C"]]
    for name, (config, info) in zip(NAMES, jobs, strict=False):
        words = shlex.split(info["command"])[2:]
        assert words == [f"dataset.target={name}"]
        assert Settings.of(compose(words).values).plain() == config


def test_flags_may_stand_anywhere_and_each_job_gets_its_own_settings(launched, capsys):
    jobs = launched("seed=0,1", "-m", "split=60_20_20,80/10/10", "-q", "experiment=none", "hydra.sweep.dir=扫描 1")
    assert [(config["seed"], config["split"]["train"]) for config, _ in jobs] == [
        (0, 0.6),
        (0, 0.8),
        (1, 0.6),
        (1, 0.8),
    ]
    assert capsys.readouterr().out == f"{Path('扫描 1').absolute()}\n"


def test_an_impossible_job_is_reported_at_once_and_the_others_run(launched, capsys):
    with pytest.raises(ForecastError, match="1 of 2 jobs did not finish: 1"):
        launched("-m", "window.horizon=4,0", "hydra.sweep.dir=sweep")
    assert [json.loads(Path(f"sweep/{job}/run.json").read_bytes())["status"] for job in "01"] == ["finished", "failed"]
    assert capsys.readouterr().err.startswith("forecast: job 1 failed: window.horizon=0")


def test_a_home_folder_is_expanded(launched, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    ((config, _),) = launched("dataset.path=~/a.csv", "hydra.run.dir=~/run")
    assert config["dataset"]["path"] == str(tmp_path / "home/a.csv") and (tmp_path / "home/run/run.json").exists()


def test_a_folder_with_other_files_in_the_way_is_left_alone(launched):
    Path("mine").mkdir()
    Path("mine/metrics.json").write_text("mine")
    with pytest.raises(InputError, match=r"metrics\.json would be overwritten"):
        launched("hydra.run.dir=mine")
    assert [(file.name, file.read_text()) for file in Path("mine").iterdir()] == [("metrics.json", "mine")]


def test_a_users_group_is_used_unless_a_built_in_one_would_hide_it(launched):
    Path("conf/search").mkdir(parents=True)
    Path("conf/search/mine.yaml").write_text("defaults: [standard, _self_]\ntrials: 77\n")
    ((config, info),) = launched("search=mine", "--config-dir", "conf", "seed=3")
    assert (config["search"]["trials"], config["seed"]) == (77, 3)
    assert launched(*shlex.split(info["command"])[2:])[0][0] == config

    Path("conf/search/mine.yaml").rename("conf/search/quick.yaml")
    with pytest.raises(InputError, match=r"quick\.yaml would be ignored"):
        launched("search=quick", "--config-dir", "conf")


def test_a_config_file_changes_the_defaults_or_stands_alone(launched):
    Path("config.yaml").write_text("seed: 3\nwindow: {horizon: 7}\n")
    ((config, _),) = launched("config.yaml", "seed=4", "model=bilstm", "dataset.target=${x}", "hydra.run.dir=run")
    assert (config["seed"], config["window"]["horizon"], config["model"]["cell"]) == (4, 7, "lstm")
    assert yaml.safe_load(Path("run/config.yaml").read_bytes()) == config
    assert json.dumps(launched("run/config.yaml")[0][0]) == json.dumps(config)  # the order of the keys matters too


def test_best_yaml_trains_the_winner_again(tmp_path):
    save(load_table().rename(columns={"load": "功率 (kW)"}), tmp_path / "风 电.csv")
    words = [
        "dataset.path=风 电.csv",
        "dataset.target=功率 (kW)",
        *SMALL,
        "window.lookback=[12,24]",
        "final.ensemble=1",
    ]
    first = Path(forecast("run", *words, "-q", cwd=tmp_path).stdout.strip())
    assert first.parent == tmp_path / "outputs"
    again = Path(forecast("run", "best.yaml", "-q", cwd=first).stdout.strip())
    assert len((again / "trials.csv").read_text(encoding="utf-8").splitlines()) == 2
    assert predictions(again).equals(predictions(first))


def test_help_loads_nothing_heavy_and_lists_only_real_settings():
    for words in (["--help"], ["run", "seed=1", "--help"]):
        command = [sys.executable, "-X", "importtime", "-m", "forecaster", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert done.stdout.startswith("usage: forecast")
        assert not {"hydra", "numpy", "pydantic"} & set(done.stderr.split())
    rows = run_usage().partition("with their defaults:")[2].splitlines()
    listed = [row.split()[0] for row in rows if row[2:3].strip() and "=" in row.split()[0]]
    assert {"window.horizon=24", "final.refit=true", "seed=0"} <= set(listed)
    assert compose(listed).values == compose([]).values
