"""The daily outlook and what the bulletin says about it, with a scripted forecaster."""

import numpy as np
import pandas as pd
import pytest
from bulletin_helpers import (
    ALL_DAYS_ISSUED,
    END,
    make_bulletin,
    make_inputs,
    make_model,
    make_readings,
)

from aqlib.bulletin import forecast_days, format_summary
from aqlib.bulletin.outlook import compute_last_hour_index
from aqlib.bulletin.page import format_notices, render_page
from aqlib.bulletin.rules import load_rules
from aqlib.constants import DAY, HOUR
from aqlib.errors import InputError
from aqlib.metadata import Metadata

ADVICE = load_rules().advice


def compute_days(model, hourly, standard="china-2012", **options):
    return forecast_days(model, make_inputs(hourly, standard, **options), ALL_DAYS_ISSUED)


def compute_stuck_days(levels, name, value, hour_count, standard="china-2012"):
    """Compute the outlook after `name` has read `value` for `hour_count`, and is forecast to."""
    hourly = make_readings(levels, day_count=20)
    hourly.loc[len(hourly) - hour_count :, name] = value
    model = make_model({key: [level] for key, level in (levels | {name: value}).items()})
    return compute_days(model, hourly, standard)


@pytest.mark.parametrize(
    ("hour", "first_day", "horizon"), [(0, 10, 95), (17, 10, 78), (23, 11, 96)]
)
def test_bulletin_covers_today_and_three_more_days(hour, first_day, horizon):
    inputs = make_inputs(make_readings({"PM2.5": 10}, end=END.replace(hour=hour)))
    assert list(inputs.dates.day) == list(range(first_day, first_day + 4))
    assert inputs.horizon == horizon


def test_today_joins_observed_hours_to_each_path():
    model = make_model({"PM2.5": [20, 40, 100, 200]})
    days = compute_days(model, make_readings({"PM2.5": 60}), thresholds=["PM2.5=30"])
    today, tomorrow = days.iloc[0], days.iloc[1]
    assert (today["hours_forecast"], tomorrow["hours_forecast"]) == (6, 24)
    assert today["PM2.5_mean_q90"] == (18 * 60 + 6 * 200) / 24
    assert today["p_PM2.5_mean_above_75"] == 0.25
    assert (today["warnings"], today["category_probability"]) == ("PM2.5_mean_above_30", 0.75)
    assert tomorrow["p_PM2.5_mean_above_75"] == tomorrow["p_at_least_lightly_polluted"] == 0.5
    assert tomorrow["p_PM2.5_mean_above_30"] == 0.75
    assert tomorrow["warnings"] == "PM2.5_mean_above_30, PM2.5_mean_above_75"
    assert (tomorrow["index"], tomorrow["category"]) == (57, "good")
    assert (today["advice_level"], tomorrow["advice_level"]) == (0, 1)


def test_paths_with_the_same_hourly_quantiles_can_have_different_days():
    alternating, hourly = np.tile([0, 140], 12), make_readings({"PM2.5": 60})
    chances = [
        compute_days(make_model({"PM2.5": paths}), hourly)["p_PM2.5_mean_above_75"][1]
        for paths in ([0, 140], [alternating, alternating[::-1]])
    ]
    assert chances == [0.5, 0]


@pytest.mark.parametrize("name", ["china-2012", "china-2026", "us-epa", "europe", "india", "who"])
@pytest.mark.parametrize("hour", [0, 23])
def test_every_standard_gives_every_day_and_its_main_pollutant(name, hour):
    levels = {"PM2.5": 4, "NO2": 8, "O3": 205}
    model = make_model({key: [level] for key, level in levels.items()})
    inputs = make_inputs(make_readings(levels, end=END.replace(hour=hour)), name)
    bulletin = make_bulletin(model, inputs)
    days, standard = bulletin.daily, inputs.standard
    assert render_page(bulletin).count("▲</span>&nbsp;O3") == 4
    assert list(days["main_pollutant"]) == ["O3"] * 4
    assert (standard.compute_rank(days["index"].to_numpy(float)) >= standard.warning_rank).all()
    assert days["warnings"].str.startswith("O3").all()
    assert days["advice_level"].notna().all()
    assert compute_last_hour_index(model, inputs).notna().all()


