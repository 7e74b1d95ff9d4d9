import numpy as np
import pandas as pd
import pytest

from forecaster.data.outlook import outlook
from forecaster.data.split import Window
from forecaster.errors import InputError


def text(times, **columns):
    return pd.DataFrame({"when": times, **columns, "y": np.sin(np.arange(len(times)))}).to_csv(index=False)


def next_times(timeline, count):
    return outlook(timeline, Window(shortest=1, longest=1, reach=1, horizon=count)).timeline.times[-count:]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M",
        "%Y/%m/%d %H:%M:%S.%f",
        "%Y-%m-%d %H",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%d.%m.%y %H:%M",
        "%d %m %Y %H.%M.%S",
        "%d-%b-%Y %H:%M",
        "%A, %B %d, %Y %I %p",
        "%a %b %d %H:%M:%S %Y",
        "%Y年%m月%d日 %H时",
        "%Y%m%d%H",
        "%Y%m%d%H%M%S",
        "%Y%m%d:%H%M",
        "%d.%m.%Y %H:%M - %d.%m.%Y %H:59",
    ],
)
def test_ways_of_writing_a_time(read, farm, form):
    assert list(read(text(farm.time.dt.strftime(form)), target="y").times) == list(farm.time)


COLUMNS = {
    "date and clock": lambda t: {"Date": t.strftime("%d/%m/%Y"), "Time": t.strftime("%H.%M.%S")},
    "date and interval": lambda t: {"Date": t.date, "Slot": t.strftime("%H:00-%H:59")},
    "date and hour": lambda t: {"hr": t.hour, "dteday": t.date},
    "date and hhmm": lambda t: {"date": t.strftime("%Y%m%d"), "time": t.hour * 100},
    "date and period": lambda t: {"date": t.date, "period": t.hour + 1},
    "parts": lambda t: {"Year": t.year, "Month": t.month_name(), "Day": t.day, "Hour": t.hour},
    "day of the year": lambda t: {"YEAR": t.year, "DOY": t.day_of_year, "HR": t.hour},
    "spreadsheet serial": lambda t: {
        "date": ((t.to_period("h").dt.to_timestamp() - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")).round(6)
    },
    "date alone": lambda t: {"date": t.date},
}


@pytest.mark.parametrize("layout", COLUMNS)
def test_time_in_other_columns(read, farm, layout):
    table = pd.DataFrame({"power": farm.power, **COLUMNS[layout](farm.time.dt)})
    timeline = read(table.to_csv(index=False))
    assert list(timeline.times) == list(farm.time)
    assert timeline.targets[:, 0].tolist() == farm.power.tolist()
    assert not timeline.inputs


@pytest.mark.parametrize("per_second", [1, 1000])
def test_epoch_times(read, per_second):
    timeline = read(text((1_700_000_400 + 600 * np.arange(50)) * per_second), target="y")
    assert timeline.times[1] == pd.Timestamp("2023-11-14 22:30Z")


def test_a_date_order_that_the_column_cannot_settle_is_asked_for(read):
    content = text([f"{day:02}/03/2024" for day in range(1, 13)])
    with pytest.raises(InputError, match=r"dataset\.date_order=dmy or dataset\.date_order=mdy"):
        read(content)
    assert read(content, date_order="dmy").times[1] == pd.Timestamp("2024-03-02")
    assert read(content, date_order="mdy").times[1] == pd.Timestamp("2024-02-03")


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_first_days_of_months_are_settled_by_their_spacing(read, form):
    months = pd.date_range("2019-01-01", periods=40, freq="MS")
    assert list(read(text(months.strftime(form))).times) == list(months)


@pytest.mark.parametrize(
    "frequency", ["250ms", "90s", "15min", "D", "B", "W-TUE", "30D", "MS", "ME", "BME", "QE", "YS"]
)
def test_steps_continue_past_the_end(read, frequency):
    times = pd.date_range("1990-01-01", periods=66, freq=frequency)
    timeline = read(text(times[:60].delete(20)))
    assert list(timeline.times) == list(times[:60])
    assert np.flatnonzero(~timeline.observed).tolist() == [20]
    assert list(next_times(timeline, 6)) == list(times[60:])


@pytest.mark.parametrize(("form", "frequency"), [("%Y-%m", "MS"), ("%b-%y", "MS"), ("%G-W%V", "W-MON")])
def test_named_periods(read, form, frequency):
    times = pd.date_range("2001-01-01", periods=60, freq=frequency)
    assert list(read(text(times.strftime(form))).times) == list(times)


def test_counted_time_has_gaps_too(read):
    timeline = read("t,y\n" + "".join(f"{t},{t % 7}\n" for t in range(10, 200, 5) if t != 50))
    assert timeline.times[~timeline.observed].tolist() == [50]


BERLIN = pd.date_range("2023-03-20", "2023-11-05", freq="h", tz="Europe/Berlin")


def test_offsets_across_clock_changes(read):
    timeline = read(text(BERLIN))
    assert (timeline.times == BERLIN).all()
    assert (timeline.local_stamps().view("M8[us]") == BERLIN.tz_localize(None)).all()


def test_local_times_with_and_without_their_zone(read):
    content = text(BERLIN.tz_localize(None))
    zoned = read(content, timezone="Europe/Berlin")
    assert (zoned.times == BERLIN).all()
    assert zoned.observed.all()
    assert any("2023-10-29 02:00" in line and "dataset.timezone" in line for line in read(content).repairs)


def test_a_zone_that_the_times_contradict(read):
    with pytest.raises(InputError, match=r"2023-03-26 02:00:00 .* does not exist"):
        read(text(pd.date_range("2023-03-20", periods=300, freq="h")), timezone="Europe/Berlin")


def test_days_with_offsets_follow_the_wall_clock(read):
    days = pd.date_range("2023-03-01", periods=60, tz="Europe/Berlin")
    assert list(read(text(days)).times) == list(days.tz_localize(None))


@pytest.mark.parametrize("midnight", ["00:00", "24:00"])
def test_midnight_that_ends_a_day(read, midnight):
    times = pd.date_range("2024-01-01 01:00", periods=96, freq="h")
    dates = (times - pd.Timedelta("1h")).strftime("%Y-%m-%d ")
    timeline = read(text(dates + times.strftime("%H:%M").str.replace("00:00", midnight)))
    assert list(timeline.times) == list(times)
    np.testing.assert_allclose(timeline.targets[:, 0], np.sin(np.arange(96)))


def test_jitter_is_rounded_and_an_extra_reading_dropped(read, farm):
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-40, 40, 480), "s")
    assert list(read(farm.assign(time=farm.time + jitter), target="power").times) == list(farm.time)
    extra = pd.DataFrame({"time": [farm.time[9] - pd.Timedelta("5min")], "power": [0.0]})
    assert read(pd.concat([farm[:9], extra, farm[9:]]), target="power").targets[:, 0].tolist() == farm.power.tolist()


