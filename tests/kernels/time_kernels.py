"""Time the network's forward and backward pass on one CPU core: `python tests/kernels/time_kernels.py`.

Each candidate runs with the stock operators and with ours in turn, so a busy machine slows both alike.
"""

import random
import time
from contextlib import nullcontext

import torch

from forecaster.kernels import Noise, mixed_precision, prepare, stock_ops
from forecaster.models.network import Network

MODES = {"stock": stock_ops, "float32": nullcontext, "mixed": lambda: mixed_precision("cpu")}
CANDIDATES, BATCH = 6, 64


def default(draw):
    return {}


def tcn_bigru_attention(draw):
    sizes = {"channels": draw(32, 128), "kernel": draw(2, 7), "blocks": draw(2, 6)}
    return sizes | {"hidden": draw(16, 64), "layers": draw(1, 3), "dropout": 0.3}


def bitcn_bigru(draw):
    design = {"conv": "bidirectional", "blocks": 3, "convs_per_block": 1, "norm": "batch", "pooling": "final"}
    return design | {"channels": draw(8, 128), "kernel": draw(2, 9), "hidden": draw(8, 128)}


def bilstm(draw):
    design = {"conv": "none", "cell": "lstm", "pooling": "final", "dense": 2}
    return design | {"hidden": draw(32, 256), "layers": draw(1, 2)}


def seconds(network, x, mode):
    parameters, times = list(network.parameters()), []
    for _ in range(4):
        start = time.process_time()
        with mode():
            loss = network(x).square().mean()
        torch.autograd.grad(loss, parameters)
        times.append(time.process_time() - start)
    return min(times)


def main():
    torch.set_num_threads(1)
    prepare("cpu")
    for space, steps, inputs in (
        (default, 12, 60),
        (tcn_bigru_attention, 48, 7),
        (bitcn_bigru, 48, 7),
        (bilstm, 48, 7),
    ):
        draw, totals = random.Random(0).randint, dict.fromkeys(MODES, 0.0)
        for seed in range(CANDIDATES):
            torch.manual_seed(seed)
            network, x = Network(inputs, **space(draw)), torch.randn(BATCH, steps, inputs)
            Noise(seed, "cpu").attach(network)
            for name, mode in MODES.items():
                totals[name] += seconds(network, x, mode)
        print(
            space.__name__, *(f"{name} {total / CANDIDATES * 1e3:.1f} ms" for name, total in totals.items()), sep="  "
        )


if __name__ == "__main__":
    main()
