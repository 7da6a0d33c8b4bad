import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from aqi_hub.aqi_cn.aqi import cal_iaqi_cn
from aqi_hub.aqi_usa.aqi import cal_iaqi_usa

import aqlib
from aqlib.errors import InputError
from aqlib.index import compute_daily_index, standards, thresholds
from aqlib.index.tables import list_day_hours, pivot_readings
from aqlib.metadata import Metadata

NAMES = ["china-2012", "china-2026", "us-epa", "europe", "india", "who"]
STANDARDS = {name: standards.load(name) for name in NAMES}
CLEAN = {"PM2.5": 3, "PM10": 5, "SO2": 2, "NO2": 4, "CO": 200, "O3": 20}


def find_scale(name, pollutant, average):
    scales = STANDARDS[name].daily + STANDARDS[name].hourly
    return next(
        scale
        for scale in scales
        if (scale.measure.pollutant, scale.measure.average.name) == (pollutant, average)
    )


def compute_sub_index(name, pollutant, average, values):
    """Compute sub-indices from concentrations in the units of the standard's own table."""
    scale = find_scale(name, pollutant, average)
    micrograms = np.array(values, float) * scale.measure.micrograms_per_unit
    return STANDARDS[name].compute_sub_index(scale, micrograms).tolist()


def compute_day_index(name, readings, **options):
    """Compute the index of the second of three identical days."""
    hours = {
        key: np.tile(np.broadcast_to(np.array(x, float), 24), 3) for key, x in readings.items()
    }
    return STANDARDS[name].index(STANDARDS[name].daily_parts(hours), **options)[1]


def fill_first_hours(count, value=10):
    return np.where(np.arange(24) < count, value, np.nan)


@pytest.mark.parametrize(
    ("name", "pollutant", "average", "value", "expected"),
    [
        ("us-epa", "O3", "max_8h", 0.07853333, 126),
        # The EPA prints 148, but its equation gives 101 + 49 * 37 / 39 = 147.49.
        ("us-epa", "O3", "max_1h", 0.162, 147),
        ("us-epa", "PM2.5", "mean", 35.9, 102),
        ("us-epa", "CO", "max_8h_running", 8.4, 90),
        ("india", "PM2.5", "mean", 31, 51),
        ("india", "PM2.5", "mean", 45, 75),
        ("india", "PM2.5", "mean", 60, 100),
    ],
)
def test_official_examples(name, pollutant, average, value, expected):
    assert compute_sub_index(name, pollutant, average, value) == expected


CHINA_BOTH = {
    ("SO2", "mean"): [50, 150, 475, 800, 1600, 2100, 2620],
    ("SO2", "1h"): [150, 500, 650, 800],
    ("NO2", "mean"): [40, 80, 180, 280, 565, 750, 940],
    ("NO2", "1h"): [100, 200, 700, 1200, 2340, 3090, 3840],
    ("CO", "mean"): [2, 4, 14, 24, 36, 48, 60],
    ("CO", "1h"): [5, 10, 35, 60, 90, 120, 150],
    ("O3", "max_8h"): [100, 160, 215, 265, 800],
    ("O3", "1h"): [160, 200, 300, 400, 800, 1000, 1200],
}


@pytest.mark.parametrize(
    ("name", "fine", "coarse"), [("china-2012", 75, 150), ("china-2026", 60, 120)]
)
def test_every_chinese_breakpoint(name, fine, coarse):
    particles = {
        ("PM2.5", "mean"): [35, fine, 115, 150, 250, 350, 500],
        ("PM10", "mean"): [50, coarse, 250, 350, 420, 500, 600],
    }
    for (pollutant, average), knots in (CHINA_BOTH | particles).items():
        steps = [50, 100, 150, 200, 300, 400, 500][: len(knots)]
        assert compute_sub_index(name, pollutant, average, knots) == steps
        increment = 0.1 if pollutant == "CO" else 0.6
        above = compute_sub_index(name, pollutant, average, np.add(knots, increment))
        assert all(0 < gain <= 3 for gain in np.subtract(above, steps)[:-1])
        assert above[-1] == steps[-1]


