"""One training loop, run by CPU workers or on CUDA streams."""
