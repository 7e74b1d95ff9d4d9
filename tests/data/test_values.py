import numpy as np
import pandas as pd
import pytest

from forecaster.errors import InputError


@pytest.mark.parametrize(
    ("cell", "named"), [("about 12", 1), ("#DIV/0!", 1), ("inf", 1), ("off", 1), ("n/a", 0), ("", 0)]
)
def test_a_stray_cell_is_missing_and_does_not_retype_its_column(read, farm, cell, named):
    table = farm.astype({"power": object})
    table.loc[7, "power"] = cell
    timeline = read(table.to_csv(index=False), target="power")
    np.testing.assert_array_equal(timeline.targets[:, 0], farm.power.mask(farm.index == 7))
    assert sum("row 9" in line for line in timeline.repairs) == named


def test_a_target_with_many_unreadable_numbers_is_refused(read, farm):
    farm["power"] = [f"{value}" if row % 5 else f"<{value}" for row, value in enumerate(farm.power)]
    with pytest.raises(InputError, match="96 cells of 'power' are not plain numbers"):
        read(farm, target="power")


@pytest.mark.parametrize("code", [-200, -999, -9999, -999.9, 9999, 9.97e36])
def test_sentinels_are_missing(read, farm, code):
    rows = [0, 1, 50, 300]
    farm.loc[rows, "power"] = code
    assert np.flatnonzero(~read(farm, target="power").observed).tolist() == rows
    assert read(farm, target="power", sentinels=[]).observed.all()


@pytest.mark.parametrize(("level", "swing"), [(0, 300), (1005, 15), (10_000, 9), (1e9, 3), (99_999, 2)])
def test_real_values_that_look_like_sentinels_stay(read, farm, level, swing):
    farm["power"] = level + np.round(swing * np.sin(np.arange(480) / 70 + 2))
    assert read(farm.to_csv(index=False), target="power").targets[:, 0].tolist() == farm.power.tolist()


def test_own_sentinels(read, farm):
    farm.loc[3, "temp"] = -77
    assert np.isnan(read(farm, target="power", sentinels=-77).inputs["temp"][3])


def test_categories_and_booleans(read, farm):
    farm["holiday"] = ["None"] * 470 + ["Easter", " easter"] * 5
    farm["open"] = ["TRUE", "no", "Yes", "false"] * 120
    timeline = read(farm.to_csv(index=False), target="power")
    assert timeline.labels == {"holiday": ["easter", "none"]}
    assert timeline.inputs["holiday"].tolist() == [1] * 470 + [0] * 10
    assert timeline.inputs["open"].tolist() == [1, 0] * 240


def test_a_mark_that_may_be_decimal_or_thousands_is_asked_about(read):
    content = "t;y\n" + "".join(f"{t};{value}\n" for t, value in enumerate(["987", "1.234", "2.500"] * 9))
    with pytest.raises(InputError, match=r"dataset\.decimal"):
        read(content)
    assert read(content, decimal="comma").targets[1, 0] == 1234
    assert read(content, decimal="point").targets[1, 0] == 1.234


def test_another_column_settles_the_mark(read):
    content = "y;x\n" + "1.234;0,5\n2.500;1,25\n" * 9
    assert read(content, target="y").targets[0, 0] == 1234


def test_the_only_measured_column_is_the_target(read, farm):
    table = farm[["time", "power"]].assign(site=7, sky="clear")
    assert read(table.to_csv()).target_names == ["power"]


def test_targets_by_list_or_all(read, farm):
    assert read(farm, target="all").target_names == ["power", "temp"]
    assert read(farm, target="Temp,power").target_names == ["temp", "power"]
    assert read(farm.rename(columns={"power": "a,b"}), target="a,b").target_names == ["a,b"]


def test_features_limit_the_inputs(read, farm):
    farm["other"] = farm.temp**2
    assert list(read(farm, target="power", features="other").inputs) == ["other"]
    assert not read(farm, target="power", features=[]).inputs


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "The numeric columns are 'power', 'temp'"),
        ({"target": "pwer"}, "Did you mean 'power'"),
        ({"target": "sky"}, "holds text"),
        ({"target": "flat"}, "is constant"),
        ({"target": "void"}, "is empty"),
        ({"target": "power", "future": "power"}, "in both"),
        ({"target": "power", "step": "often"}, "is not a step"),
    ],
)
def test_unusable_choices_are_refused(read, farm, options, cause):
    with pytest.raises(InputError, match=cause):
        read(farm.assign(sky="clear", flat=1.0, void=np.nan), **options)


def test_series_named_by_two_columns(read, farm):
    table = pd.concat([farm.assign(shop=shop, item=item) for shop in ("b", "a") for item in (1, 2)])
    timeline = read(table, target="power", series=["shop", "item"])
    assert timeline.series_names == ["a/1", "a/2", "b/1", "b/2"]
    assert np.bincount(timeline.series).tolist() == [480] * 4
