"""The operators as Triton kernels. Only check.py can be imported without Triton.

Sizes are run-time arguments and operands are padded to multiples of 16, so a new candidate compiles nothing new.
No kernel uses atomics, tunes itself or talks to the host: results repeat bit for bit, and a step can be captured.
"""
