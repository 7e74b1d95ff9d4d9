"""Building the ONNX graph: the scaling, every member and their average, with weights in float32 or int8."""

import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from forecaster.data.encoder import LARGEST
from forecaster.kernels import stock_ops
from forecaster.serving.predictor import Predictor

OPSET = 17
SMALLEST_QUANTISED = 256  # values; anything smaller is a bias or weighs less than its scales

Inputs = dict[str, np.ndarray]


class Whole(nn.Module):
    """Unscaled features to a forecast in original units.

    The scaling is in float64, since float32 cannot tell 1e9 from 1e9 + 10. The networks are in float32.
    """

    center: Tensor
    scale: Tensor
    floor: Tensor

    def __init__(self, predictor: Predictor, center: np.ndarray, scale: np.ndarray, names: list[str]) -> None:
        super().__init__()
        models, shares, floor = predictor.models, predictor.stored.ensemble.shares, predictor.card.encoder.floor
        self.models, self.names = nn.ModuleList(models), names
        self.shares = [share / sum(shares) for share in shares]
        self.columns, self.horizon = models[0].columns, models[0].horizon
        self.lookbacks = [model.design.lookback for model in models]
        self.register_buffer("center", torch.tensor(center[:, None]))  # [series, 1, features]
        self.register_buffer("scale", torch.tensor(scale[:, None]))
        self.register_buffer("floor", torch.tensor(floor))  # [targets]

    def forward(self, *tensors: Tensor) -> Tensor:
        inputs, columns = dict(zip(self.names, tensors, strict=True)), self.columns
        center, scale = self.center, self.scale
        if "series" in inputs:
            center, scale = center.index_select(0, inputs["series"]), scale.index_select(0, inputs["series"])

        def scaled(values: Tensor, first: int) -> Tensor:
            return ((values - center[:, :, first:]) / scale[:, :, first:]).float().clamp(-LARGEST, LARGEST)

        window = scaled(inputs["window"], 0)
        if columns.ahead:
            future = scaled(inputs["future"], columns.total - columns.ahead)
        else:
            future = window.new_zeros(window.shape[0], self.horizon, 0)
        members = zip(self.models, self.lookbacks, self.shares, strict=True)
        each = [share * model(window[:, -steps:], future) for model, steps, share in members]
        mean = sum(each[1:], each[0])
        return (mean.double() * scale[:, :, : columns.targets] + center[:, :, : columns.targets]).maximum(self.floor)


def trace(whole: Whole, example: Inputs) -> onnx.ModelProto:
    traced = io.BytesIO()
    # The tracing exporter keeps a recurrent layer as one operator and takes under a second.
    # It warns of every branch on a shape; the caller checks the result instead.
    with stock_ops(), torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            whole.eval(),
            tuple(map(torch.from_numpy, example.values())),
            traced,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=list(example),
            output_names=["forecast"],
            dynamic_axes={name: {0: "batch"} for name in [*example, "forecast"]},
        )
    model = _folded(traced.getvalue())
    # The exporter drops an input that these networks ignore, and cannot always infer the output's shape.
    del model.graph.input[:], model.graph.output[:]
    model.graph.input.extend(_declared(name, array) for name, array in example.items())
    model.graph.output.append(_declared("forecast", np.empty((1, whole.horizon, whole.columns.targets))))
    return model


def quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """The same graph with int8 weights, which a runtime multiplies out as it loads them.

    Unlike dynamic quantisation, this reaches the GRU, and a forecast does not depend on the rest of its batch.
    """
    result = onnx.ModelProto()
    result.CopyFrom(model)
    graph = result.graph
    del graph.initializer[:], graph.node[:]
    for tensor in model.graph.initializer:
        weight = numpy_helper.to_array(tensor)
        if weight.dtype != np.float32 or weight.size < SMALLEST_QUANTISED or weight.ndim < 2:
            graph.initializer.append(tensor)
            continue
        largest = np.abs(weight).max(int(np.argmax(weight.shape)), keepdims=True)  # a scale for each longest row
        step = np.maximum(largest / 127, np.finfo(np.float32).tiny)
        whole, scale, cast = (f"{tensor.name}.{part}" for part in ("int8", "scale", "float"))
        graph.initializer.append(numpy_helper.from_array(np.rint(weight / step).astype(np.int8), whole))
        graph.initializer.append(numpy_helper.from_array(step, scale))
        graph.node.append(helper.make_node("Cast", [whole], [cast], to=onnx.TensorProto.FLOAT))
        graph.node.append(helper.make_node("Mul", [cast, scale], [tensor.name]))
    graph.node.extend(model.graph.node)
    return result


def session(model: bytes, options: onnxruntime.SessionOptions | None = None) -> onnxruntime.InferenceSession:
    """On one core, and silent: failures are raised."""
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _declared(name: str, like: np.ndarray) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(like.dtype), ["batch", *like.shape[1:]])


def _folded(traced: bytes) -> onnx.ModelProto:
    """With whatever depends on weights alone computed once. The basic level uses only standard operators."""
    with tempfile.TemporaryDirectory() as scratch:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(Path(scratch, "folded.onnx"))
        session(traced, options)
        model = onnx.load(options.optimized_model_filepath)
    del model.opset_import[:], model.graph.value_info[:]  # onnxruntime lists all of its own operator sets
    model.opset_import.append(helper.make_opsetid("", OPSET))
    return model
