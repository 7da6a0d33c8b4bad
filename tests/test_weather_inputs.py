"""Files of weather forecasts and events, their validation, and the changes that they show."""

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib import InputError, weather
from aqlib.constants import HOUR
from aqlib.metadata import Dataset, Metadata
from aqlib.weather.events import find_country
from aqlib.weather.tables import convert_to_hourly

ORIGIN = pd.Timestamp("2024-07-20 17:00")
NEW_YORK = Metadata(utc_only=False, utc_offset=-5, timezone="America/New_York")


def make_weather(first_hour, last_hour):
    """Weather for the hours relative to `ORIGIN`, warmest at 15:00."""
    times = pd.date_range(ORIGIN + first_hour * HOUR, ORIGIN + last_hour * HOUR, freq="h")
    cycle = np.cos((times.hour - 15) * np.pi / 12).to_numpy()
    return pd.DataFrame({"time": times, "temperature": 8 + 5 * cycle, "wind_speed": 3.5 + cycle})


def make_archive():
    issues = (make_weather(h, h + 48).assign(issued=ORIGIN + h * HOUR) for h in range(-240, 1, 24))
    return pd.concat(issues, ignore_index=True)


def make_readings(has_weather=True):
    readings = make_weather(-400, 0).assign(station="A", **{"PM2.5": np.arange(401) % 7 + 10.0})
    return readings if has_weather else readings[["station", "time", "PM2.5"]]


@pytest.fixture
def load_inputs(tmp_path):
    def load_from_table(
        table=None, readings=None, metadata=NEW_YORK, require_archive=False, **settings
    ):
        if table is not None:
            table.to_csv(tmp_path / "weather.csv", index=False, float_format="%.2f")
            settings["weather_forecast"] = str(tmp_path / "weather.csv")
        dataset = Dataset(make_readings() if readings is None else readings, metadata)
        study = aqlib.load_study(settings)
        return weather.load_forecast_inputs(study, dataset, require_archive=require_archive)

    return load_from_table


def shift_to_utc(table, suffix):
    names = table.columns.intersection(["issued", "time"])
    return table.assign(**{n: (table[n] + 5 * HOUR).dt.strftime(f"%FT%T{suffix}") for n in names})


def test_file_without_issued_is_todays_forecast(load_inputs):
    inputs = load_inputs(make_weather(-48, 96))
    assert inputs.archive is None
    assert set(inputs.weather_forecasts["issued"]) == {ORIGIN}
    assert inputs.weather_forecasts["time"].min() == ORIGIN - 48 * HOUR
    assert set(inputs.get_current_forecasts(ORIGIN - HOUR)["issued"]) == {ORIGIN - HOUR}


def test_backtest_refuses_forecast_without_issue_times(load_inputs):
    with pytest.raises(InputError, match="no `issued` column"):
        load_inputs(make_weather(-400, 96), require_archive=True)
    with pytest.raises(InputError, match="archive with an `issued` column"):
        load_inputs(weather_forecast="open-meteo", require_archive=True)


def test_open_meteo_csv_is_converted_and_supplies_past_weather(load_inputs, tmp_path):
    rows = shift_to_utc(make_weather(-48, 96), "")
    (tmp_path / "download.csv").write_text(
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
        "40.71,-73.99,7.0,0,GMT,GMT\n\ntime,temperature_2m (°C),wind_speed_10m (km/h)\n"
        + "".join(f"{time[:16]},{value:.1f},18\n" for time, value, _ in rows.values),
        encoding="utf-8",
    )
    readings = make_readings(has_weather=False)
    inputs = load_inputs(readings=readings, weather_forecast=str(tmp_path / "download.csv"))
    warmest = inputs.weather_forecasts.query("temperature == 13")
    assert set(warmest["time"].dt.hour) == {15}
    assert inputs.hourly["wind_speed"].dropna().tolist() == pytest.approx([5] * 49)
    assert "open-meteo.com" in inputs.credit.url


def test_trailing_weather_rows_are_todays_forecast(load_inputs):
    readings = pd.concat([make_readings(), make_weather(1, 72).assign(station="A")])
    inputs = load_inputs(readings=readings, require_archive=True)
    assert inputs.archive is None
    assert inputs.weather_forecasts["time"].tolist() == make_weather(1, 72)["time"].tolist()
    assert load_inputs(readings=readings.iloc[:403]).weather_forecasts is None


