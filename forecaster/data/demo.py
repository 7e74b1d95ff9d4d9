"""A synthetic wind farm: one seeded year of hourly power and weather, with a few outages."""

import numpy as np
import pandas as pd

TARGET = "power_mw"
HOURS = 365 * 24
CAPACITY = 60.0  # MW
OUTAGES = ((1_130, 5), (2_900, 30), (4_415, 2), (6_650, 9), (8_020, 4))  # first hour, length


def wind_farm() -> pd.DataFrame:
    random = np.random.default_rng(0)
    hour = np.arange(HOURS)
    winter = np.cos(2 * np.pi * (hour / HOURS - 0.04))
    afternoon = np.cos(2 * np.pi * (hour - 15) / 24)

    def weather(memory: float) -> np.ndarray:
        """Noise of unit spread that forgets its past in about `memory` hours."""
        kernel = np.exp(-np.arange(8 * memory) / memory)
        return np.convolve(random.normal(size=HOURS + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid")

    # The barometer falls eight hours before the wind rises, so the other columns help to forecast the power.
    front = weather(40)
    arrived = np.concatenate([np.full(8, front[0]), front[:-8]])
    wind = np.maximum(7.5 + 0.9 * winter + (1.5 - 0.3 * winter) * afternoon + 1.7 * arrived + 0.7 * weather(4), 0)
    direction = (250 + 70 * weather(30)) % 360
    temperature = 11 - 8 * winter + 3.5 * afternoon + 2.5 * weather(60)
    wake = 1 - 0.08 * np.cos(np.radians(direction - 180)) ** 2
    density = 288 / (273 + temperature)
    power = CAPACITY * wake * density / (1 + np.exp((8.5 - wind) / 1.4)) * (1 + 0.03 * random.normal(size=HOURS))

    farm = pd.DataFrame(
        {
            TARGET: np.clip(power, 0, CAPACITY),
            "wind_speed": np.maximum(wind + 0.3 * random.normal(size=HOURS), 0),
            "wind_direction": direction,
            "temperature": temperature,
            "pressure": 1013 - 8 * front + 0.4 * random.normal(size=HOURS),
        }
    ).round(2)
    farm.insert(0, "time", pd.date_range("2023-01-01", periods=HOURS, freq="h"))
    lost = np.concatenate([np.arange(first, first + length) for first, length in OUTAGES])
    return farm.drop(index=lost).reset_index(drop=True)
