"""The coarse-to-fine loop over real configs. Scores come from a formula, and arrive in a random order."""

import random
import threading
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from harness import forecast, load_table, run, save
from synthetic import wave_task

from forecaster.config import compose
from forecaster.data.arrays import Columns
from forecaster.errors import ForecastError
from forecaster.runs.journal import Journal
from forecaster.search.candidates import Candidates
from forecaster.search.loop import Search, build_optimizer
from forecaster.search.options import SearchOptions
from forecaster.settings import Settings
from forecaster.training.jobs import Outcome, Trained
from forecaster.training.schedule import learning_rates

BUDGET = ["search.trials=24", "search.population=6", "search.epochs=[1,2,4]", "search.finalists=3", "search.byes=0"]


def search(folder, *overrides, formula=lambda job: job.design.lr, order=0):
    settings, jobs, delays = Settings.of(compose([*BUDGET, *overrides]).values), [], random.Random(order)

    def submit(task, job, priority):
        jobs.append(job)
        future, score = Future(), formula(job)
        curve = ((job.course.steps, None, score or 0),)
        outcome = Outcome(status="ok", score=score, steps=job.course.steps, course=job.course, curve=curve)
        failure = Trained(Outcome(status="diverged", error="the loss is no longer finite"))
        result = Trained(outcome, {"w": np.zeros(1)}) if score is not None else failure
        threading.Timer(delays.random() / 50, future.set_result, [result]).start()
        return future

    candidates = Candidates(settings.model, 8, 24, Columns(1, 1, 1, 1))
    journal = Journal(folder, SimpleNamespace(submit=submit, waited=0))
    loop = Search(wave_task(), settings.search, settings.seed, journal, lambda trial: None)
    finalists = loop.run(candidates, build_optimizer(settings.optimizer, candidates, settings.search, settings.seed))
    rows = pd.DataFrame([trial.row for trial in loop.finished]).sort_values(["round", "trial"], ignore_index=True)
    return SimpleNamespace(finalists=finalists, rows=rows, jobs=jobs)


@pytest.mark.parametrize("optimizer", ["ooa", "gjo", "gwo", "cpo", "pso", "random", "tpe"])
def test_the_order_of_arrival_changes_nothing(tmp_path, optimizer):
    first, second = (search(tmp_path / str(order), f"optimizer={optimizer}", order=order) for order in (0, 1))
    pd.testing.assert_frame_equal(first.rows, second.rows)
    assert first.rows.groupby("round").size().tolist() == [24, 8, 3]
    assert first.finalists[0].score == first.rows.lr.min()


@pytest.mark.parametrize("limit", ["null", "60"])
def test_starting_designs_with_a_bye_reach_the_last_round_however_they_score(tmp_path, limit):
    def formula(job):
        return job.design.lr + (job.design.lr in (4e-3, 5e-3))  # the starting designs' rates

    words = "search.byes=2", f"search.minutes={limit}"
    first, second = (search(tmp_path / str(order), *words, formula=formula, order=order) for order in (0, 1))
    pd.testing.assert_frame_equal(first.rows, second.rows)
    assert first.rows.groupby("round").size().tolist() == [24, 8, 5]
    assert first.rows.query("trial < 2")["round"].tolist() == [0, 0, 2, 2]
    assert [trial.number for trial in first.finalists[3:]] == [0, 1]


def bowl(job):
    """Short trainings show the right structure, but favour the highest rate."""
    design, best_rate = job.design, 2e-3 if job.checks.untrained else 1.2e-2
    wrong = (design.level != "mean") + (design.loss != "blend") + (design.focus != 1) + design.rescale
    return 1 + 0.02 * wrong + 0.02 * np.log(design.lr / best_rate) ** 2 + job.seed % 100 / 1e5


