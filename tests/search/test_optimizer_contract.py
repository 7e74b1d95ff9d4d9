"""What every optimizer in conf/optimizer must do, and how well it does on shifted benchmark functions."""

import pkgutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from forecaster.errors import InputError

CONFIGS = {path.stem: path for path in sorted((Path(__file__).parents[2] / "conf/optimizer").glob("*.yaml"))}
every_optimizer = pytest.mark.parametrize("name", CONFIGS)


def build(name, dimensions=3, population=5, budget=23, seed=0, **more):
    constants = yaml.safe_load(CONFIGS[name].read_text())
    return pkgutil.resolve_name(constants.pop("_target_"))(dimensions, population, budget, seed, **constants | more)


def drive(optimizer, objective):
    batches = []
    while len(points := optimizer.ask()):
        batches.append(points)
        optimizer.tell(objective(points))
    return np.concatenate(batches)


def bowl(points):
    return ((points - 0.8) ** 2).sum(axis=1)


@every_optimizer
@pytest.mark.parametrize(
    ("dimensions", "population", "budget"), [(3, 5, 23), (1, 1, 6), (2, 2, 7), (2, 3, 4), (2, 8, 3), (0, 2, 5)]
)
def test_spends_exactly_the_budget_inside_the_cube(name, dimensions, population, budget):
    optimizer = build(name, dimensions, population, budget)
    points = drive(optimizer, bowl)
    assert points.shape == (budget, dimensions)
    assert ((points >= 0) & (points <= 1)).all()
    assert optimizer.leader_scores.tolist() == sorted(bowl(points))[:3]


@every_optimizer
def test_the_seed_alone_decides(name):
    first = drive(build(name), bowl)
    np.random.seed(1)
    assert np.array_equal(first, drive(build(name), bowl))
    assert not np.array_equal(first, drive(build(name, seed=1), bowl))


@every_optimizer
def test_starts_replace_the_first_members(name):
    starts = np.array([[0.25, 0.5, 1], [0, 0.75, 0.5]])
    assert np.array_equal(build(name, starts=starts).ask(), np.concatenate([starts, build(name).ask()[2:]]))
    assert np.array_equal(build(name, population=1, starts=starts).ask(), starts[:1])


@every_optimizer
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("failure", [np.nan, np.inf, -np.inf])
def test_failures_rank_last_even_when_whole_batches_fail(name, failure, capfd):
    optimizer = build(name)
    points = drive(optimizer, lambda points: np.where(optimizer.told < 9, failure, -bowl(points)))
    assert len(points) == 23 and np.isfinite(points).all() and np.isfinite(optimizer.leader_scores).all()
    assert capfd.readouterr() == ("", "")


@every_optimizer
def test_a_batch_stays_open_until_it_is_told(name):
    optimizer = build(name)
    optimizer.tell(bowl(optimizer.ask()))
    assert np.array_equal(optimizer.ask(), optimizer.ask())
    with pytest.raises(ValueError, match="one score for each point"):
        optimizer.tell([1.0])


@every_optimizer
def test_the_yaml_and_the_class_agree_on_the_constants(name):
    optimizer = build(name)
    assert optimizer.constants.model_dump(exclude_unset=True) == optimizer.Constants().model_dump()


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("gwo", "amplitude", 0),
        ("gjo", "levy_exponent", 2),
        ("cpo", "cycles", 0),
        ("cpo", "min_active", 1.5),
        ("pso", "elite_share", 1),
        ("pso", "social", "high"),
        ("tpe", "candidates", -1),
        ("ooa", "speed", 1),
    ],
)
def test_impossible_constants_are_refused_by_name(name, key, value):
    with pytest.raises(InputError, match=rf"^optimizer\.{key}\b"):
        build(name, **{key: value})


def sphere(offset):
    return ((10.24 * offset) ** 2).sum(axis=-1)


def rastrigin(offset):
    return sphere(offset) + (10 - 10 * np.cos(2 * np.pi * 10.24 * offset)).sum(axis=-1)


def rosenbrock(offset):
    z = 4.096 * offset + 1
    return (100 * (z[..., 1:] - z[..., :-1] ** 2) ** 2 + (z[..., :-1] - 1) ** 2).sum(axis=-1)


def ackley(offset):
    z = 65.536 * offset
    bowl, ripple = np.sqrt((z**2).mean(axis=-1)), np.cos(2 * np.pi * z).mean(axis=-1)
    return 20 + np.e - 20 * np.exp(-0.2 * bowl) - np.exp(ripple)


def best_found(name, function, optimum, seed, population=20, budget=400):
    optimizer = build(name, len(optimum), population, budget, seed)
    drive(optimizer, lambda points: function(points - optimum))
    return optimizer.leader_scores[0]


SHIFTED = [np.random.default_rng(k).uniform(0.1, 0.9, 7) for k in range(30)]
# The last problem has its optimum at the centre. It fails if the arithmetic is done in [0, 1].
PROBLEMS = [(function, SHIFTED) for function in (sphere, rastrigin, rosenbrock, ackley)]
PROBLEMS.append((sphere, [np.full(7, 0.5)] * 30))
BANDS = {
    "random": [(8.5, 16.1), (52, 69), (170, 382), (16.8, 18.9), (7.8, 15)],
    "gwo": [(0.019, 0.23), (17, 38), (5.3, 38), (2.7, 6.6), (0.0018, 0.012)],
    "gjo": [(0.17, 1.33), (23, 44), (9.6, 45), (5.4, 10.6), (1.2e-5, 1.2e-4)],
    "ooa": [(0.99, 3.4), (29, 43), (29, 94), (9.7, 13.9), (0.0012, 0.0058)],
    "cpo": [(1.0, 2.9), (28, 41), (36, 94), (9.7, 13.7), (0.088, 0.52)],
    "pso": [(0.12, 0.36), (23, 39), (6.6, 20), (4.9, 6.7), (0.12, 0.33)],
}


def test_the_benchmark_functions():
    values = [function(0.5 - SHIFTED[0]) for function, _ in PROBLEMS[:4]]
    assert values == pytest.approx([53.4243, 107.8202, 6146.3948, 21.2312], abs=1e-4)


@pytest.mark.parametrize("name", BANDS)
def test_median_of_thirty_runs_is_in_the_reference_band(name):
    for (function, optima), (low, high) in zip(PROBLEMS, BANDS[name], strict=True):
        median = np.median([best_found(name, function, optimum, 1000 + k) for k, optimum in enumerate(optima)])
        assert low <= median <= high, function.__name__


def test_tpe_learns_from_the_scores():
    def found(name):
        return np.median([best_found(name, sphere, SHIFTED[k][:3], 1000 + k, 5, 60) for k in range(5)])

    assert found("tpe") < found("random") / 2


def test_the_example_in_the_manual_works():
    manual = (Path(__file__).parents[2] / "docs/optimizers.md").read_text(encoding="utf-8")
    example = {}
    exec(manual.split("```python")[1].split("```")[0], example)
    assert bowl(drive(example["Evolution"](3, 10, 200, 0, weight=0.8), bowl)).min() < 1e-3
