import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from forecaster.data import delimited, limits
from forecaster.errors import InputError


def csv(table, **options):
    return table.to_csv(index=False, **options)


def with_line(table, position, line):
    lines = csv(table).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def workbook(table, **options):
    file = io.BytesIO()
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"About": ["Exported for the board"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Data", index=False, **options)
    return file.getvalue()


def zipped(table):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data.csv", csv(table))
    return file.getvalue()


SAVINGS = {
    "plain": csv,
    "tabs": lambda table: csv(table, sep="\t"),
    "bars": lambda table: csv(table, sep="|"),
    "aligned": lambda table: table.to_string(index=False),
    "decimal commas": lambda table: csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: csv(table, decimal=","),
    "thousands commas": lambda table: csv(table, float_format="{:,.2f}".format),
    "thousands points": lambda table: csv(table, sep=";", float_format="{:,.2f}".format).translate({44: 46, 46: 44}),
    "thousands spaces": lambda table: csv(table, float_format="{:,.2f}".format, sep=";").replace(",", "\xa0"),
    "units": lambda table: csv(table.assign(power=table.power.map("{} kW".format))),
    "brackets": lambda table: csv(table.assign(temp=table.temp.map(lambda x: f"({-x})" if x < 0 else x))),
    "minus signs": lambda table: csv(table).replace(",-", ",−"),
    "padded": lambda table: csv(table).replace(",", " , "),
    "quoted": lambda table: csv(table, quoting=1).replace(",", ", "),
    "windows": lambda table: csv(table, lineterminator="\r\n").encode("utf-8-sig"),
    "old mac": lambda table: csv(table, lineterminator="\r"),
    "utf-16": lambda table: csv(table, sep="\t").encode("utf-16"),
    "gzip": lambda table: gzip.compress(csv(table).encode()),
    "zip": zipped,
    "title": lambda table: "Site report\nExported,2024-03-01\nCapacity,40\n\n" + csv(table),
    "separator line": lambda table: "sep=;\n" + csv(table, sep=";"),
    "group names": lambda table: ",Measured,Measured\n" + csv(table),
    "units row": lambda table: with_line(table, 1, "UTC,kW,°C"),
    "empty rows": lambda table: with_line(table, 9, ",,\n\n  ") + "\n,,\n",
    "repeated header": lambda table: with_line(table, 200, "time,power,temp"),
    "total": lambda table: csv(table) + "Total,576000,3\n",
    "footer": lambda table: csv(table) + "Source: the site's meters\n",
    "trailing separators": lambda table: csv(table).replace("\n", ",,\n"),
    "trailing separators below the header": lambda table: csv(table).replace("\n", ",\n").replace(",\n", "\n", 1),
    "columns reversed": lambda table: csv(table.iloc[:, ::-1]),
    "newest first": lambda table: csv(table[::-1]),
    "shuffled": lambda table: csv(table.sample(frac=1, random_state=0)),
    "every row twice": lambda table: csv(pd.concat([table, table])),
    "workbook": workbook,
    "workbook with a margin": lambda table: workbook(table, startrow=3, startcol=2),
    "parquet": lambda table: table.set_index("time").to_parquet(),
    "frame": lambda table: table.set_index("time"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_gives_the_same_table(read, farm, saving):
    timeline = read(SAVINGS[saving](farm), target="power")
    assert list(timeline.times) == list(farm.time)
    assert timeline.targets[:, 0].tolist() == farm.power.tolist()
    assert {name: values.tolist() for name, values in timeline.inputs.items()} == {"temp": farm.temp.tolist()}


@pytest.mark.parametrize(
    ("encoding", "names"), [("gbk", ["日期", "负荷值", "温度"]), ("cp1252", ["Zeit", "Größe", "T (°C)"])]
)
def test_legacy_encodings(read, farm, encoding, names):
    timeline = read(csv(farm.set_axis(names, axis=1)).encode(encoding), target=names[1])
    assert list(timeline.inputs) == [names[2]]


def test_no_header_and_no_time(read, farm):
    timeline = read(csv(farm[["power", "temp"]], header=False) + "Total,3\n", target="1")
    assert timeline.targets[:, 0].tolist() == farm.temp.tolist()
    assert list(timeline.times) == list(range(480))


def test_a_single_column_keeps_its_blanks_and_decimal_commas(read):
    np.testing.assert_array_equal(read("level\n1,5\n2\n\n4,25\n").targets[:, 0], [1.5, 2, np.nan, 4.25])


def test_columns_named_by_numbers(read, farm):
    assert read(csv(farm.set_axis(["date", "2020", "0"], axis=1)), target="2020").targets[0, 0] == farm.power[0]


def test_blocks_are_joined_and_rows_keep_their_numbers(read, farm, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 2048)
    lines = csv(farm).splitlines()
    lines[100] = lines[100].rsplit(",", 1)[0]
    lines[300] = lines[300].rsplit(",", 1)[0] + ",broken"
    timeline = read("\n".join(lines), target="power")
    assert timeline.targets[:, 0].tolist() == farm.power.tolist()
    assert np.flatnonzero(np.isnan(timeline.inputs["temp"])).tolist() == [99, 299]
    assert "row 101" in timeline.repairs[0]
    assert "row 301" in timeline.repairs[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("time,power\n", "no rows of data"),
        ("time,power\n2024-01-01,3\n", "Too few rows"),
        ("a,b\nx,y\nz,w\nq,r\n", "No column holds numbers"),
        ("a,b\n" + "1,2\n3,4\n" * 9 + "5,6,7\n", "Row 20 .* has 3 cells"),
        ("time,power\n" + "2024-01-01,1,5\n" * 9, "2 column names .* 3 values"),
        ("a,b\n" + "1,2\n" * 400 + '3,"4\n' + "5,6\n" * 4000, "Row 402 .* quote"),
        ('[{"a": 1}]', "JSON"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 999)[:-12], "could not be read"),
        (b"PAR1 and then nothing", "could not be read"),
        (b"PK\x03\x04 and then nothing", "could not be read"),
        (np.random.default_rng(0).bytes(3000), "not a table"),
    ],
    ids=range(13),
)
def test_unusable_files_are_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_missing_file(read, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read(tmp_path / "absent.csv")


@pytest.mark.parametrize("saving", ["plain", "gzip", "parquet", "workbook", "frame"])
def test_limits(read, farm, monkeypatch, saving):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="too large"):
        read(SAVINGS[saving](farm), target="power")


def test_sheet_choice(read, farm):
    with pytest.raises(InputError, match="only 'Notes', 'Data'"):
        read(workbook(farm[:30]), target="power", sheet="Prices")


def test_long_decimals_are_exact_beside_stray_cells(read, farm, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 2048)
    farm[["power", "temp"]] /= 7
    timeline = read(
        csv(farm.assign(temp=farm.temp.astype(object).mask(farm.index == 300, "?!"))) + "End", target="power"
    )
    assert timeline.targets[:, 0].tolist() == farm.power.tolist()
    np.testing.assert_array_equal(timeline.inputs["temp"], farm.temp.mask(farm.index == 300))
