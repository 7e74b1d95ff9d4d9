import shlex

from forecaster.data.options import DatasetOptions, SplitOptions, WindowOptions
from forecaster.report.inspection import show_inspection


def test_inspection_shows_the_reading_and_a_command(farm, tmp_path, capsys):
    path = tmp_path / "my farm.csv"
    farm.drop(index=[7, 8]).rename(columns={"temp": "[bold]T $(x) :sun:"}).to_csv(path, index=False)
    show_inspection(DatasetOptions(path=str(path)), WindowOptions(horizon=6), SplitOptions(), ["window.horizon=6"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {
        "Step 1 hour",
        "Gaps 1, of 2 steps in all; the longest has 2",
        "[bold]T $(x) :sun: target or input",
        "test 2024-02-11 00:00:00 2024-02-13 23:00:00 72 67",
    } <= set(lines)
    arguments = [f"dataset.path={path}", "window.horizon=6", "dataset.target=[bold]T $(x) :sun:"]
    assert shlex.split(lines[-1]) == ["forecast", "run", *arguments]
