"""Batch ask/tell optimizers on the unit cube. They know nothing of networks."""
