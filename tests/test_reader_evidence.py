"""A role, a station or a unit needs evidence, and a refusal's advice works when followed."""

import re

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib.errors import InputError
from aqlib.gases import load_gas_table
from aqlib.reader import read_table

TIMES = pd.date_range("2024-01-01", periods=72, freq="h")
HOUR = pd.Timedelta("1h")
VALUES = (30 + 9 * np.sin(np.arange(72) / 5)).round(1)
OZONE_FACTOR = load_gas_table().compute_factor("O3", "ppb", "us")


@pytest.fixture
def write_csv(tmp_path):
    def write_csv(columns, above="", below="", encoding="utf-8", **options):
        text = pd.DataFrame(columns).to_csv(index=False, lineterminator="\n", **options)
        (tmp_path / "site.csv").write_bytes((above + text + below).encode(encoding))
        return tmp_path / "site.csv"

    return write_csv


def assert_single_series(frame, variable, values=VALUES):
    assert frame["time"].tolist() == TIMES.tolist()
    np.testing.assert_allclose(frame[variable], values)


@pytest.mark.parametrize(
    "headers",
    [
        ["opc_pm25", "pm25_env"],
        ["PM2.5 A", "PM2.5 B"],
        ["PM2.5 Corrected", "PM2.5 Adjusted"],
        ["PM2.5 one hour average", "PM10 daily average (hourly floating)"],
        ["PM2.5 Endwert", "PM10 Daily Mean"],
        ["PM2.5 Endwert", "PM10 12h"],
        ["pm25_standard", "pm10_standard", "pm100"],
    ],
)
def test_leftover_header_words_are_not_stations(headers):
    columns = {header: VALUES + index for index, header in enumerate(headers)}
    frame = aqlib.read(pd.DataFrame({"time": TIMES, **columns}))
    assert list(frame) == ["station", "time", "PM2.5"]
    assert_single_series(frame, "PM2.5")


@pytest.mark.parametrize("stations", [["Hafen", "Hafen"], ["Hafen", "Alt Dorf"]])
def test_header_of_six_rows(write_csv, stations):
    rows = [stations, ["PM10"] * 2, ["Mittel geprüft"] * 2, ["µg/m3"] * 2, ["h1"] * 2]
    above = (
        "".join(f",{first},{second}\n" for first, second in rows) + "Startzeit,Endwert,Endwert\n"
    )
    path = write_csv({"time": TIMES, "a": VALUES, "b": VALUES}, above, header=False)
    expected = set(stations) if len(set(stations)) > 1 else {"site"}
    assert set(aqlib.read(path)["station"]) == expected


@pytest.mark.parametrize("name", ["MON", "DIA", "ANO", "LON", "TO", "QC", "CITY", "V10"])
def test_station_named_like_a_role_is_kept(name):
    source = pd.DataFrame({"FECHA": TIMES.date, "HORA": TIMES.hour + 1, "CEN": 5, name: VALUES})
    frame = aqlib.read(source, pollutant="PM10")
    assert_single_series(frame[frame["station"] == name], "PM10")


@pytest.mark.parametrize(
    "columns",
    [
        {"Vuosi": TIMES.year, "Kk": TIMES.month, "Pv": TIMES.day, "Klo": TIMES.strftime("%H:%M")},
        {"Nap": TIMES.day, "Hó": TIMES.month, "Év": TIMES.year, "Óó": TIMES.hour},
        {"Päivä": TIMES.strftime("%d.%m.%Y"), "Klo": TIMES.strftime("%H:%M")},
        {
            "Eind": (TIMES + HOUR).strftime("%Y%m%d %H:%M"),
            "Aanvang": TIMES.strftime("%Y%m%d %H:%M"),
        },
        {"Aika": TIMES.strftime("%Y%m%d%H")},
        {"FECHA (YYMMDD)": TIMES.strftime("%y%m%d"), "HORA (HHMM)": TIMES.strftime("%H%M")},
        {"Date/Time/GMT": TIMES, "TimeStamp": TIMES + pd.Timedelta("4min")},
        {"Date/Time/GMT": TIMES, "TimeStamp": TIMES + pd.Timedelta("30min")},
        {"time": TIMES + HOUR},
        {"time": (TIMES + HOUR).tz_localize("UTC")},
    ],
    ids=lambda columns: "+".join(columns),
)
def test_times_are_found_by_their_values(write_csv, columns):
    frame = aqlib.read(write_csv({**columns, "PM10": VALUES}))
    assert_single_series(frame, "PM10")
    assert frame.attrs["utc_only"] or "Date/Time/GMT" not in columns


