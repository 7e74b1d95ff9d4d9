"""The structure around the core network."""

import numpy as np
import pytest
import torch
from synthetic import HORIZON, design, fit, wave_task

from forecaster.data.arrays import Arrays, Columns
from forecaster.models.forecaster import Forecaster
from forecaster.ridge import Ridge
from forecaster.training.inference import restore
from forecaster.training.jobs import Course, Task
from forecaster.training.losses import LEAST_VARIANCE
from forecaster.training.windows import Windows

COLUMNS = Columns(targets=2, past=2, known=1, calendar=2)
WRAPPED = {"linear": "zero", "recent": 8, "decoder": 8, "patch": 3}


def scrambled(columns=COLUMNS, **values):
    torch.manual_seed(0)
    model = Forecaster(design(**values), columns, HORIZON).eval().requires_grad_(False)
    for parameter in model.parameters():
        parameter.normal_(0, 0.3)
    return model, torch.randn(5, model.design.lookback, columns.total), torch.randn(5, HORIZON, columns.ahead)


@pytest.mark.parametrize("seed", range(25))
def test_any_structure_trains_and_forecasts(seed):
    def pick(*options):
        return options[rng.integers(len(options))]

    rng = np.random.default_rng(seed)
    columns = Columns(pick(1, 3), pick(0, 2), pick(0, 1), pick(0, 2))
    switches = {name: pick(False, True) for name in ("rescale", "absolute", "linear")}
    switches["covariates"] = pick(False, "changes", True)
    sizes = {"lookback": pick(1, 2, 7, 30), "patch": pick(1, 4, 50), "recent": pick(0, 4), "decoder": pick(0, 4)}
    sizes |= {"focus": pick(0.01, 0.3, 1), "echo": pick(0, 2, 7)}
    values = {"level": pick("none", "last", "mean"), "sharing": pick("joint", "each"), "input_dropout": pick(0, 0.3)}
    model, window, future = scrambled(columns, **switches, **sizes, **values)
    for mode in (True, False):
        forecast = model.train(mode)(window, future)
        assert forecast.shape == (5, HORIZON, columns.targets)
        assert forecast.isfinite().all()


@pytest.mark.parametrize("rescale", [False, True])
def test_the_gaussian_loss_learns_which_windows_are_hard_and_still_aims_at_the_mean(rescale):
    rng = np.random.default_rng(0)
    rough = np.arange(3000) // 100 % 2 == 1
    rows = ((rng.exponential(size=3000) - 1) * np.where(rough, 1.5, 0.2)).astype(np.float32)[:, None]  # skewed
    task = Task(Arrays(rows, rows.copy(), Columns(1, 0, 0, 0)), HORIZON, np.arange(23, 2990))
    chosen = design(loss="gaussian", rescale=rescale, lookback=16, patch=4, recent=8, schedule="cosine", batch=64)
    model = restore(chosen, fit(task, chosen, 400).weights, task.arrays.columns, HORIZON).requires_grad_(False)
    at = task.train[(task.train % 100 >= 16) & (task.train % 100 < 96)]
    inputs = model.prepare(*Windows(task, torch.device("cpu")).gather(torch.from_numpy(at), 16))
    forecast, log_variance = model.estimate(inputs)
    assert torch.equal(forecast, model.finish(inputs))
    assert float(forecast[rough[at]].mean()) == pytest.approx(0, abs=0.1)  # the median is -0.46
    assert float(log_variance[rough[at]].exp().median()) == pytest.approx(1.5**2 + LEAST_VARIANCE, rel=0.3)
    assert LEAST_VARIANCE < log_variance[~rough[at]].exp().median() < 0.2


def test_an_untrained_model_repeats_the_last_value():
    _, window, future = scrambled()
    forecast = Forecaster(design(level="last", **WRAPPED), COLUMNS, HORIZON)(window, future)
    assert torch.equal(forecast, window[:, -1:, :2].expand(-1, HORIZON, -1))


