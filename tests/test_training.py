from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from synthetic import HORIZON, design, fit, same_weights, wave_task

from forecaster.kernels import mixed_precision
from forecaster.models.forecaster import Estimate, Forecaster
from forecaster.training.inference import forecasts, restore, score
from forecaster.training.jobs import Checks, Course, Train
from forecaster.training.learner import Learner
from forecaster.training.losses import LEAST_VARIANCE, penalties, penalty_weights
from forecaster.training.schedule import batches, learning_rates
from forecaster.training.windows import Windows

CPU = torch.device("cpu")


def test_windows_are_the_rows_around_their_origins():
    task = wave_task(2)
    windows, origins = Windows(task, CPU), torch.tensor([7, 100, 496])
    window, future = windows.gather(origins, 8)
    for index, origin in enumerate(origins):
        np.testing.assert_array_equal(window[index], task.arrays.inputs[origin - 7 : origin + 1])
        np.testing.assert_array_equal(future[index], task.arrays.inputs[origin + 1 : origin + 4, -2:])
        np.testing.assert_array_equal(windows.actual(origins)[index], task.arrays.targets[origin + 1 : origin + 4])


@pytest.mark.parametrize(("update", "stock"), [("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW)])
def test_the_step_equals_a_plain_loop(update, stock):
    task, course = wave_task(), Course(planned=5, steps=5)
    chosen = design(
        _target_="plugins.Smooth", update=update, weight_decay=0.1, clip=0.2, schedule="cosine", shuffle=False
    )
    chosen = chosen.model_copy(update={"core": {}})
    windows = Windows(task, CPU)
    learner, model = Learner(Train(chosen, 0, course), windows), Forecaster(chosen, task.arrays.columns, HORIZON)
    model.load_state_dict(learner.model.state_dict())
    optimizer = stock(model.parameters(), weight_decay=0.1)
    for step, rate in enumerate(learning_rates(chosen, course, np.arange(5))):
        learner.feed.serve(course, step)
        learner.step()
        origins = torch.from_numpy(task.train[16 * step : 16 * step + 16])
        optimizer.param_groups[0]["lr"] = float(rate)
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(*windows.gather(origins, 8)), windows.actual(origins)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.2)
        optimizer.step()
    torch.testing.assert_close(learner.model.state_dict(), model.state_dict(), atol=1e-5, rtol=1e-4)


def test_the_seed_alone_decides_the_weights():
    task, chosen = wave_task(2), design(dropout=0.3, input_dropout=0.2, recent=8, layers=2, sharing="each")
    first = fit(task, chosen, 10).weights
    torch.manual_seed(123), np.random.seed(123)
    fit(task, design(), 3)
    assert same_weights(first, fit(task, chosen, 10).weights)
    assert not same_weights(first, fit(task, chosen, 10, seed=1).weights)


@pytest.mark.parametrize("schedule", ["constant", "cosine", "plateau"])
def test_the_best_weights_are_restored_and_a_replay_arrives_at_them(schedule):
    task, chosen = wave_task(), design(schedule=schedule, lr=0.05, averaging=0.005)
    trained = fit(task, chosen, 600, Checks(every=3, windows=1000, patience=12))
    outcome = trained.outcome
    best_step, _, best = min(outcome.curve, key=lambda point: point[2])
    assert (outcome.score, outcome.course.steps, outcome.steps) == (best, best_step, best_step + 36)
    with mixed_precision(CPU):
        model = restore(chosen, trained.weights, task.arrays.columns, HORIZON)
        assert float(score(model, Windows(task, CPU), task.val, "mse")) == pytest.approx(best)
    assert bool(outcome.course.halvings) == (schedule == "plateau")
    assert same_weights(trained.weights, fit(replace(task, val=task.val[:0]), chosen, outcome.course).weights)


def test_a_training_stops_at_the_first_bar_that_it_has_not_reached():
    task, checks = wave_task(), Checks(every=5, windows=1000, untrained=True)
    whole = fit(task, design(), 30, checks).outcome
    reached = np.minimum.accumulate([score for _, _, score in whole.curve])
    assert fit(task, design(), 30, checks, bars=(0, *reached[1:4])).outcome == whole
    stopped = fit(task, design(), 30, checks, bars=(*reached[:3], 0.99 * reached[3])).outcome
    assert (stopped.steps, stopped.score) == (15, reached[3])


def test_a_stretched_course_keeps_its_curve():
    course, chosen = Course(planned=1000, steps=600, halvings=(200,)), design(schedule="cosine")
    longer = course.stretched(1.5)
    assert longer.steps == 900
    steps = np.array([100, 198, 200, 598])
    assert learning_rates(chosen, longer, steps * 3 // 2) == pytest.approx(learning_rates(chosen, course, steps))


def test_every_window_is_used_before_any_is_used_again():
    drawn = np.concatenate(list(islice(batches(np.arange(10), design(batch=4), np.random.default_rng(0)), 5)))
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert list(drawn[:10]) != list(drawn[10:])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"loss": "mse"}, (0.25 + 9 + 1) / 3),
        ({"loss": "mae"}, (0.5 + 3 + 1) / 3),
        ({"loss": "huber"}, (0.125 + 2.5 + 0.5) / 3),
        ({"loss": "blend"}, 0.7 * 10.25 / 3 + 0.3 * 4.5 / 3),
        ({"loss": "gaussian"}, (10.25 / 3 + LEAST_VARIANCE) / 4 + np.log(4)),
        ({"far_weight": 3.0}, (0.25 * 1 + 9 * 2 + 1 * 4) / 7),
        ({"difference_weight": 2.0}, 10.25 / 3 + 2 * 2.5**2),
    ],
)
def test_losses_leave_out_what_was_not_observed(values, expected):
    forecast = torch.tensor([0.5, 3.0, 100.0, -1.0]).view(1, 4, 1).requires_grad_()
    chosen, actual = design(**values), torch.tensor([0, 0, np.nan, 0]).view(1, 4, 1)
    estimate = Estimate(forecast, torch.full_like(actual, 4).log() if chosen.loss == "gaussian" else None)
    loss = (penalties(chosen, estimate, actual.nan_to_num()) * penalty_weights(chosen, actual)).sum()
    assert loss.item() == pytest.approx(expected)
    assert torch.autograd.grad(loss, forecast)[0][0, 2, 0] == 0


def test_an_outlying_variance_does_not_overflow_the_gaussian_loss():
    ones = torch.ones(2, 1, 1)
    estimate = Estimate(ones, torch.tensor([-1e4, 1e4]).view(2, 1, 1))
    assert penalties(design(loss="gaussian"), estimate, -ones).isfinite().all()


def test_divergence_is_an_outcome():
    outcome = fit(wave_task(), design(lr=1e30, clip=None), 20, Checks(every=5, windows=100, untrained=True)).outcome
    assert (outcome.status, outcome.score) == ("diverged", None)


def test_a_forecast_does_not_depend_on_how_many_others_are_made():
    task, chosen = wave_task(2), design(sharing="each", recent=8)
    model, windows = restore(chosen, fit(task, chosen, 3).weights, task.arrays.columns, HORIZON), Windows(task, CPU)
    many, few = (torch.cat([part for _, part in forecasts(model, windows, task.train[:n])]) for n in (300, 131))
    assert (len(many), len(few)) == (300, 131)
    assert torch.equal(many[:131], few)
