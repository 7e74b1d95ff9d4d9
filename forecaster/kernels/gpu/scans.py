"""The GRU and LSTM scans. One program takes 16 windows through every step in one direction.

The state passes from step to step through global memory, behind a barrier, and the weights are read in tiles from
the cache. So one compiled kernel, with a fixed need for shared memory, serves every hidden size.

`memory` is what must not be rounded between steps, in float32: an LSTM's cell, or a GRU's state.
`gates` keeps four values per unit: an LSTM's gates (input, forget, proposal, output), or a GRU's
(reset, update, proposal) and the state's share of its proposal.
"""

# mypy: allow-untyped-defs, allow-incomplete-defs

import triton
import triton.language as tl

WINDOWS, TILE = tl.constexpr(16), tl.constexpr(64)


@triton.jit
def tanh(x):
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def load_float(pointer, mask):
    return tl.load(pointer, mask, 0.0).to(tl.float32)


@triton.jit
def locate(step, steps, batch, window):
    """The buffers' rows for these windows at the direction's `step`-th step, and which of them exist."""
    direction = tl.program_id(1)
    position = (step + direction * (steps - 1 - 2 * step)) * batch + window
    exists = (window < batch) & (position >= 0) & (position < steps * batch)
    return position * tl.num_programs(1) + direction, exists


@triton.jit(do_not_specialize=["b_input", "b_hidden", "steps", "batch", "hidden"])
def forward_scan_kernel(
    projected, weights, b_input, b_hidden, gates, memory, states, steps, batch, hidden, width, LSTM: tl.constexpr
):
    GATES: tl.constexpr = 4 if LSTM else 3
    window = tl.program_id(0) * WINDOWS + tl.arange(0, WINDOWS)[:, None]
    weights += tl.program_id(1) * GATES * width * width
    b_input += tl.program_id(1) * GATES * hidden
    b_hidden += tl.program_id(1) * GATES * hidden
    for step in range(steps):
        row, present = locate(step, steps, batch, window)
        previous_row, has_previous = locate(step - 1, steps, batch, window)
        for first_unit in range(0, width, TILE):
            unit = first_unit + tl.arange(0, TILE)[None, :]
            inside, real = present & (unit < width), unit < hidden
            terms = projected + row * GATES * width + unit
            x0 = load_float(terms, inside) + load_float(b_input + unit, real)
            x1 = load_float(terms + width, inside) + load_float(b_input + hidden + unit, real)
            x2 = load_float(terms + 2 * width, inside) + load_float(b_input + 2 * hidden + unit, real)
            zeros = tl.zeros((WINDOWS, TILE), tl.float32)
            h0 = zeros + load_float(b_hidden + unit, real)
            h1 = zeros + load_float(b_hidden + hidden + unit, real)
            h2 = zeros + load_float(b_hidden + 2 * hidden + unit, real)
            if LSTM:
                x3 = load_float(terms + 3 * width, inside) + load_float(b_input + 3 * hidden + unit, real)
                h3 = zeros + load_float(b_hidden + 3 * hidden + unit, real)
            remembered = load_float(memory + previous_row * width + unit, has_previous & (unit < width))

            for first_inner in range(0, width, TILE):
                inner = first_inner + tl.arange(0, TILE)
                state = tl.load(
                    states + previous_row * width + inner[None, :], has_previous & (inner[None, :] < width), 0.0
                )
                tile, exists = weights + unit * width + inner[:, None], (unit < width) & (inner[:, None] < width)
                h0 = tl.dot(state, tl.load(tile, exists, 0.0), h0)
                h1 = tl.dot(state, tl.load(tile + width * width, exists, 0.0), h1)
                h2 = tl.dot(state, tl.load(tile + 2 * width * width, exists, 0.0), h2)
                if LSTM:
                    h3 = tl.dot(state, tl.load(tile + 3 * width * width, exists, 0.0), h3)

            gate0, gate1 = tl.sigmoid(x0 + h0), tl.sigmoid(x1 + h1)
            if LSTM:
                proposal, gate3 = tanh(x2 + h2), tl.sigmoid(x3 + h3)
                remembered = gate1 * remembered + gate0 * proposal
                new_state = gate3 * tanh(remembered)
            else:
                proposal, gate3 = tanh(x2 + gate0 * h2), h2
                remembered = proposal + gate1 * (remembered - proposal)
                new_state = remembered
            kept = gates + row * 4 * width + unit
            tl.store(kept, gate0, inside)
            tl.store(kept + width, gate1, inside)
            tl.store(kept + 2 * width, proposal, inside)
            tl.store(kept + 3 * width, gate3, inside)
            tl.store(memory + row * width + unit, remembered, inside)
            tl.store(states + row * width + unit, new_state, inside)
        tl.debug_barrier()  # the next step reads what other threads of this program have just stored