@pytest.mark.parametrize(
    "columns",
    [{"time": (TIMES + HOUR).tz_localize("+01:00")}, {"station": "A", "time": TIMES + HOUR}],
)
def test_span_explained_by_offset_or_layout_is_not_hour_ending(columns):
    assert aqlib.read(pd.DataFrame({**columns, "PM10": VALUES}))["time"][0] == TIMES[1]


def test_units_in_footer_and_unit_rows(write_csv):
    footer = "\nAll values in ppb, except CO in ppm\n"
    frame = aqlib.read(write_csv({"time": TIMES, "O3": VALUES, "CO": 1, "PM10": 5}, below=footer))
    assert_single_series(frame, "O3", VALUES * OZONE_FACTOR)
    assert (round(frame["CO"][0]), frame["PM10"][0]) == (1145, 5)
    times, values = ["", *TIMES[:36], "", *TIMES[36:]], ["µg/m³", *VALUES[:36], "ppb", *VALUES[36:]]
    frame = aqlib.read(write_csv({"time": times, "O3": values}))
    assert_single_series(frame, "O3", VALUES * np.repeat([1, OZONE_FACTOR], 36))


def test_own_table_needs_no_units():
    source = pd.DataFrame({"station": "A", "time": TIMES, "O3": VALUES, "temperature": VALUES})
    frame, report = aqlib.inspect(source, timezone="Asia/Kolkata")
    pd.testing.assert_frame_equal(frame, source)
    assert (report.metadata.assumptions, report.metadata.timezone) == ([], "Asia/Kolkata")


def test_gases_option_leaves_stated_units_alone():
    source = pd.DataFrame({"time": TIMES, "NO2 (µg/m³)": VALUES, "O3": VALUES})
    frame, report = aqlib.inspect(source, units={"gases": "ppb"})
    assert_single_series(frame, "NO2")
    assert_single_series(frame, "O3", VALUES * OZONE_FACTOR)
    assert report.metadata.gas_references == {"DataFrame": {"O3": "us"}}


@pytest.mark.parametrize(
    ("month", "value", "columns", "options", "expected"),
    [
        (1, 32, {}, {}, None),
        (1, 32, {}, {"timezone": "Europe/Oslo"}, None),
        (1, 32, {"latitude": 45, "longitude": -93}, {}, 0),
        (1, 32, {"latitude": 1.3, "longitude": 104}, {}, 32),
        (1, 5, {}, {"timezone": "Europe/Oslo"}, 5),
        (1, 5, {}, {"timezone": "America/Chicago"}, None),
        (7, 32, {}, {}, 32),
        (7, 77, {}, {}, 25),
        (1, 32, {}, {"units": {"temperature": "F"}}, 0),
    ],
)
def test_temperature_scale_needs_evidence(month, value, columns, options, expected):
    times = pd.date_range(f"2024-{month}-01", periods=72, freq="h")
    source = pd.DataFrame({"time": times, "PM10": 5, "temp": value, **columns})
    frame, report = aqlib.inspect(source, **options)
    if expected is None:
        assert "temperature" not in frame
        assert any(
            "temperature" in line and "`units`" in line for line in report.metadata.assumptions
        )
    else:
        assert frame["temperature"][0] == pytest.approx(expected)


def test_purpleair_is_checked_and_corrected():
    channels = {"pm2.5_cf_1_a": [10, 2500, 1, 700, np.nan], "pm2.5_cf_1_b": [12, 12, 4, 700, 20]}
    source = pd.DataFrame({"time_stamp": TIMES[:5], "humidity": 40, **channels})
    frame, report = aqlib.inspect(source)
    linear = 0.524 * np.array([11, np.nan, 2.5, np.nan, 20]) - 0.0862 * 40 + 5.75
    linear[3] = 4.21e-4 * 700**2 + 0.392 * 700 + 3.44
    np.testing.assert_allclose(frame["PM2.5"], linear)
    assert +report.values["PM2.5"] == {"read": 5, "valid": 4, "channels disagree": 1}
    assert aqlib.read(source, raw=True)["PM2.5"][1] == 2500
    atm = pd.DataFrame({"time_stamp": TIMES[:2], "humidity": 40, "pm2.5_atm": [100, 300]})
    assert aqlib.read(atm)["PM2.5"].tolist() == pytest.approx([80.902, 289.526])


