import json
import shutil

import numpy as np
import pandas as pd
import pytest
from fabricated import AWKWARD, fabricate, fabricate_sweep
from scipy import stats

from forecaster.compare.command import compare, summarise_sweep
from forecaster.compare.convergence import races
from forecaster.compare.jobs import find_jobs
from forecaster.compare.ranking import rank, rank_across
from forecaster.compare.study import Study
from forecaster.compare.tables import finding
from forecaster.errors import InputError
from forecaster.evaluation.significance import diebold_mariano, holm
from forecaster.report.tables import Table


def study_of(folder, *jobs):
    fabricate_sweep(folder, jobs)
    return Study(find_jobs([folder]))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_means_spreads_and_tests_over_seeds(tmp_path, capsys):
    noises = {"ooa": 1.0, "gwo": 1.02, "random": 1.2}
    jobs = [{"optimizer": name, "noise": noise, "seed": seed} for name, noise in noises.items() for seed in range(6)]
    runs = fabricate_sweep(tmp_path, jobs)
    summarise_sweep(tmp_path)
    errors = np.reshape([run.metrics["test"]["mse_scaled"] for run in runs], (3, 6))
    assert pd.read_csv(tmp_path / "summary.csv")["mse_scaled"].tolist() == pytest.approx(errors.ravel())

    table = pd.read_csv(tmp_path / "comparison.csv", index_col="method")
    assert table.index[2:].tolist() == ["random", "Ridge", "Seasonal naive", "Persistence"]
    expected = [6, errors[2].mean(), errors[2].std(ddof=1), 20_000, 12.5]
    columns = ["seeds", "mse_scaled", "mse_scaled_sd", "cost_search", "seconds"]
    assert table.loc["random", columns].tolist() == pytest.approx(expected)

    pairs = pd.read_csv(tmp_path / "pairs.csv", index_col=["better", "worse"])
    losses = np.reshape([run.comparison()["model"] for run in runs], (3, 6, -1)).mean(axis=1)
    pair = pairs.loc["ooa", "random"]
    assert len(pairs) == 3 + 3 * 3
    assert pair["wilcoxon_p"] == stats.wilcoxon(errors[0], errors[2]).pvalue
    assert pair["dm_statistic"] == pytest.approx(diebold_mariano(losses[2] - losses[0], 4).statistic)
    assert pairs["dm_p_holm"].tolist() == pytest.approx(holm(pairs["dm_p"]))

    printed = capsys.readouterr().out
    assert f"χ² = {stats.friedmanchisquare(*errors).statistic:#.4g}" in printed
    assert "With 6 seeds Wilcoxon cannot reach 5% here; that takes 9." in printed
    assert {path.name for path in (tmp_path / "figures").glob("*.pdf")} == {"errors_1.pdf", "convergence_1_1.pdf"}


def test_a_winning_baseline_is_named(tmp_path):
    assert finding(rank(study_of(tmp_path, {"noise": 1.9}).tasks[0])).startswith("No method beats the baseline Ridge.")


@pytest.mark.parametrize(
    ("jobs", "names"),
    [
        ([{"seed": 0}, {"seed": 1}], ["tcn_bigru_attn"]),
        ([{"model": "a"}, {"model": "b", "optimizer": "gwo"}], ["a, ooa", "b, gwo"]),
        ([{}, {"changes": {"model.hidden": 8}}], ["tcn_bigru_attn", "model.hidden=8"]),
        (
            [{}, {"changes": {"model.hidden": {"type": "int", "low": 8, "high": 32}}}],
            ["model.hidden=(high 64)", "model.hidden=(high 32)"],
        ),
        ([{}, {"changes": {"model.lr": {"type": "log"}}}], ["tcn_bigru_attn", "model.lr=(searched)"]),
        ([{}, {"changes": {"window.lookback": 24}}], ["window.lookback=48", "window.lookback=24"]),
        ([{}, {"seed": 1, "changes": {"dataset.path": "copy.csv"}}], ["tcn_bigru_attn"]),
    ],
)
def test_methods_are_named_by_what_differs(tmp_path, jobs, names):
    (task,) = study_of(tmp_path, *jobs).tasks
    assert list(task.methods) == names


