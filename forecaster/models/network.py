"""The core network: convolutions, recurrent layers, pooling and dense layers, each of which can be left out."""

from torch import Tensor, nn

from forecaster.errors import InputError
from forecaster.kernels import Dropout
from forecaster.models.blocks.convolution import Convolutions
from forecaster.models.blocks.pooling import AdditiveAttention, DotAttention, FinalState, VariableAttention
from forecaster.models.blocks.recurrent import RecurrentLayer


class Network(nn.Module):
    """Maps windows [batch, steps, inputs] to features [batch, width]."""

    def __init__(
        self,
        inputs: int,
        *,
        conv: str = "causal",
        channels: int = 48,
        kernel: int = 3,
        blocks: int = 2,
        convs_per_block: int = 2,
        residual: bool = True,
        norm: str = "none",
        cell: str = "gru",
        bidirectional: bool = True,
        hidden: int = 32,
        layers: int = 1,
        pooling: str = "additive",
        heads: int = 4,
        key_size: int = 32,
        layer_norm: bool = False,
        variable_attention: bool = False,
        dense: int = 0,
        dropout: float = 0.1,
        head_dropout: float | None = None,
    ) -> None:
        super().__init__()
        head_dropout = dropout if head_dropout is None else head_dropout
        check_choice("conv", conv, ("causal", "centred", "bidirectional", "multiscale", "none"))
        check_choice("norm", norm, ("none", "weight", "batch"))
        check_choice("cell", cell, ("gru", "lstm", "none"))
        check_choice("pooling", pooling, ("additive", "dot", "final"))
        check_counts(1, channels=channels, kernel=kernel, blocks=blocks, convs_per_block=convs_per_block)
        check_counts(1, hidden=hidden, layers=layers, heads=heads, key_size=key_size)
        check_counts(0, dense=dense)
        check_rates(dropout=dropout, head_dropout=head_dropout)
        check_switches(residual=residual, bidirectional=bidirectional)
        check_switches(layer_norm=layer_norm, variable_attention=variable_attention)

        self.encoder = nn.Sequential()  # [steps, batch, inputs] -> [steps, batch, width]
        self.receptive_field: int | None = None  # how many steps the convolutions see
        width, two_way = inputs, False
        if variable_attention:
            self.encoder.add_module("variables", VariableAttention(inputs))
        if conv != "none":
            stacks = Convolutions(inputs, conv, channels, kernel, blocks, convs_per_block, residual, norm, dropout)
            self.encoder.add_module("convolutions", stacks)
            self.receptive_field = stacks.receptive_field
            width, two_way = stacks.width, conv == "bidirectional"
        for index in range(layers if cell != "none" else 0):
            if index:
                self.encoder.add_module(f"dropout{index}", Dropout(dropout))
            layer = RecurrentLayer(width, cell, hidden, bidirectional)
            self.encoder.add_module(f"recurrent{index}", layer)
            width, two_way = layer.width, bidirectional

        self.pool: AdditiveAttention | DotAttention | FinalState
        if pooling == "additive":
            self.pool = AdditiveAttention(width, hidden)
        elif pooling == "dot":
            self.pool = DotAttention(width, heads, key_size, two_way)
        else:
            self.pool = FinalState(two_way)

        self.finish = nn.Sequential(*([nn.LayerNorm(width)] if layer_norm else []), Dropout(head_dropout))
        for _ in range(dense):
            self.finish.extend([nn.Linear(width, hidden), nn.ReLU()])
            width = hidden
        self.width = width

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(self.pool(self.encoder(x.transpose(0, 1))))

    def attention(self, x: Tensor) -> Tensor | None:
        """The weight of each step [batch, steps], or None for a network without attention over time."""
        if isinstance(self.pool, FinalState):
            return None
        return self.pool.weights(self.encoder(x.transpose(0, 1))).T


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"model.{name} is {value!r}; use one of {', '.join(choices)}.")


def check_counts(least: int, **counts: object) -> None:
    for name, value in counts.items():
        if type(value) is not int or value < least:
            raise InputError(f"model.{name} is {value!r}; use a whole number of at least {least}.")


def check_switches(**switches: object) -> None:
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise InputError(f"model.{name} is {value!r}; use true or false.")


def check_rates(**rates: object) -> None:
    for name, value in rates.items():
        if not isinstance(value, int | float) or not 0 <= value < 1:
            raise InputError(f"model.{name} is {value!r}; use a number from 0 up to, but not including, 1.")
