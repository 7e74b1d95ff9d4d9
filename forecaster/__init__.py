"""Tune, test and use neural time-series forecasters."""
