from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aqlib
from aqlib.constants import DAY, HOUR
from aqlib.data import screen_readings
from aqlib.data.quality_control import drop_future_rows
from aqlib.errors import InputError

TIMES = pd.date_range("2024-03-01", periods=200, freq="h")
LEVELS = {"PM2.5": 20, "PM10": 35, "SO2": 20, "NO2": 30, "CO": 800, "O3": 60}
LAST = len(TIMES) - 1


def make_network(stations="ABC", levels=LEVELS):
    """Station A comes first, so that its row labels are hour indices."""
    generator = np.random.default_rng(0)
    frames = [
        pd.DataFrame(
            {"station": station, "time": TIMES}
            | {
                name: generator.lognormal(np.log(level), 0.08, 200)
                for name, level in levels.items()
            }
        )
        for station in stations
    ]
    return pd.concat(frames, ignore_index=True)


def make_series(values, pollutant="PM2.5"):
    times = pd.date_range(TIMES[0], periods=len(values), freq="h")
    return pd.DataFrame({"station": "A", "time": times, pollutant: np.array(values, float)})


def append_rows(frame, time, stations="A"):
    rows = pd.DataFrame({"station": list(stations), "time": time, "PM2.5": 20.0})
    return pd.concat([frame, rows], ignore_index=True)


def get_hidden_rows(screened, original):
    return np.flatnonzero((screened.isna() & original.notna()).any(axis=1)).tolist()


def make_faulty_network():
    frame = make_network("AB")
    frame.loc[20, "PM2.5"] = 985
    frame.loc[30:32, "NO2"] = [400, 420, 380]
    frame.loc[40:45, "PM10"] = 1985
    frame.loc[60:95, "O3"] = 61
    frame.loc[LAST, "CO"] = 40_000
    return frame


@pytest.mark.parametrize("frame", [make_network(), aqlib.simulate(days=60)])
def test_clean_readings_are_unchanged(frame):
    screening = screen_readings(frame)
    assert screening.held_back.empty
    pd.testing.assert_frame_equal(screening.readings, frame)
    pd.testing.assert_frame_equal(screening.causal_readings, frame)


@pytest.mark.parametrize("stations", ["A", "ABC"])
@pytest.mark.parametrize(("level", "value"), [(20, 985), (20, 300), (300, 985), (150, 0)])
def test_jump_in_last_hour_is_held(stations, level, value):
    frame = make_network(stations, LEVELS | {"PM2.5": level})
    frame.loc[LAST, "PM2.5"] = value
    screening = screen_readings(frame)
    assert screening.held_back.to_numpy().tolist() == [
        ["A", "PM2.5", TIMES[-1], value, "jump", TIMES[-1], pd.NaT]
    ]
    assert get_hidden_rows(screening.readings, frame) == [LAST]
    assert frame.loc[LAST, "PM2.5"] == value


def test_next_hour_releases_jump_from_that_origin_only():
    screening = screen_readings(make_series([20, 22, 21, 707, 1676, 1985, 1017]))
    assert screening.readings["PM2.5"].notna().all()
    assert np.isnan(screening.get_readings(TIMES[3])["PM2.5"][3])
    assert screening.get_readings(TIMES[4])["PM2.5"][3] == 707
    assert np.isnan(screening.causal_readings["PM2.5"][3])


def test_held_reading_is_not_reference_for_later_readings():
    frame = make_series([20, 22, 985, 21, 985, 23, 985, 0, 22])
    assert get_hidden_rows(screen_readings(frame).readings, frame) == [2, 4, 6]


@pytest.mark.parametrize("hour_count", [2, 5, 23])
@pytest.mark.parametrize(("level", "value"), [(20, 985), (150, 0)])
def test_repeated_fault_code_does_not_confirm_itself(hour_count, level, value):
    frame = make_network("A", {"PM2.5": level})
    frame.loc[100 : 99 + hour_count, "PM2.5"] = value
    screening = screen_readings(frame)
    for screened in (screening.readings, screening.causal_readings):
        assert get_hidden_rows(screened, frame) == list(range(100, 100 + hour_count))


@pytest.mark.parametrize(
    ("changes", "is_held"),
    [
        ({("B", "PM2.5"): 150}, False),
        ({("A", "PM10"): 400}, False),
        ({("B", "PM2.5"): 26}, True),
        ({("B", "PM10"): 400}, True),
        ({("B", "PM2.5"): 300, ("C", "PM2.5"): 300}, True),
        ({("A", "PM10"): 300}, True),
        ({("A", "PM10"): 999, ("A", "NO2"): 999}, True),
        ({("A", "PM10"): 520, ("A", "NO2"): 450, ("A", "O3"): 900}, True),
    ],
)
def test_support_from_neighbour_or_other_pollutant(changes, is_held):
    frame = make_network()
    for (station, pollutant), value in (changes | {("A", "PM2.5"): 300}).items():
        frame.loc[(frame["station"] == station) & (frame["time"] == TIMES[-1]), pollutant] = value
    assert np.isnan(screen_readings(frame).readings.loc[LAST, "PM2.5"]) == is_held


