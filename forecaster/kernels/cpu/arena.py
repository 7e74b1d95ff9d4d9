"""Places for a step's temporary tensors in one block of memory, which is reused so that it stays in the cache."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import dataclass

ALIGNMENT = 64  # bytes, as from torch's allocator; some products round differently on unaligned operands


@dataclass(slots=True)
class Buffer:
    size: int  # bytes
    first: int  # the first and last calls that use it
    last: int
    start: int = 0

    @property
    def end(self) -> int:
        return self.start + self.size + -self.size % ALIGNMENT


def arrange(buffers: Sequence[Buffer]) -> int:
    """Give each buffer, in order of first use, the lowest start that is free. Returns the bytes that all need."""
    in_use: list[Buffer] = []  # by start
    for buffer in buffers:
        in_use = [other for other in in_use if other.last >= buffer.first]
        for other in in_use:
            if buffer.end <= other.start:
                break
            buffer.start = max(buffer.start, other.end)
        insort(in_use, buffer, key=lambda one: one.start)
    return max((buffer.end for buffer in buffers), default=0)