def test_a_repeated_run_is_not_more_evidence(tmp_path):
    run = fabricate(tmp_path / "a")
    study = Study(find_jobs([run.path, run.path, shutil.copytree(run.path, tmp_path / "b")]))
    assert len(study.jobs) == 2 and len(study.tasks[0].results) == 1 and study.repeats == study.jobs[1:]


@pytest.mark.parametrize("model", ["tcn_bigru_attn", "bilstm"])
@pytest.mark.parametrize("other", [{"source": "other.csv"}, {"horizon": 2}, {"windows": 150}])
def test_runs_scored_differently_are_not_ranked(tmp_path, other, model):
    runs = [fabricate(tmp_path / "a").path, fabricate(tmp_path / "b", model=model, **other).path]
    with pytest.raises(InputError, match="different data or windows"):
        compare(runs, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_runs_scaled_by_other_training_rows_are_not_ranked(tmp_path):
    first, second = fabricate(tmp_path / "a"), fabricate(tmp_path / "b", model="bilstm")
    edit_json(second.path / "data.json", splits={"train": {"start": "2024-01-01", "end": "2024-01-20"}})
    with pytest.raises(InputError, match="different data or windows"):
        compare([first.path, second.path], tmp_path / "out")


def test_a_sweep_over_horizons_is_summarised_task_by_task(tmp_path, capsys):
    fabricate_sweep(tmp_path / "sweep", [{"horizon": 2, "synthetic": True}, {"horizon": 4, "synthetic": True}])
    compare([tmp_path / "sweep"], tmp_path / "out")
    tasks = pd.read_csv(tmp_path / "out/comparison.csv")["task"].unique().tolist()
    assert tasks == [f"power in plant.csv (synthetic), horizon {horizon}" for horizon in (2, 4)]
    printed = capsys.readouterr().out
    assert "nothing is ranked across them" in printed and "Mean rank" not in printed


def test_ranks_are_pooled_only_when_every_method_ran_on_every_task(tmp_path):
    noises = {"a.csv": (0.5, 1.0, 1.2), "b.csv": (0.5, 1.2, 1.0), "c.csv": (1.0, 0.5, 1.2)}
    jobs = [
        {"source": source, "model": model, "noise": noise}
        for source, row in noises.items()
        for model, noise in zip("xyz", row, strict=True)
    ]
    study = study_of(tmp_path / "sweep", *jobs)
    rankings = [rank(task) for task in study.tasks]
    overall = rank_across(rankings)
    assert overall.entries["rank"].head(4).to_dict() == pytest.approx({"x": 4 / 3, "y": 2, "z": 8 / 3, "Ridge": 4})
    ratios = [ranking.errors["x"][0] / ranking.errors["Ridge"][0] for ranking in rankings]
    assert overall.entries["relative"]["x"] == pytest.approx(stats.gmean(ratios))
    assert overall.by_task.p_value == pytest.approx(stats.friedmanchisquare(*np.transpose([*noises.values()])).pvalue)

    folders = [job.path for job in study.jobs]
    compare(folders, tmp_path / "out", quiet=True)
    assert "## Across 3 tasks" in (tmp_path / "out/comparison.md").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="different data or windows"):
        compare(folders[:-1], tmp_path / "out")