def test_refinement_finds_what_short_rounds_cannot_whatever_the_order_of_arrival(tmp_path):
    words = "search.byes=2", "search.refine=40"
    first, second = (search(tmp_path / str(order), *words, formula=bowl, order=order) for order in (0, 1))
    pd.testing.assert_frame_equal(first.rows, second.rows)
    assert first.rows.groupby("round").size().tolist() == [24, 8, 45]
    assert 1 < first.finalists[0].score < first.jobs[-1].bars[0] < first.jobs[-30].bars[0]
    unrefined = search(tmp_path / "unrefined", "search.byes=2", formula=bowl).finalists
    assert first.finalists[0].score < 1.003 < 1.02 < unrefined[0].score
    # Its best join the other finalists, and displace none.
    assert [trial.candidate for trial in first.finalists[3:]] == [trial.candidate for trial in unrefined]
    assert len(list((tmp_path / "0").glob("*.safetensors"))) == 5 + 5 + 8


@pytest.mark.parametrize(
    "words",
    [
        ["search.epochs=[1]"],
        ["search.population=1"],
        ["search.trials=1", "search.byes=1"],
        ["search.trials=0", "search.designs=[{hidden:7}]"],
        ["search.minutes=60", "search.byes=2"],
    ],
)
def test_any_search_can_be_refined_even_if_candidates_fail(tmp_path, words):
    def formula(job):
        return None if job.design.level == "none" else 0.0 if job.design.rescale else job.design.lr

    plain, refined = (search(tmp_path / n, *words, f"search.refine={n}", formula=formula).rows for n in "07")
    assert len(refined) == len(plain) + 7


def test_nothing_is_refined_without_a_success_or_a_choice(tmp_path):
    with pytest.raises(ForecastError, match="all 24 candidates failed"):
        search(tmp_path / "failed", "search.refine=5", formula=lambda job: None)
    settings = Settings.of(compose(["search.refine=5"]).values)
    assert settings.fixed_at([{"lookback": 8}], 8, 8)["search"]["refine"] == 0


@pytest.mark.parametrize(("starts", "byes"), [("[]", 1), ("[{level:none}]", 2)])
def test_the_plan_counts_only_the_byes_that_the_model_has(tmp_path, starts, byes):
    words = "search.byes=3", f"model.starts={starts}"
    options = Settings.of(compose([*BUDGET, *words]).values).search
    assert len(search(tmp_path, *words).rows) == sum(options.sizes) + options.unpromoted == 24 + 8 + 3 + byes


def test_scores_of_different_budgets_are_never_ranked_together(tmp_path):
    """Every longer training scores worse than every short one here, and still the winner is one of them."""
    found = search(tmp_path, formula=lambda job: job.course.steps - job.design.lr)
    assert [trial.round for trial in found.finalists] == [2, 2, 2]
    assert found.finalists[0].score == found.rows.query("round == 2").score.min()


def test_identical_candidates_are_trained_once(tmp_path):
    found = search(tmp_path, "model=_plain", "window.lookback=8", "model.hidden={type:choice,values:[8,16]}")
    coarse = found.rows.query("round == 0")
    assert len(found.jobs) == len({(job.design.model_dump_json(), job.course.steps) for job in found.jobs})
    assert (coarse.status == "ok").sum() == len(coarse[["hidden", "lookback"]].drop_duplicates()) < len(coarse)
    assert (coarse.query("status == 'duplicate'").windows == 0).all()


def test_failures_rank_last_and_only_a_total_failure_ends_the_search(tmp_path):
    found = search(tmp_path / "some", formula=lambda job: None if job.design.level == "last" else job.design.lr)
    assert set(found.rows.query("level == 'last'").status) == {"diverged"}
    assert all(trial.candidate.design.level != "last" for trial in found.finalists)
    with pytest.raises(ForecastError, match=r"all 24 candidates failed.*no longer finite"):
        search(tmp_path / "all", formula=lambda job: None)


def test_repeats_are_averaged(tmp_path):
    found = search(tmp_path, "search.repeats=3", formula=lambda job: job.seed % 1000)
    seeds = [training.seed for training in found.finalists[0].trainings]
    assert len(set(seeds)) == 3
    assert found.finalists[0].score == pytest.approx(np.mean([seed % 1000 for seed in seeds]))