US_BREAKPOINTS = [
    ("PM2.5", "mean", 0, "0 9.0 9.1 35.4 35.5 55.4 55.5 125.4 125.5 225.4 225.5 325.4"),
    ("PM10", "mean", 0, "0 54 55 154 155 254 255 354 355 424 425 604"),
    ("O3", "max_8h", 0, "0 .054 .055 .070 .071 .085 .086 .105 .106 .200"),
    ("O3", "max_1h", 4, ".125 .164 .165 .204 .205 .404 .405 .604"),
    ("CO", "max_8h_running", 0, "0 4.4 4.5 9.4 9.5 12.4 12.5 15.4 15.5 30.4 30.5 50.4"),
    ("SO2", "max_1h", 0, "0 35 36 75 76 185 186 304"),
    ("SO2", "mean", 8, "305 604 605 1004"),
    ("NO2", "max_1h", 0, "0 53 54 100 101 360 361 649 650 1249 1250 2049"),
]
US_STEPS = [0, 50, 51, 100, 101, 150, 151, 200, 201, 300, 301, 500]


@pytest.mark.parametrize(("pollutant", "average", "first", "edges"), US_BREAKPOINTS)
def test_every_us_breakpoint(pollutant, average, first, edges):
    steps = US_STEPS[first:]
    assert (
        compute_sub_index("us-epa", pollutant, average, edges.split())
        == steps[: len(edges.split())]
    )


@pytest.mark.parametrize(
    ("pollutant", "tops"),
    [
        ("PM2.5", [30, 60, 90, 120, 250]),
        ("PM10", [50, 100, 250, 350, 430]),
        ("NO2", [40, 80, 180, 280, 400]),
        ("SO2", [40, 80, 380, 800, 1600]),
        ("CO", [1, 2, 10, 17, 34]),
        ("O3", [50, 100, 168, 208, 748]),
    ],
)
def test_every_indian_breakpoint(pollutant, tops):
    per_unit, increment = (1000, 0.1) if pollutant == "CO" else (1, 1)
    for top, step in zip(tops, [50, 100, 200, 300, 400], strict=True):
        assert compute_day_index("india", CLEAN | {pollutant: top * per_unit}) == step
        assert (
            compute_day_index("india", CLEAN | {pollutant: (top + increment) * per_unit})
            == step + 1
        )


@pytest.mark.parametrize(
    ("name", "pollutant", "tops"),
    [
        ("europe", "PM2.5", [5, 15, 50, 90, 140]),
        ("europe", "PM10", [15, 45, 120, 195, 270]),
        ("europe", "O3", [60, 100, 120, 160, 180]),
        ("europe", "NO2", [10, 25, 60, 100, 150]),
        ("europe", "SO2", [20, 40, 125, 190, 275]),
        ("who", "PM2.5", [15, 75]),
        ("who", "PM10", [45, 150]),
        ("who", "O3", [100, 160]),
        ("who", "NO2", [25, 120]),
        ("who", "SO2", [40, 125]),
        ("who", "CO", [4000, 7000]),
    ],
)
def test_every_class_boundary(name, pollutant, tops):
    for rank, top in enumerate(tops):
        assert (
            STANDARDS[name].compute_rank(compute_day_index(name, CLEAN | {pollutant: top})) == rank
        )
        assert (
            STANDARDS[name].compute_rank(compute_day_index(name, CLEAN | {pollutant: top + 0.4}))
            == rank + 1
        )


@pytest.mark.parametrize("pollutant", list(CLEAN))
def test_china_agrees_with_aqi_hub(pollutant):
    values = np.arange(1, 1600) / 10 if pollutant == "CO" else np.arange(1, 4000)
    daily = ("max_8h", "8H") if pollutant == "O3" else ("mean", "24H")
    for average, suffix in [daily, ("1h", "1H")]:
        item = f"{pollutant.replace('.', '')}_{suffix}"
        # Below 800 µg/m³, its table for daily SO2 has the hourly breakpoints.
        inputs = values[values >= 800] if item == "SO2_24H" else values
        # aqi-hub rounds floating-point error up (55.00000000000001 to 56), so 1e-9 is subtracted.
        expected = [cal_iaqi_cn(item, float(value) - 1e-9) for value in inputs]
        assert compute_sub_index("china-2026", pollutant, average, inputs) == expected