def test_optimizers_meet_at_equal_cost_and_only_on_equal_terms(tmp_path):
    runs = fabricate_sweep(tmp_path, [{}, {"optimizer": "random"}, {"model": "bilstm"}])
    for run, windows, scores in ((runs[0], 100, [5, 4, 3, 1]), (runs[1], 50, [6, 7, 6, 3.5, 9])):
        pd.DataFrame({"round": 0, "windows": windows, "score": scores}).to_csv(run.path / "trials.csv", index=False)
    (race,) = races(Study(find_jobs([tmp_path])).tasks[0])
    assert (race.name, race.yardstick, race.costs[0], race.costs[-1]) == ("tcn_bigru_attn", "random", 100, 250)
    assert race.finals.loc[0].to_dict() == {"ooa": 4, "random": 3.5}


def test_failed_unfinished_and_damaged_jobs_are_named(tmp_path, capsys):
    runs = fabricate_sweep(tmp_path, [{"seed": seed} for seed in range(5)])
    edit_json(runs[1].path / "run.json", status="failed", error="=all candidates diverged")
    edit_json(runs[2].path / "run.json", status="pending")
    edit_json(runs[3].path / "metrics.json", test={})
    shutil.rmtree(runs[4].path)
    summarise_sweep(tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["status"].tolist() == ["finished", "failed", "unfinished", "damaged", "damaged"]
    assert summary["error"][1] == "'=all candidates diverged" and summary["mse_scaled"].count() == 1
    printed = capsys.readouterr().out
    assert "job 1 failed: =all candidates diverged" in printed and "job 2 is unfinished" in printed


def test_a_sweep_in_which_nothing_finished(tmp_path, capsys):
    (run,) = fabricate_sweep(tmp_path, [{}])
    edit_json(run.path / "run.json", status="failed", error="no memory")
    summarise_sweep(tmp_path, quiet=True)
    assert pd.read_csv(tmp_path / "summary.csv")["error"].tolist() == ["no memory"] and not capsys.readouterr().out
    with pytest.raises(InputError, match="no finished run to compare; job 0 failed: no memory"):
        compare([tmp_path], None)


def test_paths(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run = fabricate(tmp_path / "outputs/a")
    compare([run.path], None, quiet=True)
    assert (tmp_path / capsys.readouterr().out.strip() / "comparison.html").is_file()
    assert [job.path for job in find_jobs((tmp_path / "outputs").iterdir())] == [run.path]
    for paths, output, message in [
        ([tmp_path / "absent"], None, "no such folder"),
        ([tmp_path / "outputs"], None, r"give .*outputs.\*"),
        ([run.path], run.path, "choose a new folder"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(paths, output)


def test_names_stay_text(tmp_path, capsys):
    fabricate_sweep(tmp_path, [{"model": name, "targets": ["<b>"]} for name in [*AWKWARD, "\x1b[2Jclear"]])
    summarise_sweep(tmp_path)
    printed = capsys.readouterr().out
    assert all(name in printed for name in AWKWARD) and "\x1b" not in printed
    for name in ("summary.csv", "comparison.csv", "pairs.csv"):
        cells = set(pd.read_csv(tmp_path / name).to_numpy().ravel())
        assert "'=1+1" in cells and "=1+1" not in cells and "功率" in cells
    for name in ("comparison.html", "comparison.md", "comparison.tex"):
        text = (tmp_path / name).read_text(encoding="utf-8")
        assert "<b>" not in text and "</script>" not in text and "功率" in text


def test_markdown_and_latex_escapes():
    table = Table("a_b%", ["x", "y"], [["[<b>]|$x^$", "1 ± 2"], ["\\~&#{*}\n", "功率"]], best=1)
    assert table.markdown().splitlines()[4:] == [
        r"| \[&lt;b&gt;\]\|\$x^\$ | 1 ± 2 |",
        r"| **\\\~&amp;\#{\*}** | **功率** |",
    ]
    assert r"\caption{a\_b\%.}" in table.latex()
    assert r"{[}\textless{}b\textgreater{}{]}\textbar{}\$x\textasciicircum{}\$ & 1 $\pm$ 2 \\" in table.latex()
    assert r"\textbf{\textbackslash{}\textasciitilde{}\&\#\{{*}\} } & \textbf{功率} \\" in table.latex()
