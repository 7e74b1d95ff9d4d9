import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from fabricated import fabricate

from forecaster.errors import InputError
from forecaster.evaluation.significance import Verdict
from forecaster.report import excerpt, wording
from forecaster.report.error_figures import STRETCH, ErrorFigures
from forecaster.report.gallery import Gallery
from forecaster.report.page import headline, write_report
from forecaster.report.tensorboard import write_tensorboard
from forecaster.report.trials import importance, progress
from forecaster.runs.folder import RunFolder

FIGURES = {"forecast", "peaks", "error_histogram", "residuals", "loss_curves", "inputs"}
FIGURES_OF_A_SEARCH = {"error_by_step", "attention", "convergence", "hyperparameters"}


def figures(run, suffix):
    return {path.stem for path in (run.path / "figures").glob(f"*.{suffix}")}


def test_a_report_has_every_figure_and_needs_no_slow_library_or_network(tmp_path):
    run = fabricate(tmp_path / "run", synthetic=True)
    script = (
        "import sys; from forecaster.report.page import RunFolder, write_report; write_report(RunFolder(sys.argv[1]));"
        "print({'torch', 'scipy.stats', 'matplotlib.pyplot'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, run.path], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert figures(run, "png") == figures(run, "pdf") == FIGURES | FIGURES_OF_A_SEARCH
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert page.index("Synthetic data") < page.index("The model beats every baseline") < page.index("<h2>")
    assert "1 candidate: &lt;b&gt;out of memory" in page and "power: 3 blanks filled" in page
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert "://" not in page


@pytest.mark.filterwarnings("error")
def test_the_barest_run(tmp_path):
    run = fabricate(tmp_path / "run", horizon=1, windows=1, start=100, trials=1, attention=False)
    run.metrics["test"] |= {"mape": None, "peak_mae": None}
    write_report(run)
    assert figures(run, "png") == FIGURES - {"peaks"}
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert "without a search" in page and "Too few test windows" in page and "Synthetic" not in page


@pytest.mark.parametrize(
    ("ridge", "expected"),
    [
        ((0.1, 0.01, True), "The model beats every baseline, by more than chance."),
        ((0.1, 0.3, False), "The model has the lowest error, but its lead over ridge could be chance."),
        ((-0.1, 0.01, True), "Ridge beats the model."),
        ((-0.1, 0.3, False), "Ridge beats the model, though the difference could be chance."),
        ((0.0, 1.0, False), "The model is no better than ridge."),
    ],
)
def test_the_headline_is_about_the_strongest_baseline(ridge, expected):
    assert headline([Verdict("persistence", 0.5, 0.001, True), Verdict("ridge", *ridge)]) == expected


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    options = {"targets": ("a", "b", "c"), "series": ("x", "y"), "windows": 100, "horizon": 9}
    return fabricate(tmp_path_factory.mktemp("panel") / "run", **options)


@pytest.mark.parametrize(
    ("points", "shape", "note"),
    [
        (5400, (3, 9, 200), ""),
        (3000, (3, 5, 200), "5 of the 9 steps."),
        (1200, (2, 3, 200), "and the first 2 of 3 targets."),
        (400, (1, 3, 100), "and the first 1 of 2 series."),
        (90, (1, 3, 30), "and the last 30 windows."),
    ],
)
def test_an_excerpt_holds_the_right_rows_and_says_what_it_left_out(panel, points, shape, note):
    part = excerpt.read_excerpt(panel, points)
    assert part.forecast.shape == shape and part.note.endswith(note) and bool(note) == bool(part.note)
    rows = panel.predictions().query("series == @part.series[-1] and target == @part.targets[-1] and step == 5")
    rows, step, last = rows.tail(np.diff(part.borders)[-1]), part.steps.index(5), slice(part.borders[-2], None)
    assert np.array_equal(part.times[step, last], rows["time"])
    for name in ("actual", "forecast", "lower", "upper"):
        assert np.array_equal(getattr(part, name)[-1, step, last], rows[name], equal_nan=True)


def test_fifty_thousand_windows_fit_in_ten_megabytes(tmp_path):
    run = fabricate(tmp_path / "run", windows=50_000, horizon=24)
    write_report(run)
    assert (run.path / "report.html").stat().st_size < 10e6


def test_an_excerpt_shrinks_until_it_fits(panel, monkeypatch):
    monkeypatch.setattr(excerpt, "PACKED_BYTES", 8000)
    part, packed = excerpt.fit_to_page(panel)
    assert len(packed["bytes"]) <= 8000 and part.cuts


def test_the_printed_forecast_is_the_stretch_with_the_median_error(tmp_path):
    run = fabricate(tmp_path / "run", windows=3 * STRETCH + 3, start=0)
    drawing = ErrorFigures(Gallery(tmp_path), run, excerpt.read_excerpt(run, 10**6))
    drawing.errors[:, :STRETCH] *= 9
    drawing.errors[:, STRETCH : 2 * STRETCH] /= 9
    assert drawing.typical_stretch() == (2 * STRETCH + 4, 3 * STRETCH + 3)


def test_truncated_predictions_are_reported_as_damage(tmp_path):
    run = fabricate(tmp_path / "run")
    run.predictions().head(100).to_parquet(run.path / "predictions.parquet")
    with pytest.raises(InputError, match=r"damaged: predictions\.parquet"):
        write_report(run)


def test_progress_uses_the_coarse_round_alone():
    trials = pd.DataFrame({"round": [0, 0, 0, 0, 1], "windows": [5, 10, 0, 10, 99], "score": [None, 3, 3, 4, 1]})
    assert progress(trials)["cost"].tolist() == [5, 15, 15, 25]
    assert progress(trials)["best"].tolist()[1:] == [3, 3, 3]


def test_importance_finds_the_hyperparameter_that_matters(panel):
    from scipy.stats import kruskal

    trials = panel.trials()
    shares = importance(trials)
    assert shares.index[0] == "lr" and shares["share"].iloc[0] > 0.8 > 0.3 > shares["share"].iloc[1]
    groups = trials.query("round == 0 and status == 'ok'").groupby("level")["score"]
    assert shares.loc["level", "p_value"] == pytest.approx(kruskal(*(scores for _, scores in groups)).pvalue)
    assert importance(trials.head(5)).empty


def test_figures_mark_synthetic_data_and_ignore_the_users_matplotlib_settings(tmp_path):
    import matplotlib

    with matplotlib.rc_context({"text.usetex": True}), Gallery(tmp_path).figure("a", 2, 1, synthetic=True) as figure:
        label = figure.text(0, 0, "$x^$")
    assert not label.get_usetex() and not label.get_parse_math()
    assert figure.get_supxlabel() == "Synthetic data"


def test_chinese_is_drawn_where_a_font_exists(tmp_path, caplog):
    from matplotlib.font_manager import fontManager

    from forecaster.report.gallery import CHINESE_FONTS

    if not {font.name for font in fontManager.ttflist} & set(CHINESE_FONTS):
        pytest.skip("no Chinese font is installed")
    gallery = Gallery(tmp_path)
    for name in ("功率", "风速"):
        with gallery.figure(name, 1, 1, synthetic=False) as figure:
            figure.text(0.2, 0.5, name)
    assert gallery.images["功率"] != gallery.images["风速"]  # missing characters would be the same boxes
    assert not caplog.records


def test_tensorboard_logs(panel):
    from tensorboardX.proto.event_pb2 import Event

    write_tensorboard(panel)
    write_tensorboard(RunFolder(panel.path))
    (log,) = (panel.path / "tensorboard/trial_23").iterdir()
    content, points = log.read_bytes(), []
    while content:  # records: an 8-byte length, a checksum, the event, a checksum
        end = 12 + int.from_bytes(content[:8], "little")
        event, content = Event.FromString(content[12:end]), content[end + 4 :]
        points += [(event.step, round(v.simple_value, 6)) for v in event.summary.value if v.tag == "training/val"]
    assert points == [(10, 0.7), (30, 0.5)]


def test_wording():
    values = [0.012345, 12.3, 999.96, 1234567.8, 3e-7, None]
    assert [wording.number(value) for value in values] == ["0.01235", "12.30", "1,000", "1,234,568", "3.000e-07", "–"]
    assert [wording.spread(12.345, 0.1), wording.spread(2, float("nan"))] == ["12.35 ± 0.10", "2.000"]
    assert [wording.brief(count) for count in (640, 999_999, 1_250_000)] == ["640", "1M", "1.25M"]
    assert [wording.change(gain) for gain in (0.25, -0.031, -19)] == ["25.0% lower", "3.1% higher", "20× as high"]
    assert [wording.shorten(name, 8) for name in ("turbine", "turbine_012", "一号机组功率")] == [
        "turbine",
        "turb…012",
        "一号…率",
    ]