def test_only_the_finalists_weights_are_kept(tmp_path):
    search(tmp_path)
    assert len(list(tmp_path.glob("*.safetensors"))) == 3 * 3


def test_epochs_are_fractional_and_capped():
    options = Settings.of(
        compose(["search.epochs=[0.5,2]", "search.epoch_steps=100", "search.min_epoch_steps=10"]).values
    ).search
    steps = [options.budget(round_, windows, 64)[0].steps for windows in (64, 64 * 40, 10**7) for round_ in (0, 1)]
    assert steps == [5, 20, 20, 80, 50, 200]


def test_shorter_rounds_train_at_a_higher_rate_that_best_yaml_repeats(tmp_path):
    words = ["search.epochs=[0.1,1,8]"]
    jobs = {job.course.steps: job for job in search(tmp_path, *words).jobs}
    peaks = [
        learning_rates(job.design, job.course, np.arange(n)).max() / job.design.lr for n, job in sorted(jobs.items())
    ]
    assert peaks == pytest.approx([3, 2, 1], rel=0.01)
    settings = Settings.of(compose(words).values)
    for round_, epochs in enumerate(settings.search.epochs):
        again = SearchOptions(**settings.fixed_at([{"lookback": 8}], epochs, 8)["search"])
        assert again.budget(0, 5000, 64)[0] == settings.search.budget(round_, 5000, 64)[0]


def test_patches_divide_the_steps_in_focus():
    candidates = Candidates(Settings.of(compose([]).values).model, 96, 96)
    designs = [candidates.fixed({"focus": focus, "patches": 6}).design for focus in (0.25, 1.0)]
    assert [(design.patch_length, design.patch_count) for design in designs] == [(4, 6), (16, 6)]


@pytest.mark.parametrize(("season", "steps"), [(1, 0), (24, 24), (168, 0)])
def test_the_echo_is_searched_only_where_the_window_holds_a_season(season, steps):
    candidates = Candidates(Settings.of(compose([]).values).model, 96, 96, season=season)
    assert ("echo" in candidates.space.dimensions) == bool(steps)
    assert candidates.fixed({}).values["echo"] == candidates.fixed({}).design.echo == steps


def test_a_plug_in_network_that_crashes_or_diverges_is_recorded(tmp_path):
    (tmp_path / "conf/model").mkdir(parents=True)
    (tmp_path / "conf/model/fragile.yaml").write_text(
        "defaults: [_wrapped, _self_]\n_target_: plugins.Fragile\nbreaks: [2]\npoisoned: [3]\n"
        "width: {type: int, low: 2, high: 4}\n"
    )
    data, words = save(load_table(), tmp_path / "data.csv"), ["--config-dir", tmp_path / "conf", "model=fragile"]
    run(data, tmp_path / "some", *words, "search.trials=16", "optimizer=random")
    trials = pd.read_csv(tmp_path / "some/trials.csv")
    assert trials.groupby("width").status.agg(set).to_dict() == {2: {"failed"}, 3: {"diverged"}, 4: {"ok"}}
    assert "cursed" in run(data, tmp_path / "all", *words, "model.width=2", code=1).stderr
    assert "--trust" in forecast("predict", tmp_path / "some", code=2).stderr


def test_candidates_see_as_many_windows_whatever_their_batch_size():
    options = Settings.of(compose([]).values).search
    for windows in (100, 12_800, 10**6):
        assert len({options.budget(2, windows, batch)[0].steps * batch for batch in (16, 32, 64, 128)}) == 1


def test_finalists_differ_in_structure_however_the_optimizer_converges(tmp_path):
    found = search(tmp_path, "search.trials=60", formula=lambda job: (job.design.level != "mean") + job.design.lr)
    assert len({trial.candidate.structure for trial in found.finalists}) == 3
    assert found.finalists[0].score == found.rows.score.min()