@pytest.mark.parametrize("level", ["none", "last", "mean"])
def test_a_ridge_start_is_the_ridge_forecast(level):
    task, chosen = wave_task(2), design(level=level, **WRAPPED | {"linear": "ridge"}, sharing="each")
    model, windows = (
        restore(chosen, fit(task, chosen, Course(planned=1, steps=0)).weights, task.arrays.columns, HORIZON),
        Windows(task, torch.device("cpu")),
    )
    forecast = model(*windows.gather(torch.from_numpy(task.val), 8)).detach().numpy()
    ridge = Ridge(8, HORIZON, level).predict(task.arrays, task.val, windows.start(chosen).result())
    np.testing.assert_allclose(forecast, ridge, atol=1e-5)
    assert np.mean((forecast - windows.actual(torch.from_numpy(task.val)).numpy()) ** 2) < 0.1


@pytest.mark.parametrize("level", ["last", "mean"])
@pytest.mark.parametrize("absolute", [False, True])
def test_a_hidden_level_only_shifts_the_forecast(level, absolute):
    model, window, future = scrambled(level=level, absolute=absolute, rescale=True, **WRAPPED)
    shifted = window + torch.tensor([3.0, -2.0, 0, 0, 0, 0, 0])
    change = model(shifted, future) - model(window, future)
    assert torch.allclose(change, torch.tensor([3.0, -2.0]), atol=1e-3) != absolute


def test_a_flat_window_does_not_blow_up():
    model, window, future = scrambled(level="mean", rescale=True, **WRAPPED)
    window[:, :, :2] = 1e-6 * torch.randn(5, 8, 2)
    assert (model(window, future) - model(window * torch.tensor([0, 0, 1, 1, 1, 1, 1]), future)).abs().max() < 0.01


def test_shared_weights_treat_each_target_alone():
    model, window, future = scrambled(sharing="each", level="last", **WRAPPED)
    both = model(window, future)
    for target in range(2):
        alone = torch.cat([window[:, :, target : target + 1], window[:, :, 2:]], 2)
        forecast = model.finish(model.prepare(alone, future))
        torch.testing.assert_close(forecast[:, :, 0], both[:, :, target], atol=1e-4, rtol=1e-4)


def test_a_known_input_changes_its_own_step_even_with_no_decoder_asked_for():
    model, window, future = scrambled(decoder=0)
    changed = future.clone()
    changed[:, 1, 0] += 1
    assert (model(window, changed) != model(window, future)).any(2).any(0).tolist() == [False, True, False]


@pytest.mark.parametrize("season", [2, 7, 16])
@pytest.mark.parametrize("column", [0, 2, 4], ids=["target", "past input", "known input"])
def test_each_step_sees_the_latest_row_at_its_point_of_the_season(season, column):
    model, window, future = scrambled(lookback=16, focus=0.01, decoder=32, echo=season)  # the core sees the last row
    for row in range(15):
        changed = window.clone()
        changed[:, row, column] += 1
        moved = (model(changed, future) != model(window, future)).any(2).any(0).tolist()
        assert moved == [row >= 16 - season and (16 + step - row) % season == 0 for step in range(HORIZON)]


@pytest.mark.parametrize("patch", [1, 3])
def test_the_core_sees_only_the_steps_in_focus(patch):
    model, window, future = scrambled(lookback=16, focus=0.25, patch=patch)
    for step in range(16):
        changed = window.clone()
        changed[:, step] += 1
        assert torch.equal(model(changed, future), model(window, future)) == (step < 12)


def test_covariates_can_be_left_out():
    model, window, future = scrambled(covariates=False, **WRAPPED)
    assert torch.equal(model(window * torch.tensor([1, 1, 9, 9, 1, 1, 1]), future), model(window, future))


def test_covariates_can_count_by_their_changes_alone():
    model, window, future = scrambled(covariates="changes", **WRAPPED)
    covariates, known = torch.tensor([0, 0, 3, -2, 0, 0, 0]), torch.tensor([0, 0, 0, 0, 1, 0, 0])
    forecast = model(window, future)
    torch.testing.assert_close(model(window + covariates, future), forecast, atol=1e-4, rtol=1e-4)
    for changed in (window * (1 + covariates), window + known):
        assert not torch.allclose(model(changed, future), forecast, atol=1e-2)


def test_less_confidence_moves_the_forecast_towards_the_starting_point():
    model, window, future = scrambled(level="last", rescale=True, **WRAPPED)
    whole = model(window, future)
    model.design = model.design.model_copy(update={"confidence": 0.25})
    torch.testing.assert_close(model(window, future), 0.25 * whole + 0.75 * window[:, -1:, :2])
