import math

import numpy as np
import pandas as pd
import pytest
from fabricated import fabricate
from scipy import signal, stats

from forecaster.evaluation.significance import (
    LEVEL,
    degrees_of_freedom,
    diebold_mariano,
    friedman,
    gain,
    holm,
    periods_of,
    verdicts,
    wilcoxon,
)

REPEATS = 2000


def overlapping(rng, length, horizon):
    """The difference of two equally good forecasts' squared errors, which share shocks over the horizon."""
    shocks = rng.standard_normal((2, length + horizon)).cumsum(axis=1)
    first, second = (shocks[:, horizon:] - shocks[:, :-horizon]) ** 2 / horizon
    return first - second


def drifting(rng, length, persistence):
    return signal.lfilter([math.sqrt(1 - persistence**2)], [1, -persistence], rng.standard_normal(length + 300))[300:]


def rejection_rate(p_value, repeats=REPEATS):
    rng = np.random.default_rng(0)
    return np.mean([p_value(rng) < LEVEL for _ in range(repeats)])


NULLS = {
    "independent, 30 windows": (lambda rng: rng.standard_normal(30), 1),
    "independent, 1000 windows": (lambda rng: rng.standard_normal(1000), 1),
    "horizon 24, 100 windows": (lambda rng: overlapping(rng, 100, 24), 24),
    "horizon 24, 1000 windows": (lambda rng: overlapping(rng, 1000, 24), 24),
    "horizon 96, 2800 windows": (lambda rng: overlapping(rng, 2800, 96), 96),
    "correlated beyond the horizon": (lambda rng: drifting(rng, 1000, 0.9), 1),
    "slow drift under noise": (lambda rng: drifting(rng, 2000, 0.95) + 2 * rng.standard_normal(2000), 1),
}


@pytest.mark.parametrize("case", NULLS)
def test_diebold_mariano_has_about_five_percent_false_positives(case):
    draw, horizon = NULLS[case]
    assert 0.035 < rejection_rate(lambda rng: diebold_mariano(draw(rng), horizon).p_value) < 0.07


def test_a_plain_t_test_would_not():
    assert rejection_rate(lambda rng: stats.ttest_1samp(overlapping(rng, 1000, 24), 0).pvalue, 200) > 0.4


def test_diebold_mariano_finds_a_real_difference():
    assert rejection_rate(lambda rng: diebold_mariano(overlapping(rng, 1000, 24) + 1, 24).p_value, 200) > 0.85


@pytest.mark.parametrize("stagger", [0, 1])
def test_series_that_move_together_are_not_counted_as_more_evidence(stagger):
    series, step = np.divmod(np.arange(5 * 300), 300)
    periods = periods_of(pd.DataFrame({"series": series, "origin": 5 * step + stagger * series}))
    assert np.array_equal(periods, step)

    def p_value(rng):
        return diebold_mariano(overlapping(rng, 300, 6)[step] + rng.standard_normal(1500), 6, periods).p_value

    assert 0.035 < rejection_rate(p_value) < 0.07


def test_diebold_mariano_equals_a_statsmodels_regression():
    """With every fast cosine as a regressor, the residual is the slow ones, and the constant's t-test is ours."""
    from statsmodels.regression.linear_model import OLS

    differences = overlapping(np.random.default_rng(1), 200, 4) + 0.3
    slow = degrees_of_freedom(differences - differences.mean(), 4)
    fit = OLS(differences, np.cos(np.pi * np.outer(np.arange(200) + 0.5, [0, *range(slow + 1, 200)]) / 200)).fit()
    assert fit.df_resid == slow > 3
    assert diebold_mariano(differences, 4) == pytest.approx((fit.tvalues[0], fit.pvalues[0]))


def test_diebold_mariano_at_the_edges():
    differences = np.random.default_rng(0).normal(0.5, 1, 40)
    assert diebold_mariano(np.insert(differences, 7, np.nan)) == diebold_mariano(differences)
    assert diebold_mariano(np.zeros(40)) == (0, 1)
    assert diebold_mariano(np.ones(40)).p_value == 0
    for too_few in (diebold_mariano(differences, 24), diebold_mariano(differences[:5]), diebold_mariano(np.empty(0))):
        assert math.isnan(too_few.p_value)


def test_wilcoxon_against_counting_and_scipy():
    assert wilcoxon(np.array([1, 2, 3, 4, 5, -0.5, 0, np.nan])) == (1, 4 / 64)  # 2 of 64 sign patterns, each side
    differences = np.random.default_rng(0).normal(0.3, 1, 30)
    assert wilcoxon(differences) == tuple(stats.wilcoxon(differences))
    assert wilcoxon(np.zeros(9)).p_value == 1
    assert math.isnan(wilcoxon(np.ones(1)).p_value)


def test_friedman_against_its_formula_and_scipy():
    agreed = np.array([[1, 2, 3], [10, 20, 30], [0.1, 0.5, 0.6], [4, 5, 6], [np.nan, 2, 1]])
    assert friedman(agreed) == pytest.approx((8, math.exp(-4)))
    errors = np.random.default_rng(0).random((8, 5))
    assert friedman(errors) == tuple(stats.friedmanchisquare(*errors.T))
    assert friedman(np.ones((4, 3))).p_value == 1
    assert math.isnan(friedman(errors[:, :2]).p_value)


def test_holm_equals_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p_values = np.random.default_rng(0).random(12) ** 4
    adjusted = holm([math.nan, *p_values])
    assert math.isnan(adjusted[0])
    assert adjusted[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


RANK_NULLS = {
    "Wilcoxon, 12 seeds": lambda rng: wilcoxon(rng.standard_normal(12)).p_value,
    "Friedman, 6 methods and 10 seeds": lambda rng: friedman(rng.standard_normal((10, 6))).p_value,
    "Holm, any of 10 tests": lambda rng: holm(rng.random(10)).min(),
}


@pytest.mark.parametrize("case", RANK_NULLS)
def test_rank_tests_and_holm_have_about_five_percent_false_positives(case):
    assert 0.03 < rejection_rate(RANK_NULLS[case]) < 0.065


def test_gain():
    assert [gain(3, 4), gain(5, 4), gain(0, 0), gain(1, 0)] == [0.25, -0.25, 0, -math.inf]
    assert math.isnan(gain(None, 1))
    assert gain(1 - 1e-6, 1) == 0


def test_verdicts(tmp_path):
    run = fabricate(tmp_path / "run", noise=2.0, windows=1000)
    found = {verdict.baseline: verdict for verdict in verdicts(run)}
    assert [verdict.gain for verdict in found.values()] == pytest.approx([1 - 4 / 9, 0, 1 - 4 / 2.25], abs=0.1)
    assert [verdict.significant for verdict in found.values()] == [True, False, True]
    losses = run.comparison()
    raw = diebold_mariano((losses["seasonal_naive"] - losses["model"]).to_numpy(), 4).p_value
    assert found["seasonal_naive"].p_value == raw  # the largest p-value is the one that Holm leaves alone
