"""The GRU and LSTM scans. One program takes 16 windows through every step in one direction.

A narrow scan, of one tile of units, keeps its weights and its state on the chip. A wide one passes the state from step
to step through global memory, behind a barrier, and reads the weights in tiles from the cache, so its need for shared
memory does not grow with the hidden size.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs

import triton
import triton.language as tl

from forecaster.kernels.gpu.cells import advance, load_float, load_gates, retreat
from forecaster.kernels.modes import SCAN_TILE

WINDOWS, TILE = tl.constexpr(16), tl.constexpr(SCAN_TILE)

forward_scan = triton.jit(do_not_specialize=["b_input", "b_hidden", "steps", "batch", "hidden"])
backward_scan = triton.jit(do_not_specialize=["steps", "batch"])


@triton.jit
def locate(step, steps, batch):
    """The buffers' rows for this program's windows at the direction's `step`-th step, and which of them exist."""
    window, direction = tl.program_id(0) * WINDOWS + tl.arange(0, WINDOWS)[:, None], tl.program_id(1)
    position = (step + direction * (steps - 1 - 2 * step)) * batch + window
    exists = (window < batch) & (position >= 0) & (position < steps * batch)
    return position * tl.num_programs(1) + direction, exists


@triton.jit
def load_biases(biases, unit, hidden, LSTM: tl.constexpr):
    b0, b1, b2, b3 = load_gates(
        biases + tl.program_id(1) * (4 if LSTM else 3) * hidden + unit, hidden, unit < hidden, LSTM
    )
    zeros = tl.zeros((WINDOWS, TILE), tl.float32)
    return zeros + b0, zeros + b1, zeros + b2, zeros + b3


@triton.jit
def load_weights(weights, output, feature, width, LSTM: tl.constexpr):
    tile = weights + (tl.program_id(1) * (4 if LSTM else 3) * width + output) * width + feature
    return load_gates(tile, width * width, (output < width) & (feature < width), LSTM)


@forward_scan
def narrow_forward_kernel(
    projected, weights, b_input, b_hidden, gates, memory, states, steps, batch, hidden, width, LSTM: tl.constexpr
):
    unit = tl.arange(0, TILE)[None, :]
    w0, w1, w2, w3 = load_weights(weights, unit, tl.arange(0, TILE)[:, None], width, LSTM)
    b0, b1, b2, b3 = load_biases(b_input, unit, hidden, LSTM)
    c0, c1, c2, c3 = load_biases(b_hidden, unit, hidden, LSTM)
    state, remembered = tl.zeros((WINDOWS, TILE), states.dtype.element_ty), tl.zeros((WINDOWS, TILE), tl.float32)
    for step in tl.range(steps, num_stages=3):  # fetches the next steps' inputs meanwhile
        row, present = locate(step, steps, batch)
        h0, h1, h2 = tl.dot(state, w0, c0), tl.dot(state, w1, c1), tl.dot(state, w2, c2)
        h3 = tl.dot(state, w3, c3) if LSTM else c3
        state, remembered = advance(
            projected, gates, memory, states, row, unit, width, present & (unit < width),
            b0, b1, b2, b3, h0, h1, h2, h3, remembered, LSTM,
        )  # fmt: skip


@forward_scan
def wide_forward_kernel(
    projected, weights, b_input, b_hidden, gates, memory, states, steps, batch, hidden, width, LSTM: tl.constexpr
):
    for step in range(steps):
        row, present = locate(step, steps, batch)
        previous_row, has_previous = locate(step - 1, steps, batch)
        for first_unit in range(0, width, TILE):
            unit = first_unit + tl.arange(0, TILE)[None, :]
            b0, b1, b2, b3 = load_biases(b_input, unit, hidden, LSTM)
            h0, h1, h2, h3 = load_biases(b_hidden, unit, hidden, LSTM)
            remembered = load_float(memory + previous_row * width + unit, has_previous & (unit < width))
            for first_inner in range(0, width, TILE):
                inner = first_inner + tl.arange(0, TILE)
                at = previous_row * width + inner[None, :]
                state = tl.load(states + at, has_previous & (inner[None, :] < width), 0.0)
                w0, w1, w2, w3 = load_weights(weights, unit, inner[:, None], width, LSTM)
                h0, h1, h2 = tl.dot(state, w0, h0), tl.dot(state, w1, h1), tl.dot(state, w2, h2)
                if LSTM:
                    h3 = tl.dot(state, w3, h3)
            advance(
                projected, gates, memory, states, row, unit, width, present & (unit < width),
                b0, b1, b2, b3, h0, h1, h2, h3, remembered, LSTM,
            )  # fmt: skip
        tl.debug_barrier()  # the next step reads what other threads of this program have just stored


@backward_scan
def narrow_backward_kernel(
    dout, weights, gates, memory, dmemory, dinput_terms, dstate_terms, steps, batch, width, LSTM: tl.constexpr
):
    unit = tl.arange(0, TILE)[None, :]
    w0, w1, w2, w3 = load_weights(weights, tl.arange(0, TILE)[:, None], unit, width, LSTM)
    dstate, carried = tl.zeros((WINDOWS, TILE), tl.float32), tl.zeros((WINDOWS, TILE), tl.float32)
    for done in tl.range(steps, num_stages=3):
        row, present = locate(steps - 1 - done, steps, batch)
        previous_row, has_previous = locate(steps - 2 - done, steps, batch)
        inside = present & (unit < width)
        previous = load_float(memory + previous_row * width + unit, has_previous & (unit < width))
        dstate += load_float(dout + row * width + unit, inside)
        d0, d1, d2, d3, carried = retreat(
            gates, memory, dinput_terms, dstate_terms, row, unit, width, inside, previous, dstate, carried, LSTM
        )
        dstate = tl.dot(d2.to(w2.dtype), w2, tl.dot(d1.to(w1.dtype), w1, tl.dot(d0.to(w0.dtype), w0)))
        if LSTM:
            dstate = tl.dot(d3.to(w3.dtype), w3, dstate)


@backward_scan
def wide_backward_kernel(
    dout, weights, gates, memory, dmemory, dinput_terms, dstate_terms, steps, batch, width, LSTM: tl.constexpr
):
    """`dmemory` carries each step's gradient for the previous step's memory."""
    terms = (4 if LSTM else 3) * width
    weights += tl.program_id(1) * terms * width
    for done in range(steps):
        row, present = locate(steps - 1 - done, steps, batch)
        previous_row, has_previous = locate(steps - 2 - done, steps, batch)
        next_row, has_next = locate(steps - done, steps, batch)
        for first_unit in range(0, width, TILE):
            unit = first_unit + tl.arange(0, TILE)[None, :]
            inside = present & (unit < width)
            previous = load_float(memory + previous_row * width + unit, has_previous & (unit < width))
            carried = load_float(dmemory + next_row * width + unit, has_next & (unit < width))
            dstate = load_float(dout + row * width + unit, inside)
            for first_inner in range(0, terms, 2 * TILE):
                inner = first_inner + tl.arange(0, 2 * TILE)
                at = next_row * terms + inner[None, :]
                dnext = tl.load(dstate_terms + at, has_next & (inner[None, :] < terms), 0.0)
                tile = tl.load(weights + inner[:, None] * width + unit, (inner[:, None] < terms) & (unit < width), 0.0)
                dstate = tl.dot(dnext, tile, dstate)
            _, _, _, _, carried = retreat(
                gates, memory, dinput_terms, dstate_terms, row, unit, width, inside, previous, dstate, carried, LSTM
            )
            tl.store(dmemory + row * width + unit, carried, inside)
        tl.debug_barrier()  # as in the forward scan
