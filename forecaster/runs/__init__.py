"""The run folder: writing, loading and resuming."""
