import numpy as np
import pandas as pd
import pytest

from aqlib import hourly, read
from aqlib.errors import InputError

START = pd.Timestamp("2024-03-15")


def make_readings(minutes, station="A", **columns):
    times = START + pd.to_timedelta(list(minutes), unit="min")
    return pd.DataFrame({"station": station, "time": times, **(columns or {"PM10": 1.0})})


def test_grid_is_per_station_and_attrs_are_preserved():
    frame = pd.concat(
        [make_readings([180, 0, 60], PM10=[3.0, 1.0, 2.0]), make_readings([600], "B")]
    )
    frame.attrs["utc_offset"] = 8
    result = hourly(frame)
    assert result["time"].dt.hour.tolist() == [0, 1, 2, 3, 10]
    np.testing.assert_array_equal(result["PM10"], [1, 2, np.nan, 3, 1])
    assert result.attrs == {"utc_offset": 8}
    pd.testing.assert_frame_equal(hourly(result), result)


def test_hourly_frame_is_returned_as_copy():
    frame = make_readings([0, 60], PM10=[1.0, 2.0], note="x").set_axis([5, 7])
    frame.attrs["utc_offset"] = 8
    result = hourly(frame)
    pd.testing.assert_frame_equal(result, make_readings([0, 60], PM10=[1.0, 2.0]))
    assert result.attrs == frame.attrs
    result.loc[0, "PM10"], result.attrs["utc_offset"] = 9, 0
    assert (frame["PM10"][5], frame.attrs["utc_offset"]) == (1, 8)


def test_non_contiguous_station_rows_share_one_grid():
    result = hourly(
        pd.concat([make_readings([0, 60]), make_readings([0], "B"), make_readings([180])])
    )
    assert "".join(result["station"]) == "AAAAB"


def test_hour_requires_75_percent_capture():
    frame = make_readings(range(0, 180, 15), PM10=[1, 2, 3, 6, 1, 2, 3, None, 1, 2, None, None])
    np.testing.assert_array_equal(hourly(frame)["PM10"], [3, 2, np.nan])
    assert hourly(frame, capture=0.5)["PM10"][2] == 1.5


def test_capture_counts_minutes_not_quarters_touched():
    frame = make_readings([*range(0, 60, 5), *range(70, 105, 5), *range(120, 165, 5)])
    assert hourly(frame)["PM10"].notna().tolist() == [True, False, True]


def test_intermittent_sensor_is_not_treated_as_hourly():
    frame = make_readings(range(0, 3000, 15), PM10=[1] * 80 + [1, None, None, None] * 30, O3=1.0)
    assert hourly(frame)[["PM10", "O3"]].count().tolist() == [20, 50]


def test_hourly_rows_of_one_pollutant_among_faster_rows_of_another():
    rows = [
        make_readings(range(0, 600, 60), value=1, parameter="pm10"),
        make_readings(range(0, 600, 15), value=2, parameter="o3"),
    ]
    assert hourly(read(pd.concat(rows), units={"O3": "ug/m3"}))[
        ["PM10", "O3"]
    ].count().tolist() == [10, 10]


def test_irregular_timestamps_are_binned_by_start_hour():
    minutes = np.sort(np.random.default_rng(0).uniform(0, 600, 300))
    assert hourly(make_readings(minutes, PM10=minutes // 60))["PM10"].tolist() == list(range(10))


def test_change_of_sampling_interval_loses_no_hours():
    frame = make_readings([*range(0, 3000, 60), *range(3000, 6000, 10), *range(6000, 9000, 60)])
    assert hourly(frame)["PM10"].count() == 150


def test_half_hour_timestamps_are_floored():
    assert hourly(make_readings([30, 90], PM10=[1.0, 2.0]))["time"].dt.strftime(
        "%H:%M"
    ).tolist() == [
        "00:00",
        "01:00",
    ]


def test_rain_is_summed_and_wind_direction_is_vector_mean():
    result = hourly(make_readings([0, 30], rain=[1.0, 2.0], wind_direction=[340.0, 10.0]))
    assert result.loc[0, ["rain", "wind_direction"]].tolist() == [3, 355]


def test_daily_data_and_oversized_grids_are_refused():
    with pytest.raises(InputError, match="daily.*hourly"):
        hourly(make_readings(range(0, 14_400, 1440)))
    with pytest.raises(InputError, match="limit"):
        hourly(pd.concat([make_readings([0, 60, 120, 36_000_000], str(n)) for n in range(100)]))


def test_cloud_radiation_and_boundary_layer_are_averaged():
    columns = {name: [10.0, 30.0] for name in ("cloud_cover", "radiation", "boundary_layer_height")}
    assert hourly(make_readings([0, 30], **columns)).loc[0, list(columns)].tolist() == [20] * 3


@pytest.mark.parametrize("partial_minutes", [[605], [605, 610], [545], [245], [630]])
def test_partial_hour_in_hourly_series_is_dropped(partial_minutes):
    frame = make_readings(range(-600, 600, 60))
    partial = make_readings(partial_minutes, PM10=300.0)
    pd.testing.assert_frame_equal(hourly(pd.concat([frame, partial])), hourly(frame))


def test_partial_hour_before_wrongly_dated_row_is_dropped():
    frame = make_readings([*range(-600, 600, 60), 60 * 24 * 9])
    partial = make_readings([610], PM10=300.0)
    pd.testing.assert_frame_equal(hourly(pd.concat([frame, partial])), hourly(frame))


@pytest.mark.parametrize(
    "later_minutes", [[601], [607, 660], [630, 690, 750], [600, 630], [605, 620, 635, 650]]
)
def test_jitter_and_changes_of_phase_or_interval_are_kept(later_minutes):
    later = make_readings(later_minutes, PM10=np.arange(len(later_minutes)) + 2.0)
    result = hourly(pd.concat([make_readings(range(0, 600, 60)), later]))
    assert result["PM10"][10:].mean() == later["PM10"].mean()