def test_expired_forecast_gives_notice(load_inputs):
    inputs = load_inputs(make_weather(-200, -100))
    assert inputs.weather_forecasts is None
    assert "no hour after the last reading" in inputs.notices[0]


def test_archive_supplies_missing_past_weather_without_later_issues(load_inputs):
    archive = pd.concat(
        make_weather(-72, 24).assign(issued=ORIGIN + hour * HOUR, temperature=value)
        for hour, value in [(-48, 1.0), (-23.5, 2.0), (1, 3.0)]
    )
    readings = make_readings().drop(columns="temperature").assign(wind_speed=3.0)
    hourly = load_inputs(archive, readings).hourly.set_index("time")
    times = [ORIGIN + hour * HOUR for hour in (-49, -48, -24, -23, 0)]
    np.testing.assert_array_equal(hourly.loc[times, "temperature"], [np.nan, 1, 1, 2, 2])
    assert (hourly["wind_speed"] == 3).all()


@pytest.mark.parametrize(
    "make_table",
    [pytest.param(make_archive, marks=pytest.mark.full), lambda: make_weather(1, 120)],
    ids=["archive", "today"],
)
class TestMismatch:
    """Each refusal's advice is followed, and must then give the expected values."""

    @staticmethod
    def assert_equal_weather(inputs, expected):
        columns = ["time", "temperature", "wind_speed"]
        actual = inputs.weather_forecasts[columns]
        pd.testing.assert_frame_equal(actual, expected[columns], atol=0.02, check_dtype=False)

    def test_unmarked_utc_is_refused(self, load_inputs, make_table):
        with pytest.raises(InputError, match="5 hours later.*timestamps with Z"):
            load_inputs(shift_to_utc(make_table(), ""))
        self.assert_equal_weather(load_inputs(shift_to_utc(make_table(), "Z")), make_table())

    def test_unmarked_fahrenheit_is_refused(self, load_inputs, make_table):
        table = make_table().assign(temperature=lambda rows: rows["temperature"] * 1.8 + 32)
        with pytest.raises(InputError, match=r"`temperature \(°F\)`"):
            load_inputs(table)
        table = table.rename(columns={"temperature": "temperature (°F)"})
        self.assert_equal_weather(load_inputs(table), make_table())

    def test_unmarked_wind_unit_is_refused(self, load_inputs, make_table):
        table = make_table().assign(wind_speed=lambda rows: rows["wind_speed"] * 3.6)
        with pytest.raises(InputError, match=r"`wind_speed \(km/h\)`"):
            load_inputs(table)
        inputs = load_inputs(table.rename(columns={"wind_speed": "wind_speed (km/h)"}))
        self.assert_equal_weather(inputs, make_table())
        inputs = load_inputs(table.rename(columns={"wind_speed": "wind_speed (m/s)"}))
        self.assert_equal_weather(inputs, table)

    def test_site_bias_is_accepted(self, load_inputs, make_table):
        table = make_table().eval("temperature = temperature - 5\nwind_speed = wind_speed * 1.8")
        self.assert_equal_weather(load_inputs(table), table)


def test_cold_front_is_not_taken_for_unit_mismatch(load_inputs):
    table = make_weather(1, 120)
    table["temperature"] -= np.minimum(table.index, 20)
    assert load_inputs(table).weather_forecasts["temperature"].min() == pytest.approx(-17)


def test_utc_file_needs_zone_of_readings(load_inputs):
    table = shift_to_utc(make_archive(), "Z")
    with pytest.raises(InputError, match="Give --timezone"):
        load_inputs(table, metadata=Metadata(utc_only=False))
    inputs = load_inputs(table, make_readings(has_weather=False), Metadata(utc_only=True))
    assert inputs.archive["issued"].max() == ORIGIN + 5 * HOUR