@pytest.mark.parametrize(
    ("pollutant", "average", "item", "values"),
    [
        ("PM2.5", "mean", "PM25_24H", np.arange(3254) / 10),
        ("PM10", "mean", "PM10_24H", np.arange(604)),
        ("NO2", "max_1h", "NO2_1H", np.arange(1249)),
        ("SO2", "max_1h", "SO2_1H", np.arange(185)),
        # Its second bands for CO and ozone start one step below the EPA's.
        ("CO", "max_8h_running", "CO_8H", np.r_[0:45, 95:504] / 10),
        ("O3", "max_8h", "O3_8H", np.r_[0:55, 71:200] / 1000),
    ],
)
def test_us_agrees_with_aqi_hub_but_for_its_rounding_down(pollutant, average, item, values):
    expected = [cal_iaqi_usa(float(value) + 1e-9, item) for value in values]
    gain = np.subtract(compute_sub_index("us-epa", pollutant, average, values), expected)
    assert set(gain) == {0, 1}


def test_each_standard_rounds_its_own_way():
    assert compute_sub_index("us-epa", "PM2.5", "mean", [9.09, 35.49]) == [50, 100]
    assert compute_sub_index("china-2012", "PM2.5", "mean", 35.01) == 51
    assert compute_sub_index("china-2026", "PM2.5", "mean", [0, 34.5, 35.49, 35.5]) == [
        1,
        49,
        50,
        52,
    ]


def test_values_above_the_last_breakpoint():
    assert compute_sub_index("us-epa", "PM2.5", "mean", 425.3) == 699
    assert compute_day_index("india", CLEAN | {"PM2.5": 2000}) == 500
    spike = np.where(np.arange(24) == 12, 400 * 2.62, 0)
    assert compute_day_index("us-epa", {"SO2": spike}) == 200
    assert compute_day_index("us-epa", {"SO2": 604 * 2.62}) == 300
    hours = {"SO2": np.r_[np.full(23, 100.0), 1300]}
    assert STANDARDS["china-2012"].hourly_parts(hours)["SO2"][-1] == 100  # The 24-hour mean is 150.
    assert STANDARDS["china-2026"].hourly_parts(hours)["SO2"][-1] == 200
    assert (
        compute_day_index("china-2012", {"O3": 1000}),
        compute_day_index("china-2026", {"O3": 1000}),
    ) == (400, 300)


def test_indian_ozone_turns_to_the_hour_only_when_eight_hours_are_high():
    assert compute_day_index("india", CLEAN | {"O3": np.where(np.arange(24) == 12, 400, 0)}) == 50


@pytest.mark.parametrize(
    ("name", "needed"), list(zip(NAMES, [20, 20, 18, 18, 16, 18], strict=True))
)
def test_too_few_hours_are_insufficient_and_never_good(name, needed):
    def get_category(hours):
        index = compute_day_index(
            name, dict.fromkeys(["PM2.5", "NO2", "SO2"], fill_first_hours(hours, 2))
        )
        return STANDARDS[name].category(index)

    assert get_category(needed) == STANDARDS[name].classes[0].name
    assert get_category(needed - 1) == get_category(0) == "insufficient data"


def test_rules_for_missing_pollutants():
    assert compute_day_index("china-2012", CLEAN | {"O3": np.nan}) == 5
    assert np.isnan(compute_day_index("china-2026", CLEAN | {"O3": np.nan, "PM2.5": 60}))
    assert compute_day_index("china-2026", CLEAN | {"O3": np.nan, "PM2.5": 61}) == 101
    never = {name: np.array(name != "O3") for name in CLEAN}
    assert compute_day_index("china-2026", CLEAN | {"O3": np.nan}, monitored=never) == 5
    assert np.isnan(compute_day_index("india", {"PM2.5": 100, "PM10": 100}))
    assert np.isnan(compute_day_index("india", {"NO2": 100, "SO2": 100, "O3": 100}))


