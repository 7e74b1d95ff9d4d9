import subprocess
import sys

import pandas as pd
from harness import ENVIRONMENT, load_table, predictions, run, save

SCRIPT = """
import sys
import pandas as pd
import forecaster

table = pd.read_csv("data.csv", index_col="time", parse_dates=True)
settings = {"search": "smoke", "search.trials": 2, "window.lookback": 24, "window.horizon": 4, "workers": 1}
result = forecaster.run(table, "load", settings | {"report.enabled": False, "device": "cpu", "quiet": True}, "api")
assert "torch" not in sys.modules
print("windows", result.metrics["test"]["windows"])
"""


def test_an_unguarded_script_with_a_dataframe_gives_the_commands_result(tmp_path):
    data = save(load_table(300), tmp_path / "data.csv")
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("windows 42") == 1
    run(data, tmp_path / "command", "search.trials=2")
    pd.testing.assert_frame_equal(predictions(tmp_path / "api"), predictions(tmp_path / "command"), check_exact=True)
