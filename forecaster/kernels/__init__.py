"""Fast versions of the networks' operators, and the switches that choose between them."""

from forecaster.kernels.modes import mixed_precision, stock_ops
from forecaster.kernels.noise import Dropout, Noise
from forecaster.kernels.ops import prepare

__all__ = ["Dropout", "Noise", "mixed_precision", "prepare", "stock_ops"]