@triton.jit(do_not_specialize=["steps", "batch", "hidden"])
def backward_scan_kernel(
    dout, weights, gates, memory, dmemory, dinput_terms, dstate_terms, steps, batch, hidden, width, LSTM: tl.constexpr
):
    """`dmemory` carries each step's gradient for the previous step's memory."""
    terms = (4 if LSTM else 3) * width
    window = tl.program_id(0) * WINDOWS + tl.arange(0, WINDOWS)[:, None]
    weights += tl.program_id(1) * terms * width
    for done in range(steps):
        step = steps - 1 - done
        row, present = locate(step, steps, batch, window)
        previous_row, has_previous = locate(step - 1, steps, batch, window)
        next_row, has_next = locate(step + 1, steps, batch, window)
        for first_unit in range(0, width, TILE):
            unit = first_unit + tl.arange(0, TILE)[None, :]
            inside = present & (unit < width)
            kept = gates + row * 4 * width + unit
            gate0, gate1 = load_float(kept, inside), load_float(kept + width, inside)
            proposal, gate3 = load_float(kept + 2 * width, inside), load_float(kept + 3 * width, inside)
            previous = load_float(memory + previous_row * width + unit, has_previous & (unit < width))
            carried = load_float(dmemory + next_row * width + unit, has_next & (unit < width))

            dstate = load_float(dout + row * hidden + unit, present & (unit < hidden))
            for first_inner in range(0, terms, TILE):
                inner = first_inner + tl.arange(0, TILE)
                at = next_row * terms + inner[None, :]
                dnext = tl.load(dstate_terms + at, has_next & (inner[None, :] < terms), 0.0)
                tile = tl.load(weights + inner[:, None] * width + unit, (inner[:, None] < terms) & (unit < width), 0.0)
                dstate = tl.dot(dnext, tile, dstate)

            term = row * terms + unit
            if LSTM:
                squashed = tanh(load_float(memory + row * width + unit, inside))
                dremembered = carried + dstate * gate3 * (1 - squashed * squashed)
                d0 = dremembered * proposal * gate0 * (1 - gate0)
                d1 = dremembered * previous * gate1 * (1 - gate1)
                d2 = dremembered * gate0 * (1 - proposal * proposal)
                tl.store(dinput_terms + term + 3 * width, dstate * squashed * gate3 * (1 - gate3), inside)
            else:
                dremembered = carried + dstate
                d2 = dremembered * (1 - gate1) * (1 - proposal * proposal)
                d0 = d2 * gate3 * gate0 * (1 - gate0)
                d1 = dremembered * (previous - proposal) * gate1 * (1 - gate1)
                tl.store(dstate_terms + term, d0, inside)
                tl.store(dstate_terms + term + width, d1, inside)
                tl.store(dstate_terms + term + 2 * width, d2 * gate0, inside)
            tl.store(dinput_terms + term, d0, inside)
            tl.store(dinput_terms + term + width, d1, inside)
            tl.store(dinput_terms + term + 2 * width, d2, inside)
            tl.store(dmemory + row * width + unit, dremembered * gate1, inside)
        tl.debug_barrier()  # as in the forward scan
