import contextlib
import io

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from forecaster.errors import InputError
from forecaster.kernels import Noise, mixed_precision, stock_ops
from forecaster.models.blocks.convolution import ConvLayer, Convolutions
from forecaster.models.blocks.pooling import DotAttention
from forecaster.models.network import Network

DESIGNS = {
    "ooa": {},
    "gjo": {"norm": "weight", "layers": 2, "layer_norm": True},
    "pso": {"blocks": 3, "convs_per_block": 1, "residual": False, "norm": "batch", "pooling": "dot", "key_size": 6},
    "cpo": {"conv": "bidirectional", "blocks": 3, "norm": "batch", "pooling": "final", "head_dropout": 0.2},
    "gwo": {"conv": "none", "cell": "lstm", "layers": 2, "pooling": "final", "dense": 2},
    "multiscale_tcn": {"conv": "multiscale", "cell": "none", "variable_attention": True},
    "centred_gru": {"conv": "centred", "kernel": 4, "bidirectional": False, "pooling": "final"},
}
every_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def small(**design):
    return Network(5, **{"channels": 12, "hidden": 9} | design)


def output_and_gradient(network, x):
    y = network(x)
    loss = (y * torch.linspace(-1, 2, y.numel()).view_as(y)).sum()
    return y, torch.cat([gradient.flatten() for gradient in torch.autograd.grad(loss, list(network.parameters()))])


def steps_seen(function, steps):
    x = torch.randn(steps, 32, 5, requires_grad=True)
    (gradient,) = torch.autograd.grad(function(x).sum(), x)
    return gradient.abs().sum((1, 2)).nonzero().flatten().tolist()


@every_design
def test_fast_operators_give_the_stock_result(design):
    network, x = small(**design | {"dropout": 0, "head_dropout": 0}), torch.randn(6, 11, 5)
    with stock_ops():
        expected = output_and_gradient(network, x)
    assert expected[0].shape == (6, network.width)
    torch.testing.assert_close(output_and_gradient(network, x), expected, atol=1e-4, rtol=1e-3)
    with mixed_precision("cpu"):
        y, gradient = output_and_gradient(network, x)
    assert y.dtype == gradient.dtype == torch.float32
    assert (y - expected[0]).norm() < 0.03 * expected[0].norm()
    assert F.cosine_similarity(gradient, expected[1], 0) > 0.95


@every_design
@pytest.mark.parametrize("mode", [contextlib.nullcontext, stock_ops, lambda: mixed_precision("cpu")])
def test_a_step_depends_on_the_noise_seed_alone(design, mode):
    network, x = small(**design), torch.randn(6, 11, 5)

    def gradient(noise_seed, global_seed):
        Noise(noise_seed, "cpu").attach(network)
        torch.manual_seed(global_seed)
        with mode():
            return output_and_gradient(network, x)[1]

    assert torch.equal(gradient(1, 0), gradient(1, 5))
    assert not torch.equal(gradient(1, 0), gradient(2, 0))


@every_design
@torch.no_grad()
def test_a_forecast_ignores_the_other_windows(design):
    network, x = small(**design).eval(), torch.randn(37, 11, 5)
    changed = x.clone()
    changed[20:] = torch.nan
    assert torch.equal(network(changed)[:20], network(x)[:20])
    torch.testing.assert_close(network(x[3:4]), network(x)[3:4])


@every_design
@pytest.mark.filterwarnings("ignore")
def test_export_to_onnx_with_a_dynamic_batch(design):
    network, file = small(**design).eval(), io.BytesIO()
    with stock_ops():
        example = (torch.randn(2, 11, 5),)
        torch.onnx.export(network, example, file, dynamo=False, input_names=["x"], dynamic_axes={"x": {0: "batch"}})
    kinds = [node.op_type for node in onnx.load_from_string(file.getvalue()).graph.node]
    cell = design.get("cell", "gru")
    assert [kind for kind in kinds if kind in ("GRU", "LSTM")] == [cell.upper()] * design.get("layers", cell != "none")
    session = onnxruntime.InferenceSession(file.getvalue())
    for batch in (1, 7):
        x = torch.randn(batch, 11, 5)
        np.testing.assert_allclose(session.run(None, {"x": x.numpy()})[0], network(x).detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("style", "first", "last", "field"),
    [("causal", 28, 40, 13), ("centred", 34, 46, 13), ("bidirectional", 28, 52, 13), ("multiscale", 4, 40, 37)],
)
def test_convolutions_see_the_steps_they_should(style, first, last, field):
    stacks = Convolutions(5, style, 16, kernel=3, blocks=2, layers=2, residual=True, norm="none", dropout=0)
    assert steps_seen(lambda x: stacks(x)[40], 60) == list(range(first, last + 1))
    assert stacks.receptive_field == field == Network(5, conv=style).receptive_field


