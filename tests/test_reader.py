"""Containers, values, duplicates, options and bad input."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import aqlib
from aqlib.cli import main
from aqlib.errors import InputError
from aqlib.reader import inspect
from aqlib.reader.io import files
from aqlib.reader.parse import stations

TIMES = pd.date_range("2024-03-15", periods=30, freq="h")
CLEAN = pd.DataFrame({"station": "Köln", "time": TIMES, "PM10": np.arange(30) + 0.5})
TEXT = CLEAN.to_csv(index=False)


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="a.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


def make_table(**columns):
    size = max(len(each) for each in columns.values() if isinstance(each, list))
    return pd.DataFrame({"time": TIMES[:size], **columns})


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("cp1252"),
        TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(TEXT.encode()),
        make_zip(
            {"in.zip": make_zip({"../d/a.csv": TEXT}), "README.txt": "Hello", "__MACOSX/a.csv": "x"}
        ),
        CLEAN.to_parquet(),
        "Report of 2024-04-01\n\n" + TEXT + ",,\nTotal,,450\nEnd",
        TEXT.replace(".5\n", ".5,\n"),
        TEXT.rstrip(),
    ],
    ids=range(9),
)
def test_containers_and_encodings_read_alike(write_file, content):
    pd.testing.assert_frame_equal(aqlib.read(write_file(content)), CLEAN)


def test_header_row_and_separator_options(write_file):
    path = write_file("time PM10\ntime PM2.5\n2024-03-15T01:00 4\n")
    assert aqlib.read(path, header_row=2, separator=" ")["PM2.5"].tolist() == [4]


def test_encoding_option_decodes_text(write_file):
    path = write_file(TEXT.replace("Köln", "东四").encode("gb18030"))
    assert set(aqlib.read(path, encoding="gb18030")["station"]) == {"东四"}


def test_dataframe_input_is_not_mutated():
    source = CLEAN.set_index("time").tz_localize("UTC").tz_convert("Asia/Kolkata")
    before = source.copy()
    frame = aqlib.read(source)
    assert (frame["time"][0], frame.attrs["utc_offset"]) == (TIMES[0] + pd.Timedelta("330min"), 5.5)
    pd.testing.assert_frame_equal(source, before)
    pd.testing.assert_frame_equal(aqlib.read(aqlib.read(CLEAN)), CLEAN)


def test_workbook_with_one_sheet_per_station(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["Provisional"]}).to_excel(book, sheet_name="About")
        for name, row in {"North": 0, "South": 5}.items():
            CLEAN[["time", "PM10"]].to_excel(book, sheet_name=name, index=False, startrow=row)
    assert aqlib.read(tmp_path / "a.xlsx").value_counts("station").to_dict() == {
        "North": 30,
        "South": 30,
    }
    assert aqlib.read(tmp_path / "a.xlsx", sheet="south")["time"].tolist() == TIMES.tolist()


def test_unnamed_stations_merge_by_file_name(write_file, tmp_path):
    bare = CLEAN[["time", "PM10"]]
    write_file(bare[:10].to_csv(), "north_2024-03-15.csv")
    write_file(bare[5:].to_csv(), "north_2024-03-16.csv")
    write_file(bare.to_csv(), "south.csv")
    write_file("", "failed.csv")
    write_file("site,height\nnorth,3\n", "sites.csv")
    frame, report = inspect(tmp_path)
    assert frame.value_counts("station").to_dict() == {"north": 30, "south": 30}
    assert report.rows == {"read": 65, "kept": 60, "duplicate": 5}
    assert set(aqlib.read(tmp_path, station="One")["station"]) == {"One"}


def test_station_names_are_preserved_verbatim(write_file):
    names = [
        "../x",
        "=1+1",
        "<script>",
        "NO",
        "NA",
        "None",
        "007",
        "7",
        "新竹",
        'a,"b"c',
        '"q"',
        "$x$",
        "PM10",
    ]
    source = pd.concat([CLEAN.assign(station=name) for name in names])
    frame = aqlib.hourly(aqlib.read(write_file(source.to_csv(index=False))))
    assert frame.value_counts("station").to_dict() == dict.fromkeys(names, 30)


def test_missing_value_codes_are_dropped_and_extremes_kept():
    frame, report = inspect(make_table(PM10=[-999, -9999, -200, 9999, -500, -3, 999, 6000, 0]))
    assert frame["PM10"].dropna().tolist() == [-3, 999, 6000, 0]
    assert +report.values["PM10"] == {
        "read": 9,
        "missing-value code": 4,
        "impossible": 1,
        "valid": 4,
    }
    assert aqlib.read(make_table(PM10=[985, 5]), missing=985)["PM10"].count() == 1


@pytest.mark.parametrize(
    ("header", "value", "variable", "expected"),
    [
        ("SO2 (ppb)", 1, "SO2", 2.619),
        ("CO_ppm", 1, "CO", 1145),
        ("CO [mg/m³]", 2, "CO", 2000),
        ("Temperature (°F)", 41, "temperature", 5),
        ("temp", 283.15, "temperature", 10),
        ("Pressure", 101300, "pressure", 1013),
        ("BP (mmHg)", 750, "pressure", 1000),
        ("Wind speed (mph)", 10, "wind_speed", 4.47),
        ("Rain (in)", 1, "rain", 25.4),
        ("RH (%)", 40, "humidity", 40),
        ("wd", "wsw", "wind_direction", 247.5),
    ],
)
def test_units_are_converted(header, value, variable, expected):
    frame = aqlib.read(make_table(PM10=[5], **{header: [value]}))
    assert frame[variable][0] == pytest.approx(expected, rel=1e-3)


def test_values_too_small_for_micrograms_are_refused():
    for variable, value in {"CO": 2.0, "O3": 0.03}.items():
        with pytest.raises(InputError, match=f"{variable} has no unit.*units"):
            aqlib.read(make_table(**{variable: [value]}))
    with pytest.raises(InputError, match="CO has no unit"):
        aqlib.read(make_table(CO=[600, 700, 800, 0.9]))
    assert aqlib.read(make_table(CO=[2]), units={"co": "mg/m3"})["CO"][0] == 2000
    with pytest.raises(InputError, match="cannot be converted"):
        aqlib.read(make_table(PM10=[2], unit="ppb"))


@pytest.mark.parametrize(
    "cells", [["1,234", "5.5"], ["1.234", "5,5"], ["1 234", "5,5"], ["1,234.0", "５.5"]]
)
def test_decimal_mark_is_inferred_from_column(cells):
    assert aqlib.read(make_table(PM10=cells))["PM10"].tolist() == [1234, 5.5]


def test_ambiguous_decimal_mark_is_refused():
    with pytest.raises(InputError, match="row 2.*1,234.*decimal"):
        aqlib.read(make_table(PM10=["7", "1,234"]))
    with pytest.raises(InputError, match="1.234.*decimal"):
        aqlib.read(make_table(PM10=["600", "700", "800", "900", "1.234"]))
    assert aqlib.read(make_table(PM10=["7", "1,234"]), decimal=",")["PM10"][1] == 1.234


def test_unknown_flags_are_refused():
    source = make_table(PM10=[1, 2], flag=["A", "K"])
    with pytest.raises(InputError, match="'A' and 'K'.*valid_flags"):
        aqlib.read(source)
    assert aqlib.read(source, valid_flags="a", invalid_flags="k")["PM10"].dropna().tolist() == [1]


@pytest.mark.parametrize(("header", "kept"), [("is_valid", 1), ("invalid", 2)])
def test_boolean_flag_polarity_follows_header(header, kept):
    frame = aqlib.read(make_table(PM10=[1, 2], **{header: [True, False]}))
    assert frame["PM10"].dropna().tolist() == [kept]


def test_duplicates_option_selects_merge_rule():
    source = pd.concat([CLEAN, CLEAN[:1].assign(PM10=10.5)])
    rules = {None: 5.5, "first": 0.5, "last": 10.5}
    assert {rule: aqlib.read(source, duplicates=rule)["PM10"][0] for rule in rules} == rules


def test_conflicting_series_are_not_averaged():
    both = pd.concat([CLEAN.assign(box="a"), CLEAN[1:].assign(box="b", PM10=99)])
    with pytest.raises(InputError, match="two stations or instruments"):
        aqlib.read(both)
    apart = aqlib.read(both, columns={"instrument": "box"})
    assert apart.groupby("station")["PM10"].max().to_dict() == {"Köln": 29.5, "Köln (b)": 99}
    frame, report = inspect(both, columns={"instrument": "box"}, instrument="b")
    assert (set(frame["PM10"]), report.rows["other instrument"]) == ({99}, 30)
    with pytest.raises(InputError, match="both hold PM10"):
        aqlib.read(CLEAN.assign(pm_10=1))
    assert set(aqlib.read(CLEAN.assign(pm_10=1), columns={"PM10": "pm_10"})["PM10"]) == {1}


def test_pollutant_station_and_ignore_options():
    source = make_table(East=[1], West=[2])
    assert aqlib.read(source, pollutant="pm10")[["station", "PM10"]].to_numpy().tolist() == [
        ["East", 1],
        ["West", 2],
    ]
    assert aqlib.read(source, pollutant="PM10", station="West")["PM10"].tolist() == [2]
    assert aqlib.read(source, pollutant="PM10", ignore="West")["PM10"].tolist() == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timzone": "UTC"}, "'timezone'"),
        ({"timezone": "Asia/Kolkatta"}, "'Asia/Kolkata'"),
        ({"columns": {"PM10": "PM01"}}, "'PM10'"),
        ({"units": {"PM25": "ug/m3"}}, "'PM2.5'"),
        ({"layout": "deffra"}, "'defra'"),
        ({"stamp": "middle"}, "'start' or 'end'"),
        ({"encoding": "klingon"}, "klingon"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        aqlib.read(CLEAN, **options)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("time,PM10\n", "empty"),
        ("PM10,NO2\n1,2\n", "no time column"),
        ("time,noise\n2024-03-15 01:00,2\n", "no pollutant"),
        ("time,temperature\n2024-03-15 01:00,2\n", "no pollutant"),
        ("time,PM10\n2024-03-15 01:00,-999\n", "missing or invalid"),
        ("time,PM10 (#/cm3)\n2024-03-15 01:00,2\n", "no pollutant"),
        ("PM10 AQI\ntime,North,South\n2024-03-15 01:00,2,3\n", "no pollutant"),
        (gzip.compress(TEXT.encode())[:-20], "cut short"),
        (make_zip({"a.csv": TEXT})[:-30], "cut short"),
        (CLEAN.to_parquet()[:-30], "cut short"),
        (TEXT.replace("3.5", "3,5"), "row 5: there are more cells"),
        (TEXT.replace(",3.5", ',"3.5'), "never closed"),
        (bytes(range(256)) * 9, "no time column|damaged|never closed|`encoding`"),
        ("<html><body>Not found</body></html>\n", "web page"),
    ],
    ids=range(15),
)
def test_invalid_input_error_names_file_and_cause(write_file, capsys, content, cause):
    with pytest.raises(InputError, match=f"a.csv.*({cause})"):
        aqlib.read(write_file(content))
    assert main(["inspect", str(write_file(content))]) == 1
    assert "a.csv" in capsys.readouterr().err


def test_size_limits_are_enforced(write_file, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "RATIO_EXEMPT_BYTES", 10_000)
    for packed in (gzip.compress(bytes(10**6)), make_zip({"a.csv": bytes(10**6)})):
        with pytest.raises(InputError, match="too large"):
            aqlib.read(write_file(packed))
    monkeypatch.setattr(stations, "MAX_STATION_COUNT", 5)
    with pytest.raises(InputError, match="over 5 stations"):
        aqlib.read(CLEAN.assign(station=range(30)))
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "time", "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="far.xlsx.*limits"):
        aqlib.read(tmp_path / "far.xlsx")


def test_inspect_subcommand_prints_report(write_file, capsys, tmp_path):
    path = write_file(TEXT.replace("PM10", "dust"))
    assert (
        main(
            [
                "inspect",
                str(path),
                "--columns",
                "NO2=dust",
                "--units",
                "NO2=ppb",
                "--timezone",
                "+05:30",
            ]
        )
        == 0
    )
    printed = capsys.readouterr().out
    options = {"columns": {"NO2": "dust"}, "units": {"NO2": "ppb"}, "timezone": "+05:30"}
    assert printed == f"{inspect(path, **options)[1]}\n"
    for fact in ("NO2 from dust", "ppb", "UTC+05:30", "hourly", "100.0%", "30 read = 30 kept"):
        assert fact in printed
    assert str(tmp_path) not in printed


def test_options_import_without_pandas():
    code = "import sys, aqlib.reader.options; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