def test_standard_thresholds_are_restated_and_user_thresholds_are_not():
    metadata = Metadata(utc_only=False, gas_references={"a": {"O3": "eu"}})
    model, hourly = make_model({"O3": [140]}), make_readings({"O3": 140})
    options = {"standard": "us-epa", "thresholds": ["O3=139"]}
    as_us, as_eu = (
        compute_days(model, hourly, **options, **m) for m in ({}, {"metadata": metadata})
    )
    assert set(as_us["warnings"]) == {"O3_max_8h_above_139, O3_max_8h_above_0.07_ppm"}
    assert set(as_eu["warnings"]) == {"O3_max_8h_above_139"}
    assert set(as_eu["O3_max_8h"]) == {140}
    assert compute_last_hour_index(model, make_inputs(hourly, "us-epa", metadata)).item() == 100


def test_silent_station_has_an_age_and_no_category():
    hourly = make_readings({"PM2.5": 10}, ["a", "b"])
    hourly = hourly[(hourly["station"] == "a") | (hourly["time"] <= END - 50 * HOUR)]
    bulletin = make_bulletin(make_model({"PM2.5": [10]}, ["a", "b", "c"]), make_inputs(hourly))
    days = bulletin.daily
    assert list(days["category"]) == ["excellent"] * 4 + ["insufficient data"] * 8
    assert list(days["data_age_hours"][:8:4]) == [0, 50]
    assert days["p_PM2.5_mean_above_75"][4:].isna().all()
    assert bulletin.forecast.groupby("station")["flag"].first().to_dict() == {
        "a": "",
        "b": "silent",
    }
    assert format_notices(bulletin)[1:] == [
        "b: stopped reporting: data 50 hours old.",
        "c: no readings in these data.",
    ]


@pytest.mark.parametrize("silent_hours", [48, 240])
@pytest.mark.parametrize(
    ("gas", "expected"), [(10, "insufficient data"), (100, "lightly polluted")]
)
def test_no_all_clear_without_the_usual_main_pollutant(silent_hours, gas, expected):
    hourly = make_readings({"PM2.5": 200, "NO2": gas})
    hourly.loc[len(hourly) - silent_hours :, "PM2.5"] = np.nan
    days = compute_days(make_model({"PM2.5": [200], "NO2": [gas]}), hourly)
    assert set(days["category"]) == {expected}
    assert (set(days["based_on"]), set(days["missing"])) == ({"NO2"}, {"PM2.5"})


@pytest.mark.parametrize(
    ("name", "value", "hour_count"),
    [("PM2.5", 0, 30), ("PM2.5", 985, 30), ("PM2.5", 985, 480), ("O3", 0, 240), ("NO2", 20, 30)],
)
def test_stuck_monitor_neither_warns_nor_reassures(name, value, hour_count):
    levels = {"PM2.5": 20, "PM10": 40, "NO2": 10, "O3": 20}
    days = compute_stuck_days(levels, name, value, hour_count)
    assert set(days["category"]) == {"insufficient data"} and set(days["stuck"]) == {name}
    assert days.filter(regex=f"^(p_)?{name}_|^p_at_least").isna().all(axis=None)
    assert (days["p_PM10_mean_above_150"] == 0).all() and set(days["warnings"]) == {""}


def test_stuck_so2_removes_only_its_own_chances():
    days = compute_stuck_days({"PM2.5": 30, "SO2": 20}, "SO2", 25, 240)
    assert days["index"].notna().all() and set(days["stuck"]) == {"SO2"}
    assert days["p_SO2_mean_above_150"].isna().all()


def test_stuck_monitor_is_flagged_and_has_no_part_in_the_headline():
    hourly = make_readings({"PM2.5": 20}, ["a", "b"])
    hourly.loc[len(hourly) - 100 :, "PM2.5"] = 985
    bulletin = make_bulletin(make_model({"PM2.5": [20]}, ["a", "b"]), make_inputs(hourly))
    assert bulletin.forecast.groupby("station")["flag"].first().to_dict() == {"a": "", "b": "stuck"}
    assert format_summary(bulletin)[0] == "Wednesday 11 March 2020: excellent."
    assert "Held back as stuck on one value: PM2.5 at b." in format_notices(bulletin)


def test_stuck_monitor_does_not_make_old_data_current():
    hourly = make_readings({"PM2.5": 20})
    fresh_age = make_inputs(hourly).age_hours
    hourly.loc[len(hourly) - 100 :, "PM2.5"] = 985
    assert make_inputs(hourly).age_hours == pytest.approx(fresh_age + 100, abs=0.5)


