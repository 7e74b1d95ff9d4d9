"""The search space, the optimizers and the coarse-to-fine loop."""