def test_coarse_forecast_is_interpolated_within_each_issue():
    table = pd.DataFrame(
        {
            "issued": [ORIGIN, ORIGIN, ORIGIN + HOUR],
            "time": [ORIGIN + hour * HOUR for hour in (0, 2, 4)],
            "temperature": [0.0, 4, 50],
            "rain": [6.0, 0, 0],
            "wind_direction": [350.0, 30, 90],
        }
    )
    result = convert_to_hourly(table)
    assert ((result["time"] - ORIGIN) / HOUR).tolist() == [0, 1, 2, 4]
    expected = [[0, 3, 350], [2, 3, 10], [4, 0, 30], [50, 0, 90]]
    np.testing.assert_allclose(result[["temperature", "rain", "wind_direction"]], expected)


def test_subhourly_forecast_is_averaged():
    times = pd.date_range(ORIGIN, periods=4, freq="30min")
    table = pd.DataFrame({"time": times, "temperature": [1.0, 3, 5, 7], "rain": 1.0})
    assert convert_to_hourly(table)[["temperature", "rain"]].values.tolist() == [[2, 2], [6, 2]]


@pytest.mark.parametrize(
    ("timezone", "expected"),
    [
        ("Europe/Oslo", "NO"),
        ("Asia/Calcutta", "IN"),
        ("CET", None),
        ("Etc/UTC", None),
        (None, None),
    ],
)
def test_country_is_found_from_zone(timezone, expected):
    assert find_country(timezone) == expected


def test_holiday_names_are_stable_across_years_and_locales(monkeypatch):
    monkeypatch.setenv("LANGUAGE", "zh_CN")
    table = weather.list_holidays("cn", pd.Timestamp("2014"), pd.Timestamp("2017"))
    dates = table.loc[table["name"] == "Chinese New Year (Spring Festival)", "date"]
    assert dates.dt.strftime("%m-%d").tolist() == ["01-31", "02-19", "02-08", "01-28"]
    assert not table["name"].str.contains("substituted from").any()
    table = weather.list_holidays("EG", pd.Timestamp("2020"), pd.Timestamp("2030"))
    assert (table["name"] == "Eid al-Fitr").sum() == 11


def test_events_combine_holidays_and_user_file(load_inputs, tmp_path):
    path = tmp_path / "events.csv"
    path.write_text("Date;Name\n2024-07-21;Fête\n2024/7/22;\n", encoding="utf-8-sig")
    events = load_inputs(events=str(path)).events.set_index("date")["name"]
    assert events["2024-07-01":"2024-07-31"].tolist() == ["Independence Day", "Fête", "Event"]
    assert load_inputs(country="none").events is None
    assert "Diwali" in set(load_inputs(country="IN").events["name"])


@pytest.mark.parametrize(
    ("content", "message"),
    [("date,name\n05/11/2024,A\n", "year first"), ("day,name\n2024-11-05,A\n", "no `date`")],
)
def test_invalid_events_file_is_refused(load_inputs, tmp_path, content, message):
    (tmp_path / "events.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        load_inputs(events=str(tmp_path / "events.csv"))


@pytest.mark.parametrize("country", ["Atlantis", "GB-XX"])
def test_unknown_country_is_refused(load_inputs, country):
    with pytest.raises(InputError, match="country"):
        load_inputs(country=country)


def test_daily_wind_cycle_is_not_reported_as_change():
    issue = make_weather(1, 96).assign(issued=ORIGIN)
    issue["wind_speed"] = np.where(issue["time"].dt.hour.between(6, 17), 8, 1)
    assert weather.find_weather_changes(issue, ORIGIN) == []


def test_falling_wind_and_rain_are_reported_strongest_first():
    issue = make_weather(1, 96).assign(issued=ORIGIN)
    days = issue["time"].dt.day
    issue = issue.assign(wind_speed=np.where(days < 22, 5, 1), rain=(days == 23) * 0.25)
    changes = weather.find_weather_changes(issue, ORIGIN)
    summary = [(change.kind, change.date.day, change.effect, change.value) for change in changes]
    assert summary == [("wind_falling", 22, 1, 1), ("rain", 23, -1, 6)]
    assert weather.find_weather_changes(issue, ORIGIN - HOUR) == []


def test_assumed_unit_of_forecast_file_is_reported(load_inputs):
    forecast = make_weather(1, 96).rename(columns={"wind_speed": "WS"})
    assumptions = load_inputs(forecast).assumptions
    assert any(text.startswith("weather.csv: ") and "m/s" in text for text in assumptions)
