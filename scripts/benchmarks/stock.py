"""The yardstick for speed: the three networks from torch's stock modules, and a competent plain training loop."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from forecaster.data.arrays import thin
from forecaster.models.design import Design
from forecaster.models.forecaster import Forecaster
from forecaster.training.jobs import Course, Task
from forecaster.training.losses import penalties, penalty_weights
from forecaster.training.schedule import averaging_shares, learning_rates
from forecaster.training.windows import Windows


class Block(nn.Module):
    def __init__(self, inputs: int, dilation: int, **c: Any) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for layer in range(c["convs_per_block"]):
            conv = nn.Conv1d(c["channels"] if layer else inputs, c["channels"], c["kernel"], dilation=dilation)
            norm = nn.BatchNorm1d(c["channels"]) if c["norm"] == "batch" else nn.Identity()
            padding = nn.ZeroPad1d(((c["kernel"] - 1) * dilation, 0))
            self.layers.extend([padding, conv, norm, nn.ReLU(inplace=True), nn.Dropout(c["dropout"])])
        resize = nn.Identity() if inputs == c["channels"] else nn.Conv1d(inputs, c["channels"], 1)
        self.skip = resize if c["residual"] else None

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x) if self.skip is None else F.relu(self.layers(x) + self.skip(x))


class StockNetwork(nn.Module):
    def __init__(self, inputs: int, **c: Any) -> None:
        super().__init__()
        self.stacks = nn.ModuleList(
            nn.Sequential(*(Block(c["channels"] if n else inputs, 2**n, **c) for n in range(c["blocks"])))
            for _ in range({"none": 0, "causal": 1, "bidirectional": 2}[c["conv"]])
        )
        width, self.hidden, layers = len(self.stacks) * c["channels"] or inputs, c["hidden"], c["layers"]
        self.recurrent = {"gru": nn.GRU, "lstm": nn.LSTM}[c["cell"]](
            width, self.hidden, layers, batch_first=True, bidirectional=True, dropout=c["dropout"] * (layers > 1)
        )
        self.width, self.score = 2 * self.hidden, None
        if c["pooling"] == "additive":
            self.score = nn.Sequential(nn.Linear(self.width, self.hidden), nn.Tanh(), nn.Linear(self.hidden, 1, False))
        self.finish = nn.Sequential(nn.Dropout(c["dropout"] if c["head_dropout"] is None else c["head_dropout"]))
        for _ in range(c["dense"]):
            self.finish.extend([nn.Linear(self.width, self.hidden), nn.ReLU()])
            self.width = self.hidden

    def forward(self, x: Tensor) -> Tensor:
        if self.stacks:
            x = x.transpose(1, 2)
            backward = [stack(x.flip(2)).flip(2) for stack in self.stacks[1:]]
            x = torch.cat([self.stacks[0](x), *backward], 1).transpose(1, 2)
        states = self.recurrent(x)[0]
        if self.score is None:
            return self.finish(torch.cat([states[:, -1, : self.hidden], states[:, 0, self.hidden :]], 1))
        return self.finish((self.score(states).softmax(1) * states).sum(1))


class PlainLoop:
    """The data stays on the device, windows are gathered by index, Adam is fused, and no step waits for the host."""

    def __init__(self, task: Task, device: str) -> None:
        torch.set_flush_denormal(True)
        torch.backends.cuda.matmul.allow_tf32 = True
        self.task, self.windows = task, Windows(task, torch.device(device))

    def train(self, design: Design, seed: int, steps: int, every: int) -> Iterator[nn.Module]:
        """Yields the model every so many steps, with averaged weights if the design has them."""
        torch.manual_seed(seed)
        windows, design = self.windows, design.model_copy(update={"network": f"{__name__}.StockNetwork"})
        model = Forecaster(design, windows.columns, windows.horizon)
        if design.linear == "ridge":
            model.linear.start.copy_(torch.from_numpy(windows.start(design).result()))
        model.to(windows.device)
        kind = torch.optim.AdamW if design.update == "adamw" else torch.optim.Adam
        optimizer = kind(model.parameters(), design.lr, weight_decay=design.weight_decay, fused=True)
        average = torch.optim.swa_utils.AveragedModel(model).module if design.averaging else None
        origins = windows.send(self.task.train)
        passes = math.ceil(steps * design.batch / len(origins))
        order = torch.cat([origins[torch.randperm(len(origins))] for _ in range(passes)]).split(design.batch)
        course, numbers = Course(planned=steps, steps=steps), np.arange(steps)
        shares = averaging_shares(design, course, numbers).tolist()
        for step, rate in enumerate(learning_rates(design, course, numbers)):
            optimizer.param_groups[0]["lr"] = float(rate)
            optimizer.zero_grad()
            inputs = model.train().prepare(*model.samples(*windows.gather(order[step], design.lookback)))
            actual = windows.actual(order[step])
            if model.outputs == 1:
                actual = actual.transpose(1, 2).reshape(-1, windows.horizon, 1)
            each = penalties(design, model.estimate(inputs), actual.nan_to_num())
            (each * penalty_weights(design, actual)).sum().backward()
            if design.clip:
                nn.utils.clip_grad_norm_(model.parameters(), design.clip)
            optimizer.step()
            if average is not None:
                with torch.no_grad():
                    torch._foreach_lerp_(list(average.parameters()), list(model.parameters()), shares[step])
            if (step + 1) % every == 0 or step + 1 == steps:
                yield (model if average is None else average).eval()

    @torch.no_grad()
    def score(self, model: Any, limit: int) -> float:
        units, errors = self.windows.send(self.task.units), []
        for batch in self.windows.send(thin(self.task.val, limit)).split(512):
            forecast = model(*self.windows.gather(batch, model.design.lookback))
            errors.append((forecast - self.windows.actual(batch)) * units)
        return float(torch.cat(errors).square().nanmean())
