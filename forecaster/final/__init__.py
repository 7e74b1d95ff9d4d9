"""From the finalists to the model that is tested and stored."""
