"""Every backend's outputs and gradients against torch's own modules."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call

from forecaster.kernels import Dropout, Noise, ops
from forecaster.kernels.taps import tap_lags


def conv1d(x, weight, bias, dilation, padding):
    module = nn.Conv1d(weight.shape[2], weight.shape[1], len(weight), dilation=dilation)
    weights = {"weight": weight.permute(1, 2, 0), "bias": bias}
    return functional_call(module, weights, F.pad(x.permute(1, 2, 0), padding)).permute(2, 0, 1)


@pytest.mark.parametrize(
    ("steps", "batch", "inputs", "outputs", "kernel", "dilation", "looks", "padding"),
    [
        (9, 5, 7, 16, 3, 2, "back", (4, 0)),
        (9, 5, 16, 21, 4, 1, "around", (2, 1)),
        (5, 3, 32, 70, 3, 4, "ahead", (0, 8)),  # the last tap reaches past the window
        (4, 1, 1, 1, 5, 8, "around", (16, 16)),  # all but one do
        (1, 2, 3, 4, 2, 1, "back", (1, 0)),
        (6, 90, 3, 5, 2, 3, "back", (3, 0)),  # whole tiles of rows see only padding; the weights' gradient is split
    ],
)
def test_convolution(backend, steps, batch, inputs, outputs, kernel, dilation, looks, padding):
    leaves = [backend.draw(steps, batch, inputs), backend.draw(kernel, outputs, inputs), backend.draw(outputs)]
    ours = ops.convolve(*leaves, tap_lags(kernel, dilation, looks))
    assert ours.dtype == backend.dtype
    backend.assert_matches(ours, leaves, conv1d(*leaves, dilation, padding), leaves)


@pytest.mark.parametrize("rate", [0, 0.5])
def test_convolution_with_relu_dropout_and_skip(backend, rate):
    x, weight, bias = backend.draw(6, 8, 5), backend.draw(2, 19, 5), backend.draw(19)
    skip = backend.draw(6, 8, 19)
    dropout, lags = Dropout(rate), tap_lags(2, 1, "back")

    def run(*arguments):
        Noise(3, backend.device).attach(dropout)  # the same mask every time
        return ops.convolve(*arguments[:3], lags, dropout, *arguments[3:])

    mask = run(x, weight * 0, bias * 0 + 1).detach().float()
    assert set(mask.unique().tolist()) == ({0, 2} if rate else {1})
    # Each skip is positive or far below zero, so rounding cannot open the outer ReLU on one side only.
    skip = torch.where(skip > 0, skip, -32).detach().requires_grad_()
    expected = (conv1d(x, weight, bias, 1, (1, 0)).relu() * mask + skip).relu()
    leaves = [x, weight, bias, skip]
    backend.assert_matches(run(x, weight, bias, skip.to(backend.dtype)), leaves, expected, leaves)


@pytest.mark.parametrize(("cell", "module_class"), [("gru", nn.GRU), ("lstm", nn.LSTM)])
@pytest.mark.parametrize(
    ("steps", "batch", "inputs", "hidden", "bidirectional"),
    [(5, 3, 7, 21, True), (4, 2, 16, 16, False), (1, 1, 1, 1, True)],
)
def test_recurrent_layer(backend, cell, module_class, steps, batch, inputs, hidden, bidirectional):
    check_recurrent(backend, cell, module_class(inputs, hidden, bidirectional=bidirectional), steps, batch)


@pytest.mark.parametrize("backend", ["cpu-bfloat16", "cuda"], indirect=True)
@pytest.mark.parametrize(("cell", "module_class"), [("gru", nn.GRU), ("lstm", nn.LSTM)])
def test_rounding_stays_small_over_a_long_wide_scan(backend, cell, module_class):
    check_recurrent(backend, cell, module_class(8, 100, bidirectional=True), steps=96, batch=32)


def check_recurrent(backend, cell, module, steps, batch):
    module.to(backend.device)
    suffixes = ["_l0", "_l0_reverse"][: 1 + module.bidirectional]
    names = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    stacked = [torch.stack([getattr(module, name + suffix) for suffix in suffixes]) for name in names]
    x = backend.draw(steps, batch, module.input_size)
    leaves = [x, *module.parameters()]
    backend.assert_matches(ops.recur(cell, x, *stacked), leaves, module(x)[0], leaves)


def test_additive_attention(backend):
    leaves = states, weight, bias, score = [backend.draw(*shape) for shape in ((6, 9, 10), (5, 10), (5,), (1, 5))]
    shares = torch.einsum("k,tbk->tb", score[0], torch.tanh(states @ weight.T + bias)).softmax(0)
    backend.assert_matches(ops.attend(*leaves), leaves, torch.einsum("tb,tbw->bw", shares, states), leaves)


def test_dropout_masks_follow_the_seed_the_step_and_the_layer(backend):
    x, lags = torch.zeros(8, 16, 1, device=backend.device), tap_lags(1, 1, "back")
    weight, bias = torch.zeros(1, 64, 1, device=backend.device), torch.ones(64, device=backend.device)

    def masks(seed):
        layers, noise, found = nn.ModuleList([Dropout(0.3), Dropout(0.3)]), Noise(seed, backend.device), []
        noise.attach(layers)
        for _ in range(2):
            found += [ops.convolve(x, weight, bias, lags, layer).float().flatten() for layer in layers]
            noise.advance()
        return torch.stack(found)

    global_state = torch.get_rng_state()
    first, again, other = masks(1), masks(1), masks(2)
    assert torch.equal(torch.get_rng_state(), global_state)
    assert torch.equal(first, again)
    both = torch.cat([first, other]).cpu()
    assert (both == 0).float().mean(1).tolist() == pytest.approx([0.3] * 8, abs=0.02)
    assert both.mean(1).tolist() == pytest.approx([1] * 8, abs=0.03)
    assert (torch.corrcoef(both) - torch.eye(8)).abs().max() < 0.05


def test_divergence_is_not_hidden_by_the_relu(backend):
    x, dropout = torch.full((2, 2, 3), torch.nan, device=backend.device), Dropout(0.25)
    Noise(0, backend.device).attach(dropout)
    y = ops.convolve(x, backend.draw(2, 8, 3), backend.draw(8), tap_lags(2, 1, "back"), dropout)
    assert y.isnan().any()