@pytest.mark.parametrize("code", [999.9, 984.6, 1985])
@pytest.mark.parametrize(
    ("row", "pollutant"), [(LAST, "PM10"), (LAST + 200, "PM2.5"), (LAST - 1, "PM2.5")]
)
def test_different_fault_codes_do_not_support_each_other(code, row, pollutant):
    frame = make_network()
    frame.loc[LAST, "PM2.5"], frame.loc[row, pollutant] = 985, code
    assert get_hidden_rows(screen_readings(frame).readings, frame) == sorted({row, LAST})


def test_real_peak_near_full_scale_is_supported_by_other_values():
    frame = make_network()
    frame.loc[[LAST, LAST + 200], "PM2.5"] = 990, 760
    assert screen_readings(frame).held_back.empty


@pytest.mark.parametrize(("is_stuck", "is_held"), [(False, False), (True, True)])
def test_level_of_working_neighbour_supports_jump(is_stuck, is_held):
    frame = make_network("AB", {"PM2.5": 20})
    frame.loc[200:, "PM2.5"] = 200 if is_stuck else 10 * frame.loc[200:, "PM2.5"]
    frame.loc[LAST, "PM2.5"] = 210
    assert np.isnan(screen_readings(frame).readings.loc[LAST, "PM2.5"]) == is_held


@pytest.mark.parametrize("value", [0, 9999])
def test_fault_at_every_pollutant_does_not_support_itself(value):
    frame = make_network(levels={"PM2.5": 150, "PM10": 250, "NO2": 120})
    frame.loc[LAST, ["PM2.5", "PM10", "NO2"]] = value
    assert screen_readings(frame).held_back["pollutant"].tolist() == ["PM2.5", "PM10", "NO2"]


def test_stuck_run_with_calibration_gaps_is_held_whole_after_24_hours():
    frame = make_network()
    frame.loc[100:LAST, "NO2"] = 31
    frame.loc[frame["time"].dt.hour.isin([1, 2]), "NO2"] = np.nan
    screening = screen_readings(frame)
    assert set(screening.held_back["reason"]) == {"stuck"}
    assert screening.readings.loc[100:LAST, "NO2"].isna().all()
    assert screening.get_readings(TIMES[122]).loc[100, "NO2"] == 31
    assert np.isnan(screening.get_readings(TIMES[123]).loc[100, "NO2"])
    assert get_hidden_rows(screening.causal_readings, frame)[0] == 123


def test_dead_sensor_with_noise_is_stuck():
    frame = make_network()
    frame.loc[150:LAST, "PM2.5"] = np.resize([0, 0.1, 0.2, -0.1], 50)
    assert screen_readings(frame).held_back["reason"].tolist() == ["stuck"] * 50


def test_fault_code_that_becomes_stuck_has_one_row_for_each_reading():
    held = screen_readings(make_series([20, 22, 21] + [985] * 30)).held_back
    assert held["reason"].tolist() == ["stuck"] * 30
    assert held["held_from"].equals(held["time"])


@pytest.mark.parametrize(
    ("pollutant", "history", "value", "hour_count", "is_stuck"),
    [
        ("SO2", [2.6, 5.2], 2.6, 500, False),
        ("SO2", [40, 50], 45, 24, True),
        ("CO", [200, 300], 200, 500, False),
        ("O3", [2, 30], 2, 71, False),
        ("O3", [2, 30], 2, 72, True),
        ("O3", [30, 40], 2, 24, True),
        ("PM2.5", [0, 2], 0, 71, False),
        ("PM2.5", [0, 2], 0, 72, True),
        ("PM2.5", [15, 20], 0, 24, True),
        ("PM2.5", [500, 600], 985, 6, True),
    ],
)
def test_stuck_duration_depends_on_level(pollutant, history, value, hour_count, is_stuck):
    frame = make_series(history * 24 + [value] * hour_count, pollutant)
    reasons = screen_readings(frame).held_back["reason"].tolist()
    assert reasons == (["stuck"] * hour_count if is_stuck else [])


@pytest.mark.parametrize(("pollutant", "level", "value"), [("O3", 4, 2), ("PM2.5", 800, 999)])
def test_constant_run_that_neighbours_explain_is_not_stuck(pollutant, level, value):
    frame = make_network(levels={pollutant: level})
    frame.loc[100 : 190 if pollutant == "O3" else 110, pollutant] = value
    assert screen_readings(frame).held_back.empty
    assert not screen_readings(frame[frame["station"] == "A"]).held_back.empty


