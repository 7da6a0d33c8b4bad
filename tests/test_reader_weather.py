"""Tables of weather and of coordinates, alone and joined to readings."""

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib.errors import InputError
from aqlib.reader import read_weather

TIMES = pd.date_range("2024-03-15", periods=30, freq="h")
READINGS = pd.concat(
    pd.DataFrame({"station": name, "time": TIMES, "PM10": 5.0}) for name in ("East", "West")
)
WEATHER = pd.DataFrame({"time": TIMES, "temperature": np.arange(30.0), "cloud_cover": 50})
OPEN_METEO = """\
location_id,latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation
0,50.0,10.0,32,7200,Europe/Berlin,CEST
1,50.0,8.0,32,7200,Europe/Berlin,CEST

location_id,time,wind_speed_10m (km/h),rain (mm),precipitation (mm),shortwave_radiation (W/m²),\
boundary_layer_height (m)
0,2024-03-15T01:00,36,0,1,100,500
0,2024-03-15T02:00,18,0,2,200,NaN
1,2024-03-15T01:00,72,0,3,100,500
1,2024-03-15T02:00,72,0,4,200,NaN

location_id,time,temperature_2m_max (°C)
0,2024-03-15,9
1,2024-03-15,9
"""


def test_directory_joins_weather_and_coordinates_but_no_forecast(tmp_path):
    READINGS.to_csv(tmp_path / "readings.csv", index=False)
    WEATHER.to_parquet(tmp_path / "airport.parquet")
    WEATHER.assign(issued=TIMES[0], humidity=9).to_csv(tmp_path / "ahead.csv", index=False)
    (tmp_path / "stations.csv").write_text(
        "station,latitude,longitude\nEast,1,2\nWest,3,4\nX,5,6\n"
    )
    frame, report = aqlib.inspect(tmp_path)
    assert list(frame) == ["station", "time", "PM10", "temperature", "cloud_cover"]
    assert frame["temperature"].tolist() == list(range(30)) * 2
    assert report.metadata.coordinates == {"East": (1, 2), "West": (3, 4)}
    assert "ahead.csv: a weather forecast" in " ".join(report.metadata.assumptions)
    assert aqlib.read(tmp_path, station="West")["temperature"].tolist() == list(range(30))
    for counts in (report.rows, *report.values.values()):
        assert 2 * counts["read"] == sum(counts.values())


def test_nearest_site_serves_each_station(tmp_path):
    (tmp_path / "a.csv").write_text(OPEN_METEO, "utf-8")
    stations = pd.DataFrame({"station": ["East", "West"], "lat": 50, "lon": [9.9, 8.2]})
    frame = aqlib.read(READINGS, tmp_path / "a.csv", stations)
    assert frame.groupby("station")["wind_speed"].first().round().to_dict() == {
        "East": 10,
        "West": 20,
    }
    frame, report = aqlib.inspect(READINGS, tmp_path / "a.csv")
    assert "wind_speed" not in frame
    assert "station, latitude, longitude" in " ".join(report.metadata.assumptions)


def test_utc_weather_is_aligned_with_local_readings():
    weather = WEATHER.assign(time=TIMES.tz_localize("UTC"))
    with pytest.raises(InputError, match="cannot be aligned.*`timezone`"):
        aqlib.read(READINGS, weather)
    frame = aqlib.read(READINGS, weather, timezone="+02:00").query("station == 'East'")
    assert frame["temperature"].tolist()[2:] == list(range(30))
    assert frame["PM10"].isna().tolist() == [False] * 30 + [True] * 2


def test_join_keeps_own_weather_and_hourly_rain_total():
    quarters = pd.date_range(TIMES[0], periods=8, freq="15min")
    readings = pd.DataFrame({"station": "A", "time": quarters, "PM10": 5, "temperature": -3})
    weather = WEATHER[:2].assign(time=TIMES[:2] + pd.Timedelta("51min"), rain=2)
    hours = aqlib.hourly(aqlib.read(readings, weather))
    assert hours[["temperature", "rain"]].to_numpy().tolist() == [[-3, 2], [-3, 2]]


@pytest.mark.parametrize(
    "columns",
    [
        {"station": "LGA", "valid": TIMES, "tmpf": 41, "sknt": 19.4384},
        {"time": TIMES, "temp": 5, "rhum": 50, "wdir": 90, "wspd": 36},
    ],
)
def test_airport_archives_are_utc_with_their_own_units(columns):
    table, metadata = read_weather(pd.DataFrame(columns))
    assert table.loc[0, ["temperature", "wind_speed"]].tolist() == pytest.approx([5, 10], rel=1e-4)
    assert metadata.utc_only


def test_open_meteo_csv(tmp_path):
    (tmp_path / "a.csv").write_text(OPEN_METEO, "utf-8")
    table, metadata = read_weather(tmp_path / "a.csv")
    assert table.iloc[0].tolist() == ["0", TIMES[0], 2, pytest.approx(10), 200, 500]
    assert (metadata.utc_offset, metadata.coordinates["1"]) == (1, (50, 8))
    assert "wind_speed" in table.attrs["stated_units"]


@pytest.mark.parametrize(
    ("zone", "options", "shift"), [(None, {}, 0), ("UTC", {"timezone": "-5"}, -5)]
)
def test_forecast_keeps_each_issue_on_the_clock_of_time(zone, options, shift):
    issues = pd.concat(WEATHER.assign(issued=TIMES[n], temperature=n) for n in (0, 6))
    source = issues.assign(**{key: issues[key].dt.tz_localize(zone) for key in ("issued", "time")})
    table, metadata = read_weather(source, **options)
    assert list(table) == ["issued", "time", "temperature", "cloud_cover"]
    for key in ("issued", "time"):
        assert table[key].tolist() == (issues[key] + pd.Timedelta(hours=shift)).tolist()
    assert table["temperature"].tolist() == issues["temperature"].tolist()
    assert (metadata.utc_only, table.attrs["stated_units"]) == (False, [])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (READINGS, "no weather"),
        (WEATHER.assign(issued=[TIMES[0]] * 29 + [None]), "row 30: `issued`"),
        (WEATHER.assign(issued=TIMES[0].tz_localize("UTC")), "`timezone`"),
        (pd.concat([WEATHER, WEATHER.assign(temperature=40)]), "issued=NAME"),
    ],
)
def test_invalid_weather_table_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read_weather(source)
