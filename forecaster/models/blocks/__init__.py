"""The parts that networks are assembled from. Sequences are time-major: [steps, batch, features]."""
