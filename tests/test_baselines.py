import numpy as np
import pandas as pd
import pytest

from aqlib.baselines import forecast_baselines, forecast_persistence, forecast_yesterday
from aqlib.constants import HOUR
from aqlib.data.quality_control import screen_readings

TIMES = pd.date_range("2024-01-01", periods=40 * 24, freq="h")
ORIGIN = TIMES[720]


def make_readings(values, times=TIMES):
    return pd.DataFrame({"station": "A", "time": times, "PM2.5": np.asarray(values, float)})


def forecast_from(origins, readings, **options):
    cases = pd.MultiIndex.from_product([origins, range(1, 49)], names=["origin", "horizon"])
    cases = cases.to_frame(index=False).assign(station="A", pollutant="PM2.5")
    cases["time"] = cases["origin"] + cases["horizon"] * HOUR
    table = forecast_baselines(cases, readings, **options)
    return table.set_index(["model", "origin", "horizon"]).sort_index()


def test_baselines_skip_missing_readings():
    # Each reading is its own row index, so a forecast shows which hour it came from.
    readings = make_readings(range(len(TIMES)))
    readings.loc[[720, 700], "PM2.5"] = np.nan
    table = forecast_from([ORIGIN], readings).droplevel("origin")
    assert (table.loc["persistence", "mean"] == 719).all()
    assert table.loc["yesterday", "mean"][[1, 4, 24, 25, 48]].tolist() == [697, 676, 696, 697, 696]
    assert table.loc[("climatology", 1), "q50"] == np.median(np.arange(1, 720, 24))
    assert table.loc[("recent_climatology", 25), "mean"] == np.arange(1, 720, 24)[-28:].mean()


def test_series_baselines_accept_an_irregular_index():
    series = pd.Series([1.0, 2.0, 3.0], TIMES[[5, 7, 50]])
    assert forecast_persistence(series, TIMES[[49, 50]]).tolist() == [2, 3]
    assert forecast_yesterday(series, TIMES[[52, 52]], TIMES[[53, 54]]).tolist() == [1, 3]


def test_climatology_follows_the_season():
    times = pd.date_range("2022-01-01", ORIGIN, freq="h")
    table = forecast_from([ORIGIN], make_readings(90 * (times.month % 12 < 4), times))
    assert (table.loc["climatology", "q05"] == 90).all()


def test_only_recent_climatology_follows_a_change_after_the_first_origin():
    table = forecast_from([TIMES[100], TIMES[900]], make_readings(10 + 40 * (TIMES[100] < TIMES)))
    assert (table.loc[("climatology", TIMES[900]), "mean"] == 10).all()
    assert (table.loc[("recent_climatology", TIMES[900]), "mean"] == 50).all()


def test_recent_climatology_falls_back_to_climatology_after_an_outage():
    readings = make_readings(np.where(TIMES[150] > TIMES, TIMES.hour, np.nan))
    table = forecast_from([TIMES[900]], readings)
    pd.testing.assert_frame_equal(table.loc["recent_climatology"], table.loc["climatology"])


@pytest.mark.parametrize(("first_changed", "is_equal"), [(721, True), (720, False)])
def test_baselines_use_no_reading_after_the_origin(first_changed, is_equal):
    readings = make_readings(np.random.default_rng(0).gamma(9, 3, len(TIMES)))
    changed = readings.copy()
    changed.loc[first_changed:, "PM2.5"] += 100
    before, after = (forecast_from([ORIGIN], frame)["mean"] for frame in (readings, changed))
    assert ((before == after).groupby("model").all() == is_equal).all()


def test_held_back_readings_are_hidden_as_quality_control_hides_them():
    values = np.random.default_rng(0).gamma(50, 0.5, len(TIMES))
    values[[300, 720]] = 985  # spikes
    values[750:753] = 400, 420, 380  # a jump that the next hour confirms
    values[800:840] = 31  # a stuck monitor
    readings = make_readings(values)
    screening = screen_readings(readings)
    origins = TIMES[[719, 720, 721, 750, 751, 810, 830, 845]]
    models = ["persistence", "yesterday", "recent_climatology"]
    actual = forecast_from(origins, readings, models=models, held_back=screening.held_back)
    expected = [forecast_from([at], screening.get_readings(at), models=models) for at in origins]
    pd.testing.assert_frame_equal(actual, pd.concat(expected).sort_index())
    assert actual.loc[("persistence", ORIGIN, 1), "mean"] == pytest.approx(values[719])
    assert actual.loc[("persistence", TIMES[810], 1), "mean"] == 31


def test_series_that_is_all_held_back_is_forecast_as_published():
    readings = make_readings(np.full(len(TIMES), 40))
    table = forecast_from([ORIGIN], readings, held_back=screen_readings(readings).held_back)
    assert table["mean"].tolist() == [40] * 4 * 48