def test_uneven_times_are_refused_and_can_be_averaged(read):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(1, 900, 400).cumsum(), "s")
    events = pd.Series(random.normal(size=400), times, name="y")
    with pytest.raises(InputError, match=r"not evenly spaced.*dataset\.step="):
        read(events.to_frame())
    np.testing.assert_allclose(read(events.to_frame(), step="1h").targets[:, 0], events.resample("h").mean())
    np.testing.assert_allclose(
        read(events.to_frame(), step="1d", repeats="sum").targets[:, 0], events.resample("D").sum()
    )


def test_a_few_disagreeing_repeats_follow_the_stated_rule(read, farm):
    table = pd.concat([farm, farm[5:6].assign(power=1.0)])
    timeline = read(table, target="power")
    assert timeline.targets[5, 0] == farm.power[5]
    assert any("Kept the first" in line and "2024-01-25 05:00" in line for line in timeline.repairs)
    assert read(table, target="power", repeats="last").targets[5, 0] == 1


@pytest.mark.parametrize("names", [["a", "b", "c", "d"], [1, 2, 3, 4]])
def test_a_long_table_is_not_taken_for_one_series(read, names):
    content = text(pd.date_range("2024-01-01", periods=50).repeat(4), shop=names * 50)
    with pytest.raises(InputError, match=r"dataset\.series=shop"):
        read(content, target="y")
    assert read(content, target="y", series="shop").series_names == list(map(str, names))


def test_stacked_series_without_times_are_not_joined(read):
    with pytest.raises(InputError, match=r"dataset\.series=station"):
        read(pd.DataFrame({"station": ["a"] * 30 + ["b"] * 30, "y": np.sin(np.arange(60))}))


@pytest.mark.parametrize("stray", ["1970-01-01", "2204-02-01", "2024-02-27"])
def test_a_stray_time_is_refused(read, farm, stray):
    farm.loc[100, "time"] = pd.Timestamp(stray)
    with pytest.raises(InputError, match=f"{stray} 00:00:00 in row 102"):
        read(farm.to_csv(index=False), target="power")


def test_the_end_of_time_is_refused(read, farm):
    content = text(farm.time.dt.strftime("%Y-%m-%dT%H:%MZ")).replace("2024-02-01T23", "9999-12-31T23")
    with pytest.raises(InputError, match="9999-12-31"):
        read(content, timezone="Europe/Berlin")


def test_unreadable_dates_do_not_become_row_order(read):
    content = "date,y\n" + "".join(f"day {n} of spring,{n % 7}\n" for n in range(40))
    with pytest.raises(InputError, match=r"dataset\.time=none"):
        read(content)
    assert len(read(content, time="none")) == 40


def test_times_of_day_without_dates_are_row_order_only_if_even(read, farm):
    clocks = farm.time.dt.strftime("%H:%M")
    assert len(read(text(clocks))) == 480
    with pytest.raises(InputError, match="times of day with gaps"):
        read(text(clocks.drop(30)))
