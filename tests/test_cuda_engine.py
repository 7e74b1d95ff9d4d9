"""Candidates that share a GPU. The scheduler runs on stand-in streams everywhere, and on real ones where there are."""

import random
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from forecaster.data.arrays import Arrays, Columns
from forecaster.models.design import Design
from forecaster.training import cuda
from forecaster.training.engine import Engine
from forecaster.training.jobs import Checks, Course, Predict, Task, Train
from forecaster.training.lane import Processor
from forecaster.training.learner import Learner
from forecaster.training.pool import Crash, Pool

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CORES = [
    {"cell": "gru", "layers": 2},
    {"cell": "lstm", "conv": "none", "layers": 2},
    {"cell": "gru", "conv": "bidirectional", "norm": "batch"},
    {"cell": "none", "pooling": "dot"},
    {"cell": "gru", "hidden": 260, "norm": "weight"},  # too wide for the kernels
    {"cell": "lstm", "hidden": 70, "channels": 21, "variable_attention": True},
]


@pytest.fixture(scope="module")
def task():
    series = np.sin(np.arange(400) / 4) + np.random.default_rng(0).normal(0, 0.1, 400)
    rows = series.astype(np.float32)[:, None]
    return Task(Arrays(rows, rows.copy(), Columns(1, 0, 0, 0)), 2, np.arange(12, 300), np.arange(300, 390))


def candidate(number, steps=None, dropout=0.2):
    core = {"channels": 16, "hidden": 16, "blocks": 1, "dropout": dropout, **CORES[number % len(CORES)]}
    training = {"batch": 16, "averaging": 0.2, "loss": "gaussian" if number % 2 else "mse"}
    design = Design(network="forecaster.models.network.Network", core=core, lookback=8, **training)
    steps = steps or 40 + 3 * number
    return Train(design, number, Course(planned=steps, steps=steps), Checks(every=9, windows=64, untrained=True))


def work_through(processor, task, jobs):
    """Each job's answer, and the most jobs that ran at once."""
    answers, most = [], 0
    engine = Engine(processor, answers.append)
    for message in [task, *enumerate(jobs)]:
        engine.accept(message)
    while engine.busy:
        engine.turn()
        most = max(most, len(engine.running))
    return dict(answers), most


def exactly(trained):
    return trained.outcome, {name: array.tobytes() for name, array in trained.weights.items()}


class Stream:
    """Its work is done at once, but its events say so only after a few queries."""

    def __init__(self, gpu):
        self.gpu, self.graphs = gpu, set()

    def record_event(self):
        assert self.gpu.current is self
        answers = iter([False] * self.gpu.rng.randrange(4))
        return SimpleNamespace(query=lambda: next(answers, True))

    def synchronize(self):
        pass


class Graph:
    def __init__(self, gpu, work, sharing=None):
        self.gpu, self.work, self.stream, self.anchor = gpu, work, gpu.current, sharing or self
        assert self.stream.graphs == {sharing} - {None}  # another's end would free the workspace that this one uses
        self.stream.graphs.add(self)
        gpu.pools.add(self.anchor)
        gpu.peak = max(gpu.peak, len(gpu.pools))

    def replay(self):
        assert self.gpu.current is self.stream and self.anchor in self.stream.graphs
        self.work()

    def reset(self):
        self.stream.graphs.remove(self)


@pytest.fixture
def gpu(monkeypatch):
    """The CPU posing as a card. Each pool takes one unit of `memory` until it is unused and the cache is emptied."""
    gpu = SimpleNamespace(current=None, rng=random.Random(0), memory=1000, pools=set(), peak=0)

    stand_ins = {
        "Stream": lambda device: Stream(gpu),
        "set_stream": lambda stream: setattr(gpu, "current", stream),
        "current_device": lambda: 0,
        "default_generators": [SimpleNamespace(graphsafe_set_state=lambda generator: None)],
        "current_stream": lambda: Stream(gpu),
        "get_device_name": lambda device: "stand-in",
        "memory_reserved": lambda device: len(gpu.pools),
        "mem_get_info": lambda device: (gpu.memory - len(gpu.pools), gpu.memory),
        "empty_cache": lambda: setattr(gpu, "pools", {pool for pool in gpu.pools if pool in pool.stream.graphs}),
    }
    monkeypatch.setattr(cuda, "torch", SimpleNamespace(cuda=SimpleNamespace(**stand_ins)))
    monkeypatch.setattr(cuda, "capture", partial(Graph, gpu))
    monkeypatch.setattr(cuda, "MAX_STREAMS", 4)
    gpu.card = cuda.Card(torch.device("cpu"))
    return gpu