def test_final_pooling_takes_each_directions_last_state():
    network, stock = small(conv="none", pooling="final").eval(), nn.GRU(5, 9, bidirectional=True, batch_first=True)
    with torch.no_grad():
        for index, parameter in enumerate(stock.parameters()):
            parameter.copy_(list(network.parameters())[index % 4][index // 4])
    x = torch.randn(4, 8, 5)
    torch.testing.assert_close(network(x), torch.cat(tuple(stock(x)[1]), 1))
    assert network.attention(x) is None
    assert network.receptive_field is None


def test_two_way_convolutions_alone_are_read_at_both_ends():
    network = small(conv="bidirectional", cell="none", pooling="final", blocks=1).eval()
    assert steps_seen(lambda x: network(x.transpose(0, 1)), 20) == [*range(5), *range(15, 20)]


def test_dropout_acts_with_one_recurrent_layer_and_only_in_training():
    network, x = small(conv="none", dropout=0.5), torch.randn(200, 4, 5)
    assert (network(x) == 0).float().mean().item() == pytest.approx(0.5, abs=0.05)
    assert network.eval()(x).all()


def test_a_plug_ins_dropout_is_taken_over():
    model, x = nn.Sequential(nn.Sequential(nn.Dropout(0.5))), torch.ones(100)
    Noise(0, "cpu").attach(model)
    first = model(x)
    Noise(0, "cpu").attach(model)
    assert torch.equal(model(x), first)
    assert set(first.tolist()) == {0, 2}


def test_weight_norm_is_torchs():
    layer = ConvLayer(5, 6, range(2, -1, -1), "weight", 0)
    stock = nn.utils.parametrizations.weight_norm(nn.Conv1d(5, 6, 3))
    with torch.no_grad():
        stock.parametrizations.weight.original0.copy_(layer.gain.uniform_(1, 2).view(6, 1, 1))
        stock.parametrizations.weight.original1.copy_(layer.weight.permute(1, 2, 0))
        stock.bias.copy_(layer.bias)
    x = torch.randn(7, 3, 5)
    torch.testing.assert_close(layer(x, None), stock(F.pad(x.permute(1, 2, 0), (2, 0))).relu().permute(2, 0, 1))


def test_dot_attention_is_scaled_dot_product_attention():
    pool, states = DotAttention(10, heads=4, key_size=3, two_way=False), torch.randn(7, 2, 10)
    query, keys, values = (
        part.view(-1, 2, 4, 3).permute(1, 2, 0, 3)
        for part in (pool.query(states[-1]), pool.key(states), pool.value(states))
    )
    expected = pool.output(F.scaled_dot_product_attention(query, keys, values).flatten(1))
    torch.testing.assert_close(pool(states), expected)


@pytest.mark.parametrize("pooling", ["additive", "dot"])
def test_attention_weights_sum_to_one_over_the_steps(pooling):
    network, x = small(conv="none", cell="none", pooling=pooling).eval(), torch.randn(3, 8, 5)
    weights = network.attention(x)
    assert weights.shape == (3, 8)
    torch.testing.assert_close(weights.sum(1), torch.ones(3))
    if pooling == "additive":
        torch.testing.assert_close(network(x), torch.einsum("bt,btw->bw", weights, x))


@pytest.mark.parametrize(
    ("key", "value"),
    [("conv", "casual"), ("cell", None), ("kernel", 0), ("hidden", 2.5), ("dropout", 1), ("residual", "no")],
)
def test_an_impossible_setting_is_named(key, value):
    with pytest.raises(InputError, match=f"model.{key} is {value!r}"):
        Network(5, **{key: value})
