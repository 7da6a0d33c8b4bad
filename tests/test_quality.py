import numpy as np
import pandas as pd

from aqlib.data.quality import capture, gaps, stuck

TIMES = pd.date_range("2024-03-15", periods=100, freq="h")


def make_station():
    values = np.arange(100.0)
    values[10:15], values[98:], values[40:70] = np.nan, np.nan, 7
    return pd.DataFrame({"station": "A", "time": TIMES, "PM10": values, "rain": 0.0})


def test_absent_rows_count_as_missing_values():
    for frame in (make_station(), make_station().drop(range(10, 15))):
        assert capture(frame).iloc[0].tolist() == ["A", "PM10", 100, 93, 0.93]
        assert gaps(frame).to_numpy().tolist() == [
            ["A", "PM10", TIMES[10], TIMES[14], 5],
            ["A", "PM10", TIMES[98], TIMES[99], 2],
        ]
    assert len(gaps(make_station(), longest=1)) == 1


def test_stuck_finds_constant_pollutant_and_ignores_zero_rain():
    assert stuck(make_station()).to_numpy().tolist() == [["A", "PM10", TIMES[40], TIMES[69], 30, 7]]
    assert stuck(make_station(), hours=31).empty
    assert stuck(make_station().drop(55)).empty


def test_daily_data_is_counted_in_whole_days():
    daily = make_station().assign(time=pd.date_range("2024-03-15", periods=100))
    assert capture(daily)["capture"].tolist() == [0.93, 1]
    assert gaps(daily)["hours"].tolist() == [120, 48]


def test_capture_counts_hours_before_station_starts():
    late = make_station()[75:].assign(station="B")
    table = capture(pd.concat([make_station(), late])).set_index(["station", "variable"])
    assert table.loc[("B", "PM10")].tolist() == [100, 23, 0.23]