def test_eight_hour_windows_belong_to_the_right_day():
    night = np.zeros(72)
    night[23:31] = 80  # From 23:00 on the first day.
    expected = {"china-2012": [10, 70, 0], "us-epa": [80, 0, np.nan], "who": [10, 80, 0]}
    for name, days in expected.items():
        np.testing.assert_allclose(STANDARDS[name].averages["max_8h"].compute_daily(night), days)


@pytest.mark.parametrize(
    ("latest_first", "expected"),
    [
        ([40, 20, 10], (40 + 10 + 2.5) / 1.75),
        ([10, 8, np.nan, 10], (10 + 6.4 + 5.12) / (1 + 0.8 + 0.512)),
        ([np.nan, 30, 30], 30),
        ([10] * 12 + [900], 10),
        ([0, 0, 0], 0),
        ([30, np.nan, np.nan, 30, 30], np.nan),
    ],
)
def test_nowcast(latest_first, expected):
    values = np.array(latest_first[::-1], float)
    np.testing.assert_allclose(
        STANDARDS["us-epa"].averages["nowcast"].compute_running(values)[-1], expected
    )


def test_pivot_readings_indexes_by_station_and_hour():
    times = pd.to_datetime(["2020-01-01 03:00", "2020-01-01 05:00", "2020-01-02 00:00"])
    frame = pd.DataFrame({"station": ["b", "other", "a"], "time": times, "O3": [1.0, 2, 3]})
    array = pivot_readings(frame, ["a", "b"], list_day_hours(times[0], times[0]))["O3"]
    assert array.shape == (2, 24)
    assert np.argwhere(np.isfinite(array)).tolist() == [[1, 3]]


@pytest.mark.parametrize("name", NAMES)
def test_default_thresholds_are_passed_exactly_when_the_warning_class_is_reached(name):
    standard = STANDARDS[name]
    for threshold in thresholds.choose_thresholds(standard, CLEAN):
        if threshold.warns:
            measure = threshold.measure
            values = threshold.level * measure.micrograms_per_unit * np.linspace(0.9, 1.1, 401)
            index = standard.compute_sub_index(
                find_scale(name, measure.pollutant, measure.average.name), values
            )
            reached = standard.compute_rank(index) >= standard.warning_rank
            np.testing.assert_array_equal(threshold.compute_exceedance(values), reached)


def test_a_threshold_by_volume_is_also_given_in_the_charts_unit():
    assert list(map(str, thresholds.choose_thresholds(STANDARDS["us-epa"], ["PM2.5", "O3"]))) == [
        "PM2.5 daily mean above 35.4 µg/m³",
        "O3 highest 8-hour mean above 0.07 ppm (about 137 µg/m³)",
    ]


def test_user_thresholds():
    own = ["pm25 = 150", "O3=120", "o3:MAX_1H>180", "PM2.5=75"]
    names = [
        one.name
        for one in thresholds.choose_thresholds(STANDARDS["china-2012"], ["PM2.5", "O3"], own)
    ]
    assert names[:3] == ["PM2.5_mean_above_150", "O3_max_8h_above_120", "O3_max_1h_above_180"]
    assert names.count("PM2.5_mean_above_75") == 1


@pytest.mark.parametrize(
    "text", ["75", "PM2.5", "PM2.5=-1", "PM3=5", "O3:week=5", "O3=nan", "CO=9"]
)
def test_bad_thresholds_are_refused(text):
    with pytest.raises(InputError, match="threshold"):
        thresholds.choose_thresholds(STANDARDS["who"], ["PM2.5", "O3"], [text])


def test_an_unknown_standard_lists_the_known():
    with pytest.raises(InputError, match="china-2026"):
        standards.load("china")


def read_daily_index(path, standard_name):
    readings, report = aqlib.inspect(path)
    return compute_daily_index(aqlib.hourly(readings), report.metadata, STANDARDS[standard_name])


