import functools
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import yaml

from forecaster.data.load import load
from forecaster.data.options import DatasetOptions, SplitOptions, WindowOptions
from forecaster.data.split import plan
from forecaster.data.summary import summarise
from forecaster.errors import InputError

CONF = Path(__file__).parents[2] / "conf"


@pytest.fixture
def served(farm, tmp_path, monkeypatch):
    """The options of a dataset on a loopback server."""
    (tmp_path / "site").mkdir()
    farm.to_csv(tmp_path / "site/farm.csv", index=False)
    monkeypatch.setenv("FORECAST_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    digest = hashlib.sha256((tmp_path / "site/farm.csv").read_bytes()).hexdigest()
    yield DatasetOptions(
        name="farm", url=f"http://127.0.0.1:{server.server_port}/farm.csv", sha256=digest, target="power"
    )
    server.shutdown()
    server.server_close()


def test_a_dataset_is_fetched_once(served, tmp_path):
    assert load(served).checksum == served.sha256
    (tmp_path / "site/farm.csv").unlink()
    assert len(load(served)) == 480
    (tmp_path / "cache/farm.csv").unlink()
    with pytest.raises(InputError, match="FORECAST_DATA_DIR"):
        load(served)


def test_a_wrong_checksum_is_refused_and_nothing_kept(served, tmp_path):
    with pytest.raises(InputError, match="checksum"):
        load(served.model_copy(update={"sha256": "0" * 64}))
    assert not list((tmp_path / "cache").iterdir())


def test_the_demo_is_seeded_and_called_synthetic(farm):
    options = DatasetOptions()
    timeline = load(options)
    summary = summarise(timeline, plan(timeline, WindowOptions(), SplitOptions()), options)
    assert summary["synthetic"]
    assert "synthetic" in summary["source"]
    assert summary["checksum"] == load(options).checksum
    assert (summary["rows"], summary["step"], summary["season"]) == (8710, "1 hour", 24)
    assert summary["gaps"] == {"count": 5, "steps": 50, "longest": 30}
    assert not load(DatasetOptions(target="power"), farm).synthetic


@pytest.mark.parametrize(
    ("file", "defaults"),
    [
        ("dataset/_base", DatasetOptions(name="file")),
        ("window/default", WindowOptions()),
        ("split/70_15_15", SplitOptions()),
    ],
)
def test_the_yaml_lists_every_option_with_its_default(file, defaults):
    assert yaml.safe_load((CONF / f"{file}.yaml").read_text()) == defaults.model_dump()
