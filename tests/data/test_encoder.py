import numpy as np
import pandas as pd
import pytest

from forecaster.data.cleaning import Cleaning
from forecaster.data.encoder import Encoder, fit_encoder, target_spread
from forecaster.data.split import Window

WINDOW = Window(shortest=12, longest=12, reach=12, horizon=4, season=24)


def fitted(timeline):
    return fit_encoder(timeline, timeline.ticks < timeline.ticks[0] + 400, timeline.layout.options, WINDOW)


def features(timeline):
    encoder = fitted(timeline)
    return pd.DataFrame(encoder.unscaled(timeline), columns=encoder.names)


def test_what_each_kind_of_column_gives(read, farm):
    farm = farm.assign(
        row=np.arange(480),
        flat=[1.0] * 400 + [2.0] * 80,
        bearing=np.arange(480) * 37 % 360,
        sky=["clear", "rain", "fog"] * 133 + ["hail"] * 81,
        note=[f"entry x{n}" for n in range(480)],
        closed=[True, False, False] * 160,
    )
    timeline = read(farm.drop(index=[30, 31]), target="power", future="closed", calendar=False)
    table = features(timeline)
    assert list(table) == [
        *("power", "bearing sin", "bearing cos", "sky=fog", "sky=clear", "sky=rain", "temp", "power is blank"),
        *("closed", "closed is blank"),
    ]
    assert fitted(timeline).unused == {"flat": "constant", "note": "free text", "row": "row counter"}
    assert table["bearing sin"][1] == pytest.approx(np.sin(np.radians(37)))
    assert table.power[29:33].tolist() == farm.power[[29, 29, 29, 32]].tolist()
    assert np.flatnonzero(table["power is blank"]).tolist() == [30, 31]
    assert np.flatnonzero(np.isnan(fitted(timeline).encode(timeline).targets)).tolist() == [30, 31]


@pytest.mark.parametrize("scaler", ["zscore", "minmax"])
def test_each_series_has_its_own_scale_and_a_huge_offset_loses_nothing(read, farm, scaler):
    table = pd.concat([farm.assign(id="a"), farm.assign(id="b", power=1e9 + farm.power / 1000)])
    timeline = read(table, target="power", series="id", scaler=scaler)
    encoder = Encoder.model_validate_json(fitted(timeline).model_dump_json())
    arrays = encoder.encode(timeline)
    train = farm.power[:400]
    center, scale = (train.mean(), train.std(ddof=0)) if scaler == "zscore" else (train.min(), np.ptp(train))
    np.testing.assert_allclose(arrays.targets[:, 0], np.tile((farm.power - center) / scale, 2), atol=1e-5)
    decoded = encoder.decode(arrays.targets[:, None], timeline, timeline.series)
    np.testing.assert_allclose(decoded[:, 0, 0], table.power, rtol=0, atol=2e-4)
    centers, scales = (values[timeline.series] for values in encoder.scaling(timeline))
    np.testing.assert_array_equal(arrays.inputs, ((encoder.unscaled(timeline) - centers) / scales).astype(np.float32))
    spread = target_spread(timeline, np.tile(np.arange(480) < 400, 2))
    np.testing.assert_allclose(spread[:, 0], train.std(ddof=0) * np.array([1, 0.001]), rtol=1e-6)


def test_the_calendar_is_in_local_time(read, farm):
    farm["time"] = farm.time.dt.tz_localize("UTC")
    table = features(read(farm, target="power", timezone="Australia/Melbourne"))
    local = farm.time.dt.tz_convert("Australia/Melbourne").dt
    np.testing.assert_allclose(table["day cos"], np.cos(local.hour * np.pi / 12), atol=1e-9)
    assert table["Sunday"].tolist() == (local.day_of_week == 6).tolist()
    assert "year sin" not in table


@pytest.mark.parametrize("outliers", ["sigma", "quantile", "jumps"])
def test_cleaning_tames_inputs_and_leaves_targets(read, farm, outliers):
    farm.loc[450, "power"] = 50_000
    timeline = read(farm, target="power", outliers=outliers)
    assert features(timeline).power[450] < 3200
    encoder = fitted(timeline)
    decoded = encoder.decode(encoder.encode(timeline).targets[:, None], timeline, timeline.series)
    assert decoded[450, 0, 0] == pytest.approx(50_000)


def test_seasonal_filling_and_smoothing():
    values = np.array([0, 1, 2, 3, 4, 5, np.nan, np.nan, np.nan, np.nan, np.nan, 11])
    assert Cleaning(season=6).apply(values, np.arange(12), None)[6:].tolist() == [5, 5, 5, 3, 4, 11]
    assert Cleaning(smooth=3).apply(values, np.arange(12), None)[:4].tolist() == [0, 0.5, 1, 2]


def test_unusual_inputs(read, farm):
    farm.loc[470, "temp"] = 80
    timeline = read(farm, target="power")
    encoder = fitted(timeline)
    assert encoder.unusual(timeline, np.arange(480) < 470) == []
    [warning] = encoder.unusual(timeline, np.arange(480) >= 470)
    assert warning.startswith("'temp' reaches 80,")
