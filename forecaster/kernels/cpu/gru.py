"""A GRU layer on a CPU.

Both directions advance in one batched product per step. The batch is the innermost axis, so each gate is one
contiguous run and vectorises whatever the hidden size. Buffers are [steps, directions, features, batch] in the
order that each direction visits the steps. All that does not depend on the previous step is done outside the loops.
"""

from typing import Any

import torch
from torch import Tensor

from forecaster.kernels.cpu.activations import ONE, tanh_

# A bfloat16 product has a fixed cost that only larger states repay. Counted in multiplications per gate.
LEAST_WORK_FOR_BFLOAT16 = 56 * 56 * 64


def reorder(target: Tensor, sequence: Tensor, direction: int) -> None:
    """Copy from time order to the order in which a direction visits the steps, or back."""
    if direction:  # step by step, as a flip would take a second pass
        torch._foreach_copy_(target.unbind(), sequence.unbind()[::-1])
    else:
        target.copy_(sequence)


def feature_rows(buffer: Tensor, dtype: torch.dtype) -> Tensor:
    """[steps, directions, features, batch] -> [directions, features, steps * batch], for products over all steps."""
    moved = buffer.permute(1, 2, 0, 3)
    return moved.new_empty(moved.shape, dtype=dtype).copy_(moved).flatten(2)


class Gru(torch.autograd.Function):
    """ops.recur for `x` of the working type. The result is stored feature by feature, as the next layer likes it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, w_input: Tensor, w_hidden: Tensor, b_input: Tensor, b_hidden: Tensor) -> Tensor:
        (steps, batch, _), (directions, _, hidden) = x.shape, w_hidden.shape
        scan_type = x.dtype if hidden * hidden * batch >= LEAST_WORK_FOR_BFLOAT16 else torch.float32
        rows, w_input, w_hidden = x.flatten(0, 1), w_input.flatten(0, 1).to(x.dtype), w_hidden.to(scan_type)

        # `gates` starts as all that is added to w_hidden @ state. It ends as the reset gate, the update gate and
        # the state's share of the proposal. `proposals` starts as the input's share and ends as the proposal.
        gates = x.new_empty((steps, directions, 3 * hidden, batch), dtype=scan_type)
        proposals = gates.new_empty((steps, directions, hidden, batch))
        both_gates, shares = gates.split_with_sizes((2 * hidden, hidden), 2)
        bias = b_input.clone()
        bias[:, : 2 * hidden].add_(b_hidden[:, : 2 * hidden])
        projected = torch.addmm(bias.to(x.dtype).view(-1, 1), w_input, rows.T).view(directions, -1, steps, batch)
        for direction, part in enumerate(projected.transpose(1, 2).unbind()):
            reorder(gates[:, direction], part, direction)
        proposals.copy_(shares)
        shares.copy_(b_hidden[:, 2 * hidden :, None].to(scan_type))

        states = gates.new_empty((steps + 1, directions, hidden, batch))
        state = states[0].zero_()
        by_step = (part.unbind() for part in (gates, both_gates, *gates.chunk(3, 2), proposals, states[1:]))
        for step, (gate, both, reset, update, share, proposal, new_state) in enumerate(zip(*by_step, strict=True)):
            if step:
                gate.baddbmm_(w_hidden, state)
            both.sigmoid_()
            tanh_(proposal.addcmul_(reset, share))
            state = torch.lerp(proposal, state, update, out=new_state)

        output = x.new_empty((directions, hidden, steps, batch))
        for direction in range(directions):
            reorder(output[direction].transpose(0, 1), states[1:, direction], direction)
        ctx.save_for_backward(rows, w_input, w_hidden, gates, proposals, states)
        return output.flatten(0, 1).permute(1, 2, 0)

    @staticmethod
    def backward(ctx: Any, doutput: Tensor) -> tuple[Tensor | None, ...]:
        rows, w_input, w_hidden, gates, proposals, states = ctx.saved_tensors
        steps, directions, hidden, batch = proposals.shape
        resets, updates, shares = gates.chunk(3, 2)
        dstates = torch.empty_like(proposals)
        for direction, part in enumerate(doutput.transpose(1, 2).chunk(directions, 1)):
            reorder(dstates[:, direction], part, direction)

        # The slope of each new state against each pre-activation. The loop turns slopes into gradients.
        dgates = torch.empty_like(gates)
        dresets, dupdates, dshares = dgates.chunk(3, 2)
        admitted = torch.sub(ONE, updates)
        torch.sub(states[1:], proposals, out=dupdates).mul_(admitted)
        dproposals = torch.ops.aten.tanh_backward.grad_input(admitted, proposals, grad_input=admitted)
        torch.mul(dproposals, resets, out=dshares)
        torch.mul(dshares, shares, out=dresets).addcmul_(dresets, resets, value=-1)

        w_back = w_hidden.transpose(1, 2).contiguous()
        by_gate = dgates.view(steps, directions, 3, hidden, batch).transpose(1, 2).unbind()
        dgate, dstate, update = dgates.unbind(), dstates.unbind(), updates.unbind()
        for step in reversed(range(steps)):
            by_gate[step].mul_(dstate[step])
            if step:
                dstate[step - 1].addcmul_(dstate[step], update[step]).baddbmm_(w_back, dgate[step])

        drows = feature_rows(dgates, rows.dtype)
        dw_hidden = torch.bmm(drows, feature_rows(states[:-1], rows.dtype).transpose(1, 2))
        db_hidden = drows.sum(2)
        # The input's side has the same gradients for the two gates, and the proposal's in place of the share's.
        # They go back into time order, so that one product serves both directions.
        torch.mul(dproposals, dstates, out=dshares)
        for direction, part in enumerate(drows.view(directions, -1, steps, batch).transpose(1, 2).unbind()):
            reorder(part, dgates[:, direction], direction)
        dx, dcolumns = None, drows.flatten(0, 1)
        if ctx.needs_input_grad[0]:
            dx = torch.mm(dcolumns.T, w_input, out=torch.empty_like(rows)).view(steps, batch, -1)
        return dx, torch.mm(dcolumns, rows).view(directions, 3 * hidden, -1), dw_hidden, drows.sum(2), db_hidden
