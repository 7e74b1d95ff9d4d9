"""One candidate's model, optimizer state and training step.

The step never talks to the host, so it can be replayed from a tape on a CPU and as a CUDA graph. All parameters are
views into one flat tensor, which makes clipping, Adam and weight averaging one operation each.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from forecaster.kernels import Noise, mixed_precision
from forecaster.models.forecaster import Forecaster
from forecaster.models.network import Network
from forecaster.training.feed import Feed, Meal
from forecaster.training.flat import ALIGNMENT, Layout
from forecaster.training.jobs import Train, Weights
from forecaster.training.losses import penalties
from forecaster.training.windows import Windows

# Fused Adam gives each 65,536 values of a tensor to one of a GPU's multiprocessors. In pieces, many share the work.
PIECES = {"cpu": 1, "cuda": 16}


class Learner:
    def __init__(self, job: Train, windows: Windows) -> None:
        self.design, self.windows = job.design, windows
        design, device = job.design, windows.device
        weight_seed, batch_seed, noise_seed = np.random.SeedSequence(job.seed).generate_state(3).tolist()
        # Stock modules draw their first weights from the host's default generator. Nothing else runs meanwhile.
        torch.default_generator.manual_seed(weight_seed)
        self.model = Forecaster(design, windows.columns, windows.horizon)
        if self.model.linear is not None and design.linear == "ridge":
            self.model.linear.start.copy_(torch.from_numpy(windows.start(design).result()))
        self.has_plug_in = type(self.model.core) is not Network
        self._flatten_parameters()
        self.model.to(device)
        self.noise = Noise(noise_seed, device)
        self.noise.attach(self.model)
        self.feed = Feed(self.model, windows, job.course, batch_seed)
        self.losses = torch.zeros_like(self.feed.columns[-1][0])  # summed over steps

        pieces = PIECES[device.type]
        self.gradient, *moments = torch.zeros(3, self.layout.size, device=device)
        self.zeros = torch.zeros(ALIGNMENT, device=device)
        self.adam_state = [list(flat.chunk(pieces)) for flat in (self.weights, self.gradient, *moments)]
        self.steps_taken = list(torch.zeros(pieces, device=device))
        self.average = self.weights.clone() if design.averaging else None

    def step(self) -> None:
        meal = self.feed.take()
        with mixed_precision(self.windows.device):
            estimate = self.model.estimate(meal.inputs)
        each = penalties(self.design, estimate, meal.wanted)
        gradients = torch.autograd.grad(each, self.parameters, meal.weights, materialize_grads=True)
        with torch.no_grad():
            self.layout.join(gradients, self.zeros, self.gradient)
            self._update(meal)
            self.losses.addcmul_(each, meal.weights)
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

    def snapshot(self) -> list[Tensor]:
        """A copy of the model's state: the flat weights, then whatever is not trained."""
        return [tensor.clone() for tensor in (self.weights, *self._untrained().values())]

    def named(self, snapshot: list[np.ndarray]) -> Weights:
        views = self.layout.views(torch.from_numpy(snapshot[0]))
        trained = {id(parameter): view.numpy() for parameter, view in zip(self.parameters, views, strict=True)}
        others = dict(zip(self._untrained(), snapshot[1:], strict=True))
        state = self.model.state_dict(keep_vars=True)
        return {name: others[name] if name in others else trained[id(tensor)] for name, tensor in state.items()}

    def _untrained(self) -> dict[str, Tensor]:
        state = self.model.state_dict(keep_vars=True)
        return {name: tensor for name, tensor in state.items() if not tensor.requires_grad}

    def _update(self, meal: Meal) -> None:
        design, (weights, gradients, means, squares) = self.design, self.adam_state
        adam(
            weights,
            gradients,
            means,
            squares,
            [],
            self.steps_taken,
            grad_scale=(torch.linalg.vector_norm(self.gradient) / design.clip).clamp(min=1) if design.clip else None,
            lr=meal.learning_rate,
            weight_decay=design.weight_decay,
            decoupled_weight_decay=design.update == "adamw",
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            fused=True,
            amsgrad=False,
            maximize=False,
        )
        if self.average is not None:
            self.average.lerp_(self.weights, meal.averaging_share)

    def _flatten_parameters(self) -> None:
        """This also moves them to the device, in one copy."""
        self.parameters = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        self.layout = Layout([parameter.shape for parameter in self.parameters], PIECES[self.windows.device.type])
        for module in self.model.modules():
            if isinstance(module, torch.nn.RNNBase):  # a plug-in's would move its weights out, to a buffer of cuDNN's
                module.flatten_parameters = lambda: None  # type: ignore[method-assign]
        flat = torch.zeros(self.layout.size)
        with torch.no_grad():
            self.layout.join(self.parameters, torch.zeros(ALIGNMENT), flat)
        self.weights = flat.to(self.windows.device)
        for parameter, view in zip(self.parameters, self.layout.views(self.weights), strict=True):
            parameter.data = view