def test_return_to_detection_limit_after_long_plume_is_released():
    frame = make_series([2, 3, 2, 60, 200, 210, 190, 2, 2, 2, 2], "SO2")
    pd.testing.assert_frame_equal(screen_readings(frame).readings, frame)


@pytest.mark.parametrize(
    ("stations", "row_stations", "delay"),
    [
        ("ABC", "A", 17 * DAY),
        ("ABC", "A", 10 * HOUR),
        ("ABC", "ABC", 17 * DAY),
        ("A", "A", 3 * DAY),
    ],
)
def test_isolated_last_row_does_not_extend_grid(stations, row_stations, delay):
    frame = make_network(stations)
    extended = append_rows(frame, TIMES[-1] + delay, row_stations)
    pd.testing.assert_frame_equal(drop_future_rows(extended), frame)
    screening = screen_readings(extended)
    assert screening.held_back["reason"].tolist() == ["future"] * len(row_stations)
    pd.testing.assert_frame_equal(screening.readings, frame)


def test_second_hour_after_outage_confirms_first():
    frame = append_rows(make_network(), TIMES[-1] + 17 * DAY)
    screening = screen_readings(append_rows(frame, TIMES[-1] + 17 * DAY + HOUR))
    assert screening.readings["PM2.5"].count() == 602


def test_readings_after_now_are_removed():
    screening = screen_readings(make_network(), now=TIMES[100])
    assert screening.readings["time"].max() == TIMES[101]
    assert set(screening.held_back["reason"]) == {"future"}
    with pytest.raises(InputError, match="Every timestamp is in the future"):
        screen_readings(make_network(), now=TIMES[0] - DAY)


@pytest.mark.parametrize(("hours_ahead", "is_held"), [(14, False), (18, True)])
def test_default_now_allows_for_any_zone(hours_ahead, is_held):
    frame = make_network("A")
    end = pd.Timestamp.now("UTC").tz_localize(None).floor("h") + hours_ahead * HOUR
    frame["time"] += end - TIMES[-1]
    assert (screen_readings(frame).readings["time"].max() < end) == is_held


def find_leaking_origins(frame, origins):
    """For each view, the origins at which it changes when the later rows are removed."""
    leaks = {"get_readings": [], "causal_readings": [], "readings": []}
    complete = screen_readings(frame)
    for origin in origins:
        truncated = screen_readings(frame[frame["time"] <= origin])
        for name, leaking_origins in leaks.items():
            first, second = (
                (result.get_readings(origin) if name == "get_readings" else getattr(result, name))
                .loc[lambda view, origin=origin: view["time"] <= origin]
                .dropna(subset="PM2.5")
                .reset_index(drop=True)
                for result in (complete, truncated)
            )
            if not first.equals(second):
                leaking_origins.append(origin)
    return leaks


def test_views_do_not_depend_on_later_readings():
    leaks = find_leaking_origins(make_faulty_network(), TIMES[[20, 30, 31, 42, 82, 83]])
    assert leaks["get_readings"] == leaks["causal_readings"] == []
    # Positive control: the view from the last hour uses later readings.
    assert leaks["readings"] == TIMES[[30, 82]].tolist()


def test_unconfirmed_timestamp_does_not_confirm_jump():
    frame = make_series([20, 22, 300, *[np.nan] * 60, 310, 320])
    assert find_leaking_origins(frame, TIMES[[63, 64]])["get_readings"] == []


def test_screening_twice_changes_nothing():
    readings = screen_readings(make_faulty_network()).readings
    assert readings.isna().sum().sum() == 44
    pd.testing.assert_frame_equal(screen_readings(readings).readings, readings)


@pytest.mark.parametrize("dtypes", [{"station": int}, {"station": "category"}, {"time": "M8[ns]"}])
def test_other_column_dtypes_are_screened(dtypes):
    frame = make_network("12")
    frame.loc[LAST, "PM2.5"] = 985
    assert screen_readings(frame.astype(dtypes)).readings["PM2.5"].isna().sum() == 1


@pytest.mark.parametrize("variable", ["PM2.5", "temperature"])
def test_frame_without_pollutant_values_is_unchanged(variable):
    frame = make_series([np.nan] * 3, variable)
    pd.testing.assert_frame_equal(screen_readings(frame).readings, frame)


def test_diwali_peak_stands_at_every_origin():
    path = Path(__file__).parents[2] / "shared/exports/airnow-delhi.csv"
    if not path.exists():
        pytest.skip("../shared/exports/airnow-delhi.csv is absent")
    readings = screen_readings(aqlib.read(path)).causal_readings.set_index("time")
    assert {707, 1676, 1985} <= set(readings.loc["2018-11-07":"2018-11-08", "PM2.5"])