def test_unconfirmed_last_reading_is_named_and_not_used():
    hourly = make_readings({"PM2.5": 20})
    hourly.loc[len(hourly) - 1, "PM2.5"] = 985
    bulletin = make_bulletin(make_model({"PM2.5": [20]}), make_inputs(hourly))
    assert bulletin.inputs.origin == END
    assert bulletin.daily["PM2.5_mean"][0] == 20
    expected = "Held back as unconfirmed: PM2.5 of 985 µg/m³ at a (17:00 on 10 March)."
    assert expected in render_page(bulletin)


def test_future_reading_is_never_the_origin():
    now = pd.Timestamp.now("UTC").tz_localize(None).floor("h")
    future_row = pd.DataFrame({"station": ["a"], "time": now + 17 * DAY, "PM2.5": 20.0})
    hourly = pd.concat([make_readings({"PM2.5": 20}, end=now - 3 * DAY), future_row])
    inputs = make_inputs(hourly, metadata=Metadata(utc_only=False, utc_offset=0))
    assert inputs.origin == now - 3 * DAY and 70 < inputs.age_hours < 73
    notices = format_notices(make_bulletin(make_model({"PM2.5": [20]}), inputs))
    assert any("dated in the future" in notice for notice in notices)


def test_headline_does_not_reassure_while_the_main_pollutant_is_stuck():
    hourly = make_readings({"PM2.5": 60, "NO2": 10})
    hourly.loc[len(hourly) - 50 :, "PM2.5"] = 985
    bulletin = make_bulletin(make_model({"PM2.5": [60], "NO2": [10]}), make_inputs(hourly))
    heading, summary = format_summary(bulletin)[:2]
    assert heading.endswith("insufficient data.") and "No warning" not in summary


def test_pollutant_that_the_model_never_saw_is_missing():
    days = compute_days(make_model({"NO2": [10]}), make_readings({"PM2.5": 70, "NO2": 10}))
    assert set(days["category"]) == {"insufficient data"}


@pytest.mark.parametrize(
    ("level", "paths", "today"),
    [
        (10, [10], "insufficient data"),
        (200, [200], "heavily polluted"),
        (100, [0, 150, 150], "lightly polluted"),
    ],
)
def test_gap_this_morning_leaves_today_a_category_only_if_it_must_exceed(level, paths, today):
    hourly = make_readings({"PM2.5": level})
    hourly.loc[len(hourly) - 12 : len(hourly) - 8, "PM2.5"] = np.nan
    days = compute_days(make_model({"PM2.5": paths}), hourly)
    assert days["category"][0] == today and days["index"][1:].notna().all()
    assert bool(days["warnings"][0]) == (level > 10)


def test_weather_after_the_last_reading_does_not_move_the_origin():
    hourly = make_readings({"PM2.5": 10, "temperature": 5})
    hourly.loc[len(hourly) - 3 :, "PM2.5"] = np.nan
    assert make_inputs(hourly).origin == END.replace(hour=14)


def test_utc_readings_need_a_zone():
    with pytest.raises(InputError, match="--timezone"):
        make_inputs(make_readings({"PM2.5": 10}), metadata=Metadata(utc_only=True))


def test_summary_of_an_episode():
    model = make_model({"PM2.5": [50, 90, 90, 90]}, ["a", "b", "c", "d"])
    bulletin = make_bulletin(model, make_inputs(make_readings({"PM2.5": 60}, ["a", "b", "c"])))
    warning = [
        "Warning: PM2.5 daily mean above 75 µg/m³ at 3 of 4 stations (chance 75%).",
        f"Near a, b and c: {ADVICE[0]}",
    ]
    assert format_summary(bulletin)[:-1] == [
        "Wednesday 11 March 2020: lightly polluted.",
        "The air is expected to be “lightly polluted” at 3 of 4 stations. This rests on "
        "PM2.5 alone. There is insufficient data at d.",
        *warning,
        "Thursday 12 March 2020: lightly polluted.",
        *warning,
        "Friday 13 March 2020: lightly polluted.",
        *warning,
    ]


def test_quiet_day_says_so():
    bulletin = make_bulletin(make_model({"PM2.5": [10]}), make_inputs(make_readings({"PM2.5": 10})))
    assert "No warning is issued, and there is no need" in format_summary(bulletin)[1]