@pytest.mark.parametrize(
    ("last_row", "is_cut"),
    [
        ("2024-01-04 00:00:00,16", True),
        ("2024-01-04 00:0", True),
        ("2024-01-04 00:00:00,16\n", False),
        ("2024-01-04 00:00:00,95", False),
    ],
)
def test_truncated_last_row_is_dropped_and_reported(write_csv, last_row, is_cut):
    frame, report = aqlib.inspect(write_csv({"time": TIMES, "PM10": 160}, below=last_row))
    assert len(frame) == 73 - is_cut
    assert any("cut short" in line for line in report.metadata.assumptions) == is_cut


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("东四", "gb18030"), ("Köln", "cp1252"), ("São Brás", "cp1252"), ("Créteil", "cp1252")],
)
def test_encoding_is_detected_and_reported(write_csv, name, encoding):
    path = write_csv({"station": name, "time": TIMES, "PM10": VALUES}, encoding=encoding)
    frame, report = aqlib.inspect(path)
    assert set(frame["station"]) == {name}
    assert encoding in str(report)
    with pytest.raises(InputError, match="site.csv.*`encoding`"):
        aqlib.read(path, encoding="utf-8")


NUMBERED = {"k": np.tile([1, 2], 36), "time": pd.date_range(TIMES[0], periods=72, freq="30min")}
AIRNOW = {"a": 36.7, "b": -119.7, "c": TIMES.strftime("%Y-%m-%dT%H:%M"), "d": "PM2.5", "e": VALUES}


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"time": TIMES, "O3": VALUES, "NO2": VALUES}, {}),
        ({"time": TIMES, "NO2 (ppb)": VALUES, "O3": VALUES}, {}),
        ({"time": TIMES, "CO": VALUES / 100}, {}),
        ({"time": TIMES, "O3 (furlongs)": VALUES}, {}),
        ({"time": TIMES, "PM10": VALUES}, {"above": "Hourly AQI\n"}),
        ({"time": TIMES, "PM10": VALUES, "pm_10": VALUES + 1}, {}),
        ({"time": TIMES[:24].strftime("%d/02/%Y %H:%M"), "PM10": 5}, {}),
        ({"time": TIMES, "parameter": "CO", "value": VALUES / 100, "unit": 15}, {}),
        ({"time": TIMES[:2], "PM10": ["7", "1,234"]}, {}),
        ({**NUMBERED, "PM10": VALUES + np.tile([0, 80], 36)}, {}),
        ({**AIRNOW, "f": "UG/M3"}, {"header": False}),
    ],
)
def test_each_suggested_flag_resolves_the_refusal(write_csv, columns, options):
    path = write_csv(columns, **options)
    with pytest.raises(InputError) as refusal:
        aqlib.read(path)
    suggestions = re.findall(r"--([a-z-]+) (\S*[^\s.;]|\.)", str(refusal.value))
    assert suggestions
    for flag, value in suggestions:
        value = dict([value.split("=")]) if "=" in value else value
        frame = aqlib.read(path, **{flag.replace("-", "_"): value})
        assert frame.iloc[:, 2].count() == len(pd.DataFrame(columns))


def test_lower_case_qualifiers_are_refused_until_an_option_settles_them():
    source = pd.DataFrame({"time": TIMES, "london_pm10": VALUES, "paris_pm10": 7, "paris_pm25": 3})
    with pytest.raises(InputError, match="--pollutant PM10 .* --columns PM10=london_pm10"):
        aqlib.read(source)
    stations = aqlib.read(source, pollutant="PM10").groupby("station")
    assert_single_series(stations.get_group("london"), "PM10")
    assert_single_series(stations.get_group("paris"), "PM2.5", 3)
    sensor = aqlib.read(source, columns={"PM10": "london_pm10"})
    assert list(sensor) == ["station", "time", "PM10"]
    assert_single_series(sensor, "PM10")


def test_disjoint_columns_are_one_series():
    names = ["Registros validados", "Registros preliminares", "Registros no validados"]
    columns = {
        name: np.where(TIMES.day == day, VALUES, np.nan) for day, name in enumerate(names, 1)
    }
    frame, report = aqlib.inspect(pd.DataFrame({"time": TIMES, **columns}), pollutant="PM10")
    assert_single_series(frame, "PM10")
    assert not report.facts["Ignored"]
    for changes in ({"status": "ok"}, {names[2]: np.where(TIMES.day > 1, 5, np.nan)}):
        with pytest.raises(InputError, match="both hold PM10"):
            aqlib.read(pd.DataFrame({"time": TIMES, **columns, **changes}), pollutant="PM10")


