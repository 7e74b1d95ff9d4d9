from itertools import combinations

import numpy as np
import pytest
import torch
from synthetic import design, fit, same_weights, wave_task
from test_network import DESIGNS

from forecaster.kernels import modes
from forecaster.kernels.cpu import tape
from forecaster.kernels.cpu.arena import ALIGNMENT, Buffer, arrange
from forecaster.training import lane
from forecaster.training.jobs import Checks
from forecaster.training.learner import Learner

WRAPPINGS = {
    "level": ["none", "last", "mean"],
    "rescale": [False, True],
    "linear": ["none", "zero", "ridge"],
    "patch": [1, 2, 3],
    "sharing": ["joint", "each"],
    "recent": [0, 8],
    "decoder": [0, 8],
    "input_dropout": [0.0, 0.2],
    "loss": ["mse", "mae", "huber", "blend", "gaussian"],
    "difference_weight": [0.0, 0.5],
    "update": ["adam", "adamw"],
    "clip": [None, 0.5],
    "schedule": ["cosine", "plateau"],
    "averaging": [0.0, 0.15],
}


@pytest.fixture
def eager_steps(monkeypatch):
    calls, step = [], Learner.step
    monkeypatch.setattr(Learner, "step", lambda self: calls.append(step(self)))
    return calls


@pytest.mark.parametrize("bfloat16", [False, True], ids=["float32", "bfloat16"])
@pytest.mark.parametrize("core", DESIGNS)
def test_replayed_steps_give_the_same_bits(core, bfloat16, eager_steps, monkeypatch):
    monkeypatch.setattr(modes, "has_bfloat16", lambda device: bfloat16)
    rng = np.random.default_rng([bfloat16, *core.encode()])
    for _ in range(3):
        chosen = design(
            **DESIGNS[core], **{key: values[rng.integers(len(values))] for key, values in WRAPPINGS.items()}
        )
        runs = []
        for threshold, expected_steps in [(13, 12), (12, 2)]:
            monkeypatch.setattr(lane, "STEPS_WORTH_RECORDING", threshold)
            eager_steps.clear()
            runs.append(fit(wave_task(2), chosen, 12, Checks(every=4, windows=64)))
            assert len(eager_steps) == expected_steps
        assert runs[0].outcome == runs[1].outcome
        assert same_weights(runs[0].weights, runs[1].weights)


def test_a_plug_in_runs_its_own_code_at_every_step(eager_steps):
    fit(wave_task(), design(_target_="plugins.Smooth").model_copy(update={"core": {}}), 50)
    assert len(eager_steps) == 50


def test_work_that_reads_a_value_is_not_replayed():
    total = torch.zeros(1)
    again = tape.record(lambda: total.add_(1 if total.item() < 2 else 10))
    again(), again()
    assert total.item() == 12


def test_work_that_keeps_a_new_tensor_is_not_replayed():
    totals = [torch.zeros(1)]
    again = tape.record(lambda: totals.append(totals[-1] + 1))
    again(), again()
    assert totals[-1].item() == 3


def test_a_step_with_large_buffers_is_not_replayed(eager_steps, monkeypatch):
    monkeypatch.setattr(tape, "LARGEST_ARENA", 1000)
    fit(wave_task(), design(), 50)
    assert len(eager_steps) == 50


@pytest.mark.parametrize("seed", range(5))
def test_buffers_share_memory_only_at_different_times(seed):
    rng = np.random.default_rng(seed)
    firsts = np.sort(rng.integers(100, size=200)).tolist()
    buffers = [Buffer(int(rng.integers(1, 5000)), first, first + int(rng.integers(20))) for first in firsts]
    size = arrange(buffers)
    assert all(buffer.start % ALIGNMENT == 0 and buffer.start + buffer.size <= size for buffer in buffers)
    for early, late in combinations(buffers, 2):
        apart = early.start + early.size <= late.start or late.start + late.size <= early.start
        assert apart or early.last < late.first
    assert size < sum(buffer.size for buffer in buffers) / 3
