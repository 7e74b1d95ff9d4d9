"""Tables, tests and figures across runs. Run folders are only read: nothing that they name is imported."""
