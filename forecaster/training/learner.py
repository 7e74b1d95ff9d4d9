"""One candidate's model, optimizer state and training step.

The step reads its batch and learning rate from tables on the device and never talks to the host, so the same
code runs eagerly on a CPU and as a CUDA graph. All parameters are views into one flat tensor, which makes
clipping, Adam and weight averaging one operation each.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, islice

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from forecaster.kernels import Noise, mixed_precision
from forecaster.models.forecaster import Forecaster
from forecaster.training.jobs import Course, Train
from forecaster.training.losses import training_loss
from forecaster.training.schedule import batches, learning_rates
from forecaster.training.windows import Windows

TABLE_STEPS = 256
ALIGNMENT = 16  # elements; vectorised kernels want aligned weights


class Learner:
    def __init__(self, job: Train, windows: Windows) -> None:
        self.design, self.windows = job.design, windows
        design, device = job.design, windows.device
        weight_seed, batch_seed, noise_seed = np.random.SeedSequence(job.seed).generate_state(3).tolist()
        # Stock modules draw their first weights from the host's default generator. Nothing else runs meanwhile.
        torch.default_generator.manual_seed(weight_seed)
        self.model = Forecaster(design, windows.columns, windows.horizon)
        if self.model.linear is not None and design.linear == "ridge":
            self.model.linear.start.copy_(torch.from_numpy(windows.ridge(design.lookback, design.level)))
        self.model.to(device)
        self.noise = Noise(noise_seed, device)
        self.noise.attach(self.model)
        self._flatten_parameters()
        self.moments = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.average = self.weights.clone() if design.averaging else None
        self.average_rate = 1 / max(1.0, design.averaging * job.course.planned)
        self.steps_taken = torch.zeros((), device=device)
        self.loss_sum = torch.zeros((), device=device)

        self.rng = np.random.default_rng(batch_seed)
        self.batches = batches(windows.task.train, design, self.rng)
        self.cursor = torch.zeros(1, dtype=torch.int64, device=device)
        self.rate_table = torch.zeros(TABLE_STEPS, device=device)
        self.batch_table = torch.zeros(TABLE_STEPS, 2, design.batch, dtype=torch.int64, device=device)

    def load(self, course: Course, first: int, count: int) -> None:
        """Fill the tables for the next `count` steps."""
        targets = self.windows.columns.targets
        table = [(origins, self.rng.integers(targets, size=len(origins))) for origins in islice(self.batches, count)]
        self.batch_table[:count] = self.windows.send(np.array(table))
        rates = learning_rates(self.design, course, np.arange(first, first + count))
        self.rate_table[:count] = self.windows.send(rates)
        self.cursor.zero_()

    def step(self) -> None:
        window, future, actual = self._batch()
        with mixed_precision(self.windows.device):
            forecast = self.model(window, future)
        loss = training_loss(self.design, forecast, actual)
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            torch._foreach_copy_(self.gradient_views, gradients)
            self._update()
            self.loss_sum += loss
            self.cursor += 1
            self.noise.advance()

    @contextmanager
    def evaluating(self) -> Iterator[Forecaster]:
        """The model as it would be delivered: without dropout, and with the averaged weights if there are any."""
        current = self.weights.clone()
        if self.average is not None:
            self.weights.copy_(self.average)
        yield self.model.eval()
        self.weights.copy_(current)
        self.model.train()

    def _batch(self) -> tuple[Tensor, Tensor, Tensor]:
        origins, picks = self.batch_table.index_select(0, self.cursor)[0]
        window, future = self.windows.gather(origins, self.design.lookback)
        actual = self.windows.actual(origins)
        targets = self.windows.columns.targets
        if self.model.outputs < targets:  # one target of each window, so a step costs the same however many there are
            own = window.take_along_dim(picks[:, None, None], 2)
            window = torch.cat([own, window[:, :, targets:]], 2)
            actual = actual.take_along_dim(picks[:, None, None], 2)
        return window, future, actual

    def _update(self) -> None:
        design = self.design
        if design.clip:
            self.gradient *= (design.clip / (torch.linalg.vector_norm(self.gradient) + 1e-6)).clamp(max=1)
        adam(
            [self.weights],
            [self.gradient],
            [self.moments[0]],
            [self.moments[1]],
            [],
            [self.steps_taken],
            lr=self.rate_table.index_select(0, self.cursor)[0],
            weight_decay=design.weight_decay,
            decoupled_weight_decay=design.update == "adamw",
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            fused=True,
            amsgrad=False,
            maximize=False,
        )
        if self.average is not None:  # a plain mean at first, so that the untrained weights do not linger
            self.average.lerp_(self.weights, self.steps_taken.reciprocal().clamp(min=self.average_rate))

    def _flatten_parameters(self) -> None:
        self.parameters = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        sizes = [-(-parameter.numel() // ALIGNMENT) * ALIGNMENT for parameter in self.parameters]
        self.weights = torch.zeros(sum(sizes), device=self.windows.device)
        self.gradient = torch.zeros_like(self.weights)
        self.gradient_views = []
        for parameter, start in zip(self.parameters, accumulate(sizes, initial=0), strict=False):
            place = slice(start, start + parameter.numel())
            parameter.data = self.weights[place].view_as(parameter).copy_(parameter.detach())
            self.gradient_views.append(self.gradient[place].view_as(parameter))
