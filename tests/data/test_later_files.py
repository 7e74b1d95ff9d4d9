import numpy as np
import pandas as pd
import pytest

from forecaster.data.encoder import fit_encoder
from forecaster.data.layout import Layout
from forecaster.data.load import load_like
from forecaster.data.outlook import outlook
from forecaster.data.split import Window
from forecaster.errors import InputError

WINDOW = Window(shortest=12, longest=12, reach=12, horizon=3)


@pytest.fixture
def like(tmp_path):
    def like(timeline, content, future=None):
        if isinstance(content, str):
            (tmp_path / "later").write_text(content)
            content = tmp_path / "later"
        return load_like(Layout.model_validate_json(timeline.layout.model_dump_json()), content, future)

    return like


def european(table):
    return table.to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y %H:%M")


def test_a_short_file_is_read_with_the_first_files_habits(read, like, farm):
    farm.loc[190:230, "temp"] = -200
    timeline = read(european(farm), target="power")
    short = like(timeline, european(farm[192:216]))
    assert short.times[0] == pd.Timestamp("2024-02-02")
    assert like(timeline, european(farm[216:240])).times[0] == pd.Timestamp("2024-02-03")
    assert np.isnan(short.inputs["temp"]).all()


def test_a_file_saved_another_way_gives_the_same_inputs(read, like, farm):
    farm = farm.assign(row=np.arange(480), sky=["fog"] * 200 + ["sun", "rain"] * 140)
    table = pd.concat([farm.assign(id="a"), farm.assign(id="b", power=farm.power * 3)])
    timeline = read(european(table), target="power", series="id")
    encoder = fit_encoder(timeline, timeline.present, timeline.layout.options, WINDOW)
    other = table[-50:].drop(columns="row").iloc[:, ::-1].rename(columns=str.upper).rename(columns={"TIME": "stamp"})
    later = like(timeline, other.assign(extra="x").to_csv(index=False))
    np.testing.assert_array_equal(encoder.encode(later).inputs, encoder.encode(timeline).inputs[-50:])


def test_days_stamped_alike_in_a_short_file(read, like, farm):
    dated = farm.assign(time=farm.time.dt.date)
    assert list(like(read(dated, target="power"), dated[20:53]).times) == list(farm.time[20:53])


def test_a_week_of_business_days(read, like, farm):
    farm["time"] = pd.bdate_range("2022-01-03", periods=480)
    assert like(read(farm, target="power"), farm[3:9]).observed.tolist() == [True] * 6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="temp"), "lacks 'temp'"),
        (lambda table: table.drop(columns="time"), "lacks 'time'"),
        (lambda table: table[::2], "2 hours apart, but the model was trained on steps of 1 hour"),
        (lambda table: table[:5], "needs the last 12 steps of 1 hour, and the data has 5"),
        (lambda table: table.assign(power=np.nan), "no value of 'power'"),
        (lambda table: table.assign(temp="warm"), "'temp'"),
    ],
)
def test_unsuitable_files_are_refused(read, like, farm, change, cause):
    with pytest.raises(InputError, match=cause):
        outlook(like(read(farm, target="power"), change(farm)), WINDOW)


def test_known_values_in_the_last_rows(read, farm):
    farm.loc[477:, "power"] = np.nan
    timeline = read(farm, target="power", future="temp")
    ahead = outlook(timeline, WINDOW)
    assert (len(timeline), ahead.origins.tolist(), ahead.needs) == (477, [476], None)
    assert ahead.timeline.inputs["temp"].tolist() == farm.temp.tolist()
    needs = outlook(read(farm[:-1], target="power", future="temp"), WINDOW).needs
    assert "'temp' from 2024-02-13 23:00:00 to 2024-02-13 23:00:00" in needs


def test_known_values_in_a_second_file(read, like, farm, tmp_path):
    farm["sky"] = ["sun", "rain"] * 239 + ["hail", "sun"]
    table = pd.concat([farm.assign(id="a"), farm.assign(id="b", temp=-farm.temp)])
    history, future = table[table.index < 477], table[table.index >= 477].drop(columns="power")[::-1]
    future.to_csv(tmp_path / "future", index=False)
    timeline = read(history, series="id", future_path=str(tmp_path / "future"))
    for found in (timeline, like(timeline, history, future)):
        ahead = outlook(found, WINDOW)
        assert (ahead.origins.tolist(), ahead.needs) == ([476, 956], None)
        assert ahead.timeline.inputs["temp"].tolist() == table.temp.tolist()
        assert [found.labels["sky"][int(code)] for code in ahead.timeline.inputs["sky"]] == table.sky.tolist()
    assert "in series 'a', 'b'" in outlook(like(timeline, history), WINDOW).needs