@pytest.mark.parametrize(
    ("hour", "level", "days_ahead"),
    [(8, 10, [0, 1]), (17, 10, [1]), (17, 400, [0, 1]), (23, 400, [1])],
)
def test_today_is_in_the_headline_in_the_morning_or_when_worse(hour, level, days_ahead):
    inputs = make_inputs(make_readings({"PM2.5": level}, end=END.replace(hour=hour)))
    bulletin = make_bulletin(make_model({"PM2.5": [10]}), inputs)
    assert [day.day_ahead for day in bulletin.headline_days] == days_ahead
    heading = render_page(bulletin).partition("<h1>")[2].partition("</h1>")[0]
    assert ("10 March" in heading) == (0 in days_ahead)


def test_each_warned_station_gets_its_own_advice():
    hourly = pd.concat(
        [
            make_readings({"PM2.5": level}, [name])
            for name, level in {"a": 10, "b": 110, "c": 300}.items()
        ]
    )
    bulletin = make_bulletin(make_model({"PM2.5": [10]}, ["a", "b", "c"]), make_inputs(hourly))
    assert bulletin.days[0].advice == {ADVICE[2]: ["c"], ADVICE[0]: ["b"]}
    assert f"Near b: {ADVICE[0]}" in render_page(bulletin)


def test_warning_without_a_category_has_advice():
    inputs = make_inputs(make_readings({"PM2.5": 200}), "india")
    lines = format_summary(make_bulletin(make_model({"PM2.5": [200]}), inputs))
    assert lines[0] == "Wednesday 11 March 2020: air pollution warning."
    assert lines.count(ADVICE[1]) == 4


def test_pollutants_that_reach_the_warning_class_only_together_give_a_warning():
    model = make_model({"PM2.5": [90, 10, 10, 10], "NO2": [10, 90, 10, 10]})
    tomorrow = compute_days(model, make_readings({"PM2.5": 10, "NO2": 10})).iloc[1]
    assert tomorrow["p_PM2.5_mean_above_75"] == tomorrow["p_NO2_mean_above_80"] == 0.25
    assert (tomorrow["warnings"], tomorrow["p_index_above_100"]) == ("index_above_100", 0.5)
    assert tomorrow["advice_level"] == 1


@pytest.mark.parametrize(
    ("standard", "expected"),
    [("china-2012", "PM2.5_mean_above_75"), ("who", "PM2.5_mean_above_75, PM2.5_mean_above_15")],
)
def test_user_threshold_equal_to_the_standards_warns_once(standard, expected):
    model, hourly = make_model({"PM2.5": [90]}), make_readings({"PM2.5": 90})
    days = compute_days(model, hourly, standard, thresholds=["PM2.5=75"])
    assert set(days["warnings"]) == {expected}


def test_warning_symbol_names_the_warned_pollutant_not_the_main_one():
    model = make_model({"PM2.5": [10, 10, 10, 90, 90], "O3": [150] * 5})
    bulletin = make_bulletin(model, make_inputs(make_readings({"PM2.5": 10, "O3": 150})))
    assert bulletin.daily["main_pollutant"][1] == "O3"
    page = render_page(bulletin)
    assert page.count("▲</span>&nbsp;PM2.5") == page.count("▲</span>") == 3


def test_old_data_and_an_old_model_are_named():
    model = make_model({"PM2.5": [10]}, fitted_until=END - 200 * DAY)
    model.fitted_from = END - 220 * DAY
    bulletin = make_bulletin(model, make_inputs(make_readings({"PM2.5": 10})))
    old_data, old_model, short_history = format_notices(bulletin)
    assert "not a current forecast" in old_data and "10 March 2020" in old_data
    assert "200 days old" in old_model and "only 20 days" in short_history


def test_age_is_measured_in_the_stations_zone():
    last_hour = pd.Timestamp.now("UTC").tz_localize(None).floor("h") - 11 * HOUR
    metadata = Metadata(utc_only=False, utc_offset=-10)
    inputs = make_inputs(make_readings({"PM2.5": 10}, end=last_hour), metadata=metadata)
    assert inputs.age_hours == pytest.approx(0.5, abs=0.6)
    assert not make_bulletin(make_model({"PM2.5": [10]}, fitted_until=last_hour), inputs).notices


def test_rules_file_of_an_earlier_project_gets_the_new_keys(project):
    (project / "params" / "bulletin.yml").write_text("warning_level: 0.5\n")
    assert (load_rules().warning_level, load_rules().advice) == (0.5, ADVICE)
    (project / "params" / "bulletin.yml").write_text("warning_level: 35\n")
    with pytest.raises(InputError, match="warning_level"):
        load_rules()
