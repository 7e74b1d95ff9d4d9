"""Metrics, baselines, intervals and significance tests."""