@pytest.mark.parametrize(("pollutant", "average", "first", "edges"), US_BREAKPOINTS)
def test_every_us_breakpoint_from_a_file(tmp_path, pollutant, average, first, edges):
    header = f"{pollutant} ({find_scale('us-epa', pollutant, average).measure.unit})"
    levels = [float(edge) for edge in edges.split()]
    # One station for each breakpoint. A 1-hour scale gets one peak, so that no longer average wins.
    times = pd.date_range("2024-01-01", periods=72, freq="h")
    profile = (times.hour == 12) if average == "max_1h" else np.ones(72)
    pd.concat(
        pd.DataFrame({"station": f"S{number:02}", "time": times, header: level * profile})
        for number, level in enumerate(levels)
    ).to_csv(tmp_path / "export.csv", index=False)
    days = read_daily_index(tmp_path / "export.csv", "us-epa")
    assert list(days.loc[days["date"].dt.day == 2, "index"]) == US_STEPS[first:][: len(levels)]


def test_epa_co_example_from_a_file(tmp_path):
    times = pd.date_range("2024-01-01", periods=48, freq="h")
    pd.DataFrame({"time": times, "CO (ppm)": 8.4}).to_csv(tmp_path / "export.csv", index=False)
    assert list(read_daily_index(tmp_path / "export.csv", "us-epa")["index"]) == [90, 90]


@pytest.mark.parametrize(
    ("name", "reference", "date", "micrograms", "is_above"),
    [
        # 0.071 ppm of ozone is 139.3 µg/m³ at 25 °C, 141.7 at 20 °C and 152.0 at 0 °C.
        ("us-epa", None, "2016-07-01", 140, True),
        ("us-epa", "eu", "2016-07-01", 140, False),
        ("us-epa", "eu", "2016-07-01", 142, True),
        ("us-epa", "china", "2016-07-01", 151, False),
        ("us-epa", "china", "2016-07-01", 153, True),
        ("us-epa", "china", "2019-07-01", 140, True),
        ("china-2012", "china", "2016-07-01", 161, True),
        ("china-2026", "china", "2016-07-01", 170, False),
        ("europe", None, "2016-07-01", 119, False),
        ("europe", "us", "2016-07-01", 119, True),
    ],
)
def test_gases_are_restated_to_the_standards_reference(name, reference, date, micrograms, is_above):
    times = pd.date_range(date, periods=48, freq="h")
    hourly = pd.DataFrame({"station": "A", "time": times, "O3": micrograms})
    metadata = Metadata(
        utc_only=False, gas_references={"A": {"O3": reference}} if reference else {}
    )
    standard = STANDARDS[name]
    index = compute_daily_index(hourly, metadata, standard)["index"][0]
    assert (standard.compute_rank(index) >= standard.warning_rank) == is_above


def test_daily_index_refuses_utc():
    hourly = pd.DataFrame({"station": "A", "time": [pd.Timestamp("2024")], "O3": 1.0})
    with pytest.raises(InputError, match="--timezone"):
        compute_daily_index(hourly, Metadata(utc_only=True), STANDARDS["us-epa"])


@pytest.mark.parametrize("name", NAMES)
def test_incomplete_day_that_must_exceed_has_its_lower_bound(name):
    incomplete = compute_day_index(name, CLEAN | {"PM2.5": fill_first_hours(15, 200)})
    zero_filled = np.nan_to_num(fill_first_hours(15, 200))
    assert incomplete == compute_day_index(name, CLEAN | {"PM2.5": zero_filled})
    assert STANDARDS[name].compute_rank(incomplete) >= STANDARDS[name].warning_rank


def test_incomplete_us_day_is_valid_only_above_the_warning_level():
    assert compute_day_index("us-epa", {"PM2.5": fill_first_hours(17, 200)}) == 217
    assert compute_day_index("us-epa", {"PM2.5": fill_first_hours(12, 71)}) == 101
    assert np.isnan(compute_day_index("us-epa", {"PM2.5": fill_first_hours(12, 70.9)}))
    # One valid 8-hour window above the level is used as it is, without zeros.
    assert compute_day_index("china-2012", {"O3": fill_first_hours(6, 215)}) == 150


def test_daily_figures_are_freed_without_garbage_collection():
    # A reference cycle here would keep every replayed origin's sample paths in memory.
    values = np.full(24, 35.9)
    reference = weakref.ref(values)
    gc.disable()
    try:
        standards.load("us-epa").daily_parts({"PM2.5": values})
        del values
        assert reference() is None
    finally:
        gc.enable()
