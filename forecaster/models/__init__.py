"""Plain modules assembled from shared blocks."""
