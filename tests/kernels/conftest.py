"""Runs the operator tests on every backend that this machine has."""

import os
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from numpy.lib import NumpyVersion

from forecaster.kernels import mixed_precision, modes, ops, prepare, stock_ops
from forecaster.kernels.gpu.check import CHECKS

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when the kernels are defined


@dataclass
class Backend:
    device: str
    dtype: torch.dtype

    @property
    def tolerance(self):
        return {torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}[self.dtype]

    def draw(self, *shape):
        """Values that every working type holds exactly, so that rounding opens no other ReLUs than the reference's."""
        return (torch.randint(-63, 64, shape) / 64).to(self.device).requires_grad_()

    def assert_matches(self, ours, our_leaves, expected, their_leaves):
        upstream = self.draw(*ours.shape).detach()
        found = [ours, *torch.autograd.grad(ours.float(), our_leaves, upstream)]
        wanted = [expected, *torch.autograd.grad(expected, their_leaves, upstream)]
        for index, (a, b) in enumerate(zip(found, wanted, strict=True)):
            assert a.shape == b.shape
            assert (a - b).norm() <= self.tolerance * (b.norm() + 0.01), f"gradient {index}" if index else "output"


@pytest.fixture
def interpreter():
    # Triton 3.6's interpreter fails with NumPy 2.4.
    pytest.importorskip("triton", minversion="3.9" if NumpyVersion(np.__version__) >= "2.4.0" else None)
    if torch.cuda.is_available():
        pytest.skip("the kernels run on the GPU instead")


@pytest.fixture
def cuda():
    if not torch.cuda.is_available() or not modes.has_bfloat16(torch.device("cuda")):
        pytest.skip("needs a GPU with bfloat16")
    pytest.importorskip("triton")
    prepare("cuda")
    assert set(ops.triton_operators.values()) == {frozenset(CHECKS)}


@pytest.fixture(params=["stock", "cpu", "cpu-bfloat16", "interpreter", "cuda"])
def backend(request, monkeypatch):
    torch.manual_seed(0)
    if request.param == "stock":
        with stock_ops():
            yield Backend("cpu", torch.float32)
    elif request.param == "cpu":
        yield Backend("cpu", torch.float32)
    elif request.param == "cpu-bfloat16":
        if not modes.has_bfloat16(torch.device("cpu")):
            pytest.skip("needs a CPU with bfloat16")
        with mixed_precision("cpu"):
            yield Backend("cpu", torch.bfloat16)
    elif request.param == "interpreter":
        request.getfixturevalue("interpreter")
        monkeypatch.setitem(ops.triton_operators, torch.device("cpu"), frozenset(CHECKS))
        monkeypatch.setattr(ops, "suits_cpu", lambda x: False)
        with modes.setting(modes.precision, torch.float16):  # the interpreter has no bfloat16
            yield Backend("cpu", torch.float16)
    else:
        request.getfixturevalue("cuda")
        with mixed_precision("cuda"):
            yield Backend("cuda", torch.bfloat16)
