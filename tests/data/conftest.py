import numpy as np
import pandas as pd
import pytest

from forecaster.data.load import load
from forecaster.data.options import DatasetOptions


@pytest.fixture
def farm():
    """Twenty days of hourly values, across the end of a month."""
    random = np.random.default_rng(0)
    hours = np.arange(480)
    return pd.DataFrame(
        {
            "time": pd.date_range("2024-01-25", periods=480, freq="h"),
            "power": (1200 + 900 * np.sin(hours * np.pi / 12) + random.normal(0, 40, 480)).round(2),
            "temp": random.normal(0, 5, 480).round(1),
        }
    )


@pytest.fixture
def read(tmp_path):
    """Load text, bytes, a path or a DataFrame with the given dataset options."""

    def read(content, **options):
        if isinstance(content, pd.DataFrame):
            return load(DatasetOptions(**options), content)
        if isinstance(content, str | bytes):
            (tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "table"
        return load(DatasetOptions(path=str(content), **options))

    return read
