"""Weather forecasts and events in the bulletin, with a fitted forecaster."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bulletin_helpers import END, make_bulletin, make_inputs, make_model, make_readings

import aqlib
from aqlib.bulletin import format_summary, replay_warnings
from aqlib.bulletin.page import format_notices, render_page
from aqlib.bulletin.sampling import find_days_with_weather
from aqlib.cli import main
from aqlib.constants import DAY, HOUR
from aqlib.weather import ForecastInputs, simulate_weather_forecasts
from aqlib.weather.inputs import OPEN_METEO_CREDIT

SIMULATED = aqlib.simulate(stations=1, days=64).drop(columns=["PM10", "SO2", "NO2", "CO", "O3"])
ORIGIN = SIMULATED["time"].max() - 4 * DAY - 6 * HOUR
HOURLY = SIMULATED[SIMULATED["time"] <= ORIGIN]
ARCHIVE = simulate_weather_forecasts(SIMULATED, pd.date_range(end=ORIGIN, periods=8))
TODAY = ARCHIVE[ARCHIVE["issued"] == ORIGIN]


@pytest.fixture(scope="module")
def model():
    return aqlib.Forecaster.fit(HOURLY, until=ORIGIN - 6 * DAY, members=1)


def make_weather_inputs(weather_forecasts=None, hourly=HOURLY, **options):
    return make_inputs(hourly, weather=ForecastInputs(hourly, weather_forecasts, **options))


def test_weather_forecast_changes_the_hours_and_the_days(model):
    without, with_weather = (make_bulletin(model, make_weather_inputs(w)) for w in (None, TODAY))
    assert not np.allclose(without.forecast["q50"], with_weather.forecast["q50"])
    assert not without.daily["PM2.5_mean"].equals(with_weather.daily["PM2.5_mean"])
    assert "no weather forecast" in render_page(without)
    assert "no weather forecast" not in render_page(with_weather)
    assert [notice.key for notice in with_weather.notices] == ["old_data"]


@pytest.mark.parametrize(
    ("weather_forecasts", "expected"),
    [
        (TODAY[:30], "is short: it covers 30 of the 78 hours"),
        (ARCHIVE[ARCHIVE["issued"] <= ORIGIN - 2 * DAY], "is stale: it was issued 48 hours"),
        (TODAY.drop(columns="temperature"), "is partial: it lacks temperature."),
        (ARCHIVE[ARCHIVE["issued"] <= ORIGIN - 6 * DAY], "is missing"),
    ],
)
def test_page_names_what_the_weather_forecast_lacks(model, weather_forecasts, expected):
    inputs = make_weather_inputs(weather_forecasts, is_archive=True)
    assert f"The weather forecast {expected}" in render_page(make_bulletin(model, inputs))


@pytest.mark.parametrize(("leads", "is_used"), [(slice(78, 96), False), (slice(40, 42), True)])
def test_driver_agrees_with_the_notice_on_whether_weather_was_used(model, leads, is_used):
    bulletin = make_bulletin(model, make_weather_inputs(TODAY[leads]))
    assert ("made without one" not in " ".join(format_notices(bulletin))) == is_used
    assert ("no weather forecast" not in format_summary(bulletin)[-1]) == is_used


def test_day_has_weather_only_if_its_own_noon_is_covered(model):
    origins, days_ahead = pd.DatetimeIndex([ORIGIN]), np.arange(4)
    [has_weather] = find_days_with_weather(model, TODAY[30:60], origins, days_ahead)
    assert has_weather.tolist() == [False, False, True, False]


def test_model_that_cannot_use_weather_says_so(model):
    bulletin = make_bulletin(replace(model, weather_model=None), make_weather_inputs(TODAY))
    assert "The weather forecast was not used" in render_page(bulletin)


def test_source_is_credited_and_its_outage_is_named(model):
    inputs = make_weather_inputs(credit=OPEN_METEO_CREDIT, notices=["Open-Meteo did not answer."])
    bulletin = make_bulletin(model, inputs)
    assert f'href="{OPEN_METEO_CREDIT.url}"' in render_page(bulletin)
    assert OPEN_METEO_CREDIT.url in format_summary(bulletin)[-1]
    assert "Open-Meteo did not answer." in format_notices(bulletin)


def test_replay_uses_archived_forecasts_only(model):
    without = replay_warnings(model, make_weather_inputs())
    # Past weather under an early issue time must not reach the replay, unless it is an archive.
    past_weather = SIMULATED.drop(columns="PM2.5").assign(issued=ORIGIN - 6 * DAY)
    inputs = make_weather_inputs(past_weather)
    pd.testing.assert_frame_equal(replay_warnings(model, inputs), without)
    page = render_page(make_bulletin(model, make_weather_inputs(TODAY), record=without))
    assert "They used no weather forecast, unlike today" in page

    inputs = make_weather_inputs(ARCHIVE, is_archive=True)
    record = replay_warnings(model, inputs)
    assert record["used_weather"].all() and not record["forecast"].equals(without["forecast"])
    assert "had been issued at the time." in render_page(
        make_bulletin(model, inputs, record=record)
    )


def test_event_without_history_widens_the_range_and_is_named(model):
    events = pd.DataFrame({"date": [ORIGIN.normalize() + DAY], "name": "<b>Bonfire</b>"})
    usual, event = (make_bulletin(model, make_weather_inputs(events=e)) for e in (None, events))
    assert event.daily["PM2.5_mean_q90"][1] > usual.daily["PM2.5_mean_q90"][1]
    assert event.forecast["q90"].sum() > usual.forecast["q90"].sum()
    assert "range is widened for &lt;b&gt;Bonfire" in render_page(event)


@pytest.mark.parametrize(
    ("level", "expected"),
    [(20, "wind rising from the north-west on Wednesday"), (150, "no one change standing out")],
)
def test_driver_is_named_only_if_the_forecast_follows_it(level, expected):
    times = pd.date_range(END + HOUR, periods=96, freq="h")
    weather = pd.DataFrame({"issued": END, "time": times, "wind_direction": 315.0})
    weather["wind_speed"] = np.where(times.day == END.day, 1.0, 6.0)
    model = make_model({"PM2.5": [level]})
    model.forecast_variables = ["wind_speed"]
    model.describe_weather_coverage = lambda table, origins, horizon: pd.DataFrame(
        {
            "origin": END,
            "station": "a",
            "issued": END,
            "lead_count": horizon,
            "variables": [["wind_speed"]],
        }
    )
    bulletin = make_bulletin(model, make_weather_inputs(weather, make_readings({"PM2.5": 100})))
    assert expected in format_summary(bulletin)[-1]


@pytest.mark.full
def test_command_passes_weather_and_events(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("saved")
    HOURLY.to_csv("export.csv", index=False)
    TODAY[:30].drop(columns="issued").to_csv("weather.csv", index=False)
    (tmp_path / "events.csv").write_text(f"date,name\n{ORIGIN + DAY:%F},Bonfire\n")
    options = "--model saved --weather-forecast weather.csv --events events.csv --country none"
    assert main(["forecast", "export.csv", "--out", "air", *options.split()]) == 0
    for text in capsys.readouterr().err, (tmp_path / "air" / "bulletin.html").read_text():
        assert "covers 30 of the 78 hours" in text and "widened for Bonfire" in text