def test_interleaved_candidates_give_the_results_of_lone_ones(gpu, task):
    jobs = [candidate(number) for number in range(6)]
    alone, _ = work_through(Processor(), task, jobs)
    forecast = Predict(jobs[0].design, alone[0].weights, task.val)
    together, most = work_through(gpu.card, task, [*jobs, forecast])
    assert most == 4
    assert [exactly(together[number]) for number in range(6)] == [exactly(alone[number]) for number in range(6)]
    assert np.array_equal(together[6], work_through(Processor(), task, [forecast])[0][0])


def test_a_finished_graph_leaves_its_memory_to_the_next(gpu, task):
    answers, _ = work_through(gpu.card, task, [candidate(3, steps=2)] * 24)
    assert len(answers) == 24 and gpu.peak <= 4


def test_a_small_card_runs_fewer_at_once(gpu, task):
    gpu.memory = 4
    answers, most = work_through(gpu.card, task, [candidate(3, steps=120)] * 4)
    assert [answer.outcome.status for answer in answers.values()] == ["ok"] * 4
    assert 1 < most < 4


def failing(monkeypatch, error):
    """Candidates without dropout raise the error at their third step."""
    step = Learner.step

    def faulty(learner):
        if not learner.design.core["dropout"] and learner.steps_taken[0] == 2:
            raise error
        step(learner)

    monkeypatch.setattr(Learner, "step", faulty)


def test_a_candidate_that_crashes_leaves_its_lane_and_its_neighbours_unharmed(gpu, task, monkeypatch):
    failing(monkeypatch, ValueError("no good"))
    answers, _ = work_through(gpu.card, task, [candidate(0, dropout=0), *[candidate(3)] * 5])
    assert (str(answers[0]), answers[0].retry) == ("ValueError: no good", False)
    alone, _ = work_through(Processor(), task, [candidate(3)])
    assert [exactly(answers[number]) for number in range(1, 6)] == [exactly(alone[0])] * 5


@pytest.mark.parametrize(
    ("error", "memory"),
    [
        (torch.OutOfMemoryError("Tried to allocate 2.00 GiB"), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), True),
        (RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"), False),
    ],
)
def test_a_fault_of_the_card_asks_for_a_retry_and_fails_no_neighbour(gpu, task, monkeypatch, error, memory):
    failing(monkeypatch, error)
    answers, _ = work_through(gpu.card, task, [candidate(3), candidate(0, dropout=0), candidate(2)])
    assert list(answers) == [1] and isinstance(answers[1], Crash)
    assert (answers[1].retry, answers[1].memory) == (True, memory)


def on_a_worker(device, workers, task, jobs):
    with Pool(device, workers, cores=1) as pool:
        return [future.result() for future in [pool.submit(task, job) for job in jobs]]


@needs_gpu
def test_real_streams_give_the_results_of_one(task):
    jobs = [candidate(number, steps=300) for number in range(2 * cuda.MAX_STREAMS)]
    together, alone = on_a_worker("cuda", None, task, jobs), on_a_worker("cuda", 1, task, jobs[::-1])[::-1]
    assert [exactly(trained) for trained in together] == [exactly(trained) for trained in alone]


@needs_gpu
def test_a_replayed_graph_learns_as_the_cpu_does(task):
    jobs = [candidate(number, steps=300, dropout=0) for number in range(len(CORES))]
    on_gpu, on_cpu = (on_a_worker(device, None, task, jobs) for device in ("cuda", "cpu"))
    for ours, reference in zip(on_gpu, on_cpu, strict=True):
        assert ours.outcome.score == pytest.approx(reference.outcome.score, rel=0.2)
    forecast = Predict(jobs[0].design, on_gpu[0].weights, task.val)
    forecasts = [on_a_worker(device, 1, task, [forecast])[0] for device in ("cuda", "cpu")]
    np.testing.assert_allclose(*forecasts, atol=1e-4)


@needs_gpu
def test_real_memory_is_flat_over_many_candidates(task):
    card, peaks = cuda.Card(torch.device("cuda", 0)), []
    for count in (4, 16):
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        answers, _ = work_through(card, task, [candidate(0)] * count * cuda.MAX_STREAMS)
        assert all(answer.outcome.status == "ok" for answer in answers.values())
        peaks.append(torch.cuda.max_memory_reserved())
    assert peaks[1] < 1.5 * peaks[0]
