"""What a CUDA graph is to a GPU: a step's arithmetic, recorded once and replayed on fixed memory.

A small network's step spends about a third of its time in Python, autograd, views and allocations. A replay has none
of them. The recorded work must call the same operators on the same shapes every time, and keep its state in older
tensors.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from forecaster.kernels.cpu.arena import Buffer, arrange
from forecaster.kernels.modes import setting

aten = torch.ops.aten
ALLOCATORS = (aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided)
COPIERS = (aten.clone, aten._to_copy)
CONSTANTS = (aten.zeros, aten.zeros_like, aten.new_zeros, aten.scalar_tensor)
LARGEST_ARENA = 2**26  # bytes; a larger step is all arithmetic, so a replay would only hold more memory

type Work = Callable[[], object]

_recorder: ContextVar[_Recorder | None] = ContextVar("recorder", default=None)


def record(work: Work) -> Work:
    """Do the work, and return a way to do it again: the work itself, if a replay would be wrong or no faster."""
    with _Recorder() as recorder, setting(_recorder, recorder):
        work()
    size = arrange(recorder.buffers)
    if size > LARGEST_ARENA or recorder.alive or recorder.reads_values:
        return work
    arena = torch.empty(size, dtype=torch.uint8).untyped_storage()
    place = partial(_map, _Operand, lambda operand: operand.within(arena))
    with torch.inference_mode():  # such tensors skip autograd's bookkeeping altogether
        calls = [partial(function, *place(args), **place(keywords)) for function, args, keywords in recorder.calls]

    @torch.inference_mode()
    @torch.enable_grad()  # or oneDNN's LSTM would not keep what its gradient needs
    def replay() -> None:
        for call in calls:
            call()

    return replay


def on_host(work: Work) -> None:
    """Do something that involves no torch operator, now and at this point of every replay."""
    work()
    if recorder := _recorder.get():
        recorder.calls.append((work, (), {}))


@dataclass(slots=True)
class _Operand:
    """A tensor that the recorded work made itself."""

    buffer: Buffer
    dtype: torch.dtype
    offset: int
    shape: Sequence[int]
    strides: Sequence[int]

    def within(self, arena: torch.UntypedStorage) -> Tensor:
        offset = self.buffer.start // self.dtype.itemsize + self.offset
        return torch.empty(0, dtype=self.dtype).set_(arena, offset, self.shape, self.strides)


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Callable[..., object], Sequence[Any], dict[str, Any]]] = []
        self.buffers: list[Buffer] = []
        # Any that outlives the work is state, which a replay would not update.
        self.alive: WeakKeyDictionary[torch.UntypedStorage, Buffer] = WeakKeyDictionary()
        self.reads_values = False  # Python may then decide differently next time

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping torch's compiler means importing it, which takes seconds

    def __torch_dispatch__(self, operator: Any, _: Any, arguments: Sequence[Any] = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        result = operator(*arguments, **keywords)
        results = result if isinstance(result, tuple | list) else [result]
        if operator._schema.is_mutable:
            if torch.Tag.inplace_view not in operator.tags:
                self._add(_direct(operator), *arguments, **keywords)
        elif not _share_memory(results[0], arguments[0]):  # a view needs no call
            self._add_new(operator, results, arguments, keywords)
        return result

    def _add_new(self, operator: Any, results: Sequence[Any], arguments: Sequence[Any], keywords: Any) -> None:
        """An operator that returns new tensors has to write into their buffers instead."""
        for each in results:
            if isinstance(each, Tensor):
                self.buffers.append(Buffer(each.untyped_storage().nbytes(), len(self.calls), len(self.calls)))
                self.alive[each.untyped_storage()] = self.buffers[-1]
            elif each is not None:
                self.reads_values = True
        if operator.overloadpacket in COPIERS:
            self._add(Tensor.copy_, results[0], arguments[0])
        elif operator.overloadpacket in ALLOCATORS:
            pass
        elif operator.overloadpacket in CONSTANTS:
            self._add(Tensor.fill_, results[0], arguments[0] if operator.overloadpacket is aten.scalar_tensor else 0)
        elif writer := _writer(operator):
            self._add(_direct(writer), *arguments, **keywords, **dict(zip(_outputs(writer), results, strict=True)))
        else:
            self._add(_compute_and_copy, operator, results, *arguments, **keywords)

    def _add(self, function: Callable[..., object], /, *arguments: Any, **keywords: Any) -> None:
        self.calls.append((function, _map(Tensor, self._note, arguments), _map(Tensor, self._note, keywords)))

    def _note(self, tensor: Tensor) -> Tensor | _Operand:
        buffer = self.alive.get(tensor.untyped_storage())
        if buffer is None:
            return tensor.detach()
        buffer.last, buffer.size = len(self.calls), tensor.untyped_storage().nbytes()  # it may have been resized
        return _Operand(buffer, tensor.dtype, int(tensor.storage_offset()), tensor.shape, tensor.stride())


def _share_memory(one: Any, other: Any) -> bool:
    return isinstance(one, Tensor) and isinstance(other, Tensor) and one.untyped_storage() is other.untyped_storage()


@cache
def _writer(operator: Any) -> Any:
    """The overload that writes into given tensors, unless torch generated it: that one computes and copies too."""

    def inputs(overload: Any) -> list[str]:
        return [f"{argument.type} {argument.name}" for argument in overload._schema.arguments if not argument.is_out]

    if operator is aten.mul.Scalar:  # from autograd's formulas; the writer for two tensors takes a number too
        return aten.mul.out
    overloads = [getattr(operator.overloadpacket, name) for name in operator.overloadpacket.overloads()]
    writers = [one for one in overloads if one._schema.is_mutable and torch.Tag.generated not in one.tags]
    return next((one for one in writers if inputs(one) == inputs(operator)), None)


@cache
def _direct(operator: Any) -> Any:
    """torch's own function or method for an operator that writes, if any: it reads its arguments much faster."""
    outputs = _outputs(operator)
    if outputs not in ([], ["out"]):
        return operator
    owner = torch._C._VariableFunctions if outputs else torch._C.TensorBase
    return getattr(owner, operator.overloadpacket.__name__, operator)


def _outputs(operator: Any) -> list[str]:
    return [argument.name for argument in operator._schema.arguments if argument.is_out]


def _compute_and_copy(operator: Any, targets: Sequence[Tensor | None], /, *arguments: Any, **keywords: Any) -> None:
    result = operator(*arguments, **keywords)
    for target, value in zip(targets, [result] if isinstance(result, Tensor) else result, strict=True):
        if target is not None:
            target.copy_(value)


def _map(kind: type, change: Callable[[Any], Any], value: Any) -> Any:
    """As torch's tree_map_only, which would make a recording take half as long again."""
    if isinstance(value, list | tuple):
        return [_map(kind, change, item) for item in value]
    if isinstance(value, dict):
        return {name: _map(kind, change, item) for name, item in value.items()}
    return change(value) if isinstance(value, kind) else value