def test_particle_sizes_in_words_name_pollutants():
    columns = {f"Particulate matter < {size} µm (ug/m3)": VALUES * size for size in (10, 2.5)}
    frame = aqlib.read(pd.DataFrame({"time": TIMES, "NO2 (ug/m3)": 4, **columns}))
    assert_single_series(frame, "PM10", VALUES * 10)
    assert_single_series(frame, "PM2.5", VALUES * 2.5)


@pytest.mark.parametrize("header", ["nom_estacio", "IdSensore"])
def test_catalan_and_italian_station_headers(header):
    source = pd.DataFrame({header: np.repeat(["A", "B"], 36), "data": TIMES, "PM10": VALUES})
    assert aqlib.read(source)["station"].tolist() == source[header].tolist()


@pytest.mark.parametrize(
    ("time_header", "columns", "utc_offset"),
    [
        ("DATE_PST", {"EMS_ID": "E1", "O3": VALUES}, -8),
        ("date", {"id_station": "A", "id_parameter": "O3", "value": VALUES, "unit": 1}, -6),
    ],
)
def test_layout_gives_unit_zone_and_interval_end(time_header, columns, utc_offset):
    times = TIMES + 5 * HOUR  # not whole days, which would show the interval's end
    frame, report = aqlib.inspect(pd.DataFrame({time_header: times + HOUR, **columns}))
    assert (frame["time"].tolist(), report.metadata.utc_offset) == (times.tolist(), utc_offset)
    np.testing.assert_allclose(frame["O3"], VALUES * OZONE_FACTOR)


LOCAL_AS_UTC = (TIMES - 4 * HOUR).tz_localize("UTC")


@pytest.mark.parametrize(
    "columns",
    [
        {"datasourceId": "A", "startOfPeriod": TIMES, "pm2_5ConcMass1HourMean.raw": 99,
         "pm2_5ConcMass1HourMean.value": VALUES, "pm2_5ConcNum1HourMean.value": 7},
        {"sn": "A", "timestamp_local": LOCAL_AS_UTC, "timestamp": TIMES, "pm25": VALUES},
    ],
)  # fmt: skip
def test_sensor_layout_selects_station_time_and_value(columns):
    frame = aqlib.read(pd.DataFrame({**columns, "Pressure (pascal)": 101_300}))
    assert_single_series(frame, "PM2.5")
    assert (frame["station"][0], frame["pressure"][0]) == ("A", 1013)


def test_daily_calibration_hour_is_missing():
    hours = {f"{hour:02}": "20#" if hour == 3 else 20 for hour in range(24)}
    days = pd.date_range("2024-01-01", periods=5)
    frame = aqlib.read(pd.DataFrame({"日期": days, "測站": "豐原", "測項": "PM10", **hours}))
    assert frame["PM10"].isna().tolist() == [hour == 3 for hour in range(24)] * 5


def test_named_time_columns_resolve_the_refusal():
    source = pd.DataFrame({"a": TIMES.year, "x": 0.5, "b": TIMES.month, "c": TIMES.day})
    source = source.assign(d=TIMES.strftime("%H:%M"), PM10=VALUES)
    with pytest.raises(InputError, match="time=NAME, or year=NAME"):
        aqlib.read(source)
    for columns in ({"time": "a + b + c + d"}, {"year": "a", "month": "b", "day": "c"}):
        assert_single_series(aqlib.read(source, columns=columns), "PM10")


def test_spellings_of_one_station_merge():
    names = ["LEEDS", "Leeds.", "Ｌｅｅｄｓ", *["Leeds"] * 69]
    frame = aqlib.read(pd.DataFrame({"station": names, "time": TIMES, "PM10": VALUES}))
    assert set(frame["station"]) == {"Leeds"}


def test_instrument_channels_are_not_stations():
    source = pd.DataFrame(
        {"time": TIMES, "Type": "PM 2.5", "ConcHr": VALUES, "Flow": 16.7, "RH": 9}
    )
    with pytest.raises(InputError, match="no pollutant.*PM2.5=NAME"):
        aqlib.read(source)
    assert_single_series(aqlib.read(source, columns={"PM2.5": "ConcHr"}), "PM2.5")


def test_read_table_finds_header_under_title(write_csv):
    path = write_csv({"Origin": ["x", ""], "mean": ["1,5", "2"]}, "My run\n\n", sep=";")
    table = read_table(path, ["origin", "mean"])
    assert table.fillna("missing").to_dict("list") == {
        "Origin": ["x", "missing"],
        "mean": ["1,5", "2"],
    }


def test_read_table_refuses_truncated_file(write_csv):
    with pytest.raises(InputError, match="site.csv is cut short"):
        read_table(write_csv({"time": TIMES, "mean": 160}, below="2024-01-04 00:0"), ["mean"])
