"""Selection of weather forecast issues, and simulated forecasts."""

import numpy as np
import pandas as pd
import pytest

from aqlib import InputError, weather
from aqlib.constants import HOUR

START = pd.Timestamp("2024-03-01")


def make_issue(issued_hour, hours, **values):
    times = START + pd.to_timedelta(list(hours), unit="h")
    return pd.DataFrame({"issued": START + issued_hour * HOUR, "time": times, **values})


def make_hourly(hour_count, **values):
    times = pd.date_range(START, periods=hour_count, freq="h")
    return pd.DataFrame({"station": "A", "time": times, **values})


def test_selection_uses_latest_issue_at_or_before_origin():
    issues = pd.concat(
        [make_issue(hour, range(20), temperature=hour) for hour in (6.01, 2, 6, 0.5)]
    )
    origins = [START + hour * HOUR for hour in (7, 0, 1, 5, 6)]
    selected = weather.select_weather_forecasts(issues, origins, ["temperature", "rain"], 3)
    np.testing.assert_allclose(selected.values[:, 0, 0], [6.01, np.nan, 0.5, 2, 6], rtol=1e-6)
    np.testing.assert_allclose(selected.age_hours, [0.99, np.nan, 0.5, 3, 0])
    assert np.isnan(selected.values[..., 1]).all()


def test_selection_aligns_leads_and_leaves_uncovered_hours_missing():
    issues = make_issue(0, [1, 2, 3, 5], temperature=[10, 20, 30, 50])
    selected = weather.select_weather_forecasts(issues, [START + HOUR], ["temperature"], 5)
    np.testing.assert_array_equal(selected.values[0, :, 0], [20, 30, np.nan, 50, np.nan])


@pytest.mark.parametrize("second_issue_hour", [0, 0.5])
def test_selection_averages_stations_with_vector_wind(second_issue_hour):
    issues = pd.concat(
        [
            make_issue(0, [2], station="A", temperature=10, wind_direction=350),
            make_issue(second_issue_hour, [2], station="B", temperature=20, wind_direction=30),
        ]
    )
    variables = ["temperature", "wind_direction"]
    selected = weather.select_weather_forecasts(issues, [START + HOUR], variables, 2)
    np.testing.assert_allclose(selected.values[0], [[15, 10], [np.nan, np.nan]], atol=1e-3)


def test_selection_from_empty_table_is_missing():
    issues = make_issue(0, [1], temperature=1.0).iloc[:0]
    assert np.isnan(weather.select_weather_forecasts(issues, [START], ["rain"]).values).all()


def test_forecast_error_has_documented_size_and_correlation():
    observed = np.zeros((4000, 96, 1))
    error = weather.add_forecast_error(observed, ["temperature"], np.random.default_rng(0))[..., 0]
    np.testing.assert_allclose(error.std(axis=0)[[0, -1]], [1.2, 2.5], rtol=0.04)
    assert np.corrcoef(error[:, 40], error[:, 52])[0, 1] == pytest.approx(1 / np.e, abs=0.04)


def test_forecast_error_keeps_gaps_bounds_and_northerly_wind():
    observed = np.tile([99, 0.1, 359, 8], (50, 24, 1)).astype(float)
    observed[:, ::2, 2] = 1
    observed[:, 5] = np.nan
    variables = ["humidity", "rain", "wind_direction", "wind_speed"]
    result = weather.add_forecast_error(observed, variables, np.random.default_rng(0))
    np.testing.assert_array_equal(np.isnan(result), np.isnan(observed))
    assert np.nanmax(result[..., 0]) == 100
    assert np.nanmin(result[..., 1]) > 0
    assert np.nanmin(np.cos(np.radians(result[..., 2]))) > 0.9


def test_simulated_issue_depends_only_on_seed_and_origin():
    hourly = make_hourly(200, temperature=5.0)
    origins = hourly["time"][[0, 30]]
    both = weather.simulate_weather_forecasts(hourly, origins, 1)
    second = weather.simulate_weather_forecasts(hourly, origins[1:], 1)
    pd.testing.assert_frame_equal(both[96:].reset_index(drop=True), second, atol=1e-5)
    assert not weather.simulate_weather_forecasts(hourly, origins[1:], 2).equals(second)


def test_perfect_forecast_is_observed_weather():
    hourly = make_hourly(10, temperature=np.arange(10.0))
    table = weather.simulate_weather_forecasts(hourly, [START + 6 * HOUR], perfect=True)
    assert table["temperature"].tolist() == [7, 8, 9]


def test_simulation_refuses_readings_without_weather():
    with pytest.raises(InputError, match="no weather variable"):
        weather.simulate_weather_forecasts(make_hourly(10, O3=1.0), [START])
