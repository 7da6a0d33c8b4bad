"""The replay, its scores, the decision on which days to issue, and the stored record."""

from dataclasses import replace
from pathlib import Path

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

import aqlib
from aqlib.bulletin import (
    assess_skill,
    extend_track_record,
    fit_forecaster,
    forecast_days,
    format_summary,
    replay_warnings,
    score_fairmode,
    score_warnings,
)
from aqlib.bulletin.page import render_page
from aqlib.bulletin.record_storage import (
    COLUMNS,
    FILE_NAME,
    load_track_record,
    make_empty_record,
    save_track_record,
)
from aqlib.bulletin.replay import find_trial_end
from aqlib.constants import DAY, HOUR
from aqlib.errors import InputError

PM25 = "PM2.5_mean_above_75"
RELEASED_MODEL = Path(__file__).parents[2] / "shared" / "released" / "fdcd15c" / "model"


def make_daily_inputs(levels, end="2020-03-12 23:00"):
    """Make inputs with one PM2.5 level for each day, and a persistence trigger of 1."""
    hourly = make_readings({"PM2.5": np.repeat(levels, 24)}, end=end, day_count=len(levels))
    inputs = make_inputs(hourly)
    return replace(inputs, rules=inputs.rules.model_copy(update={"persistence_trigger": 1}))


def make_record(accuracies, day_count=90, event_rate=0.4, name="index_above_100"):
    """Make a record whose chances are each day ahead's accuracy of the way to the outcome."""
    happened = np.random.default_rng(0).random(day_count) < event_rate
    origins = pd.date_range(end=END - 4 * DAY, periods=day_count)
    shared = {"station": "a", "origin": origins, "standard": "china-2012", "threshold": name}
    shared |= {"measure": "index", "happened": happened, "persisted": 0, "base_rate": event_rate}
    tables = [
        pd.DataFrame(shared).assign(
            day_ahead=day_ahead,
            probability=event_rate + accuracy * (happened - event_rate),
            used_weather=False,
        )
        for day_ahead, accuracy in enumerate(accuracies, 1)
    ]
    return pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS).astype(COLUMNS)


@pytest.fixture(scope="module")
def inputs():
    return make_inputs(make_readings({"PM2.5": 60}, day_count=30))


def test_replay_of_known_days():
    inputs = make_daily_inputs([100.0] * 2 + [40] * 5 + [50, 90, 80, 60, 95])
    model = make_model({"PM2.5": [50, 100]}, fitted_until=pd.Timestamp("2020-03-08 10:00"))
    record = replay_warnings(model, inputs, hour=17)
    decimals = dict.fromkeys(["observed", "last_day", "persistence"], 6)
    by_day = dict(list(record[record["threshold"] == PM25].round(decimals).groupby("day_ahead")))
    assert [list(by_day[day]["observed"]) for day in (1, 2, 3)] == [
        [90, 80, 60, 95],
        [80, 60, 95],
        [60, 95],
    ]
    assert list(by_day[1]["origin"].dt.day) == [8, 9, 10, 11]
    assert list(by_day[1]["last_day"]) == [40, 50, 90, 80]
    assert list(by_day[1]["persistence"]) == [50, 90, 80, 60]
    assert list(by_day[1]["base_rate"]) == pytest.approx([2 / 7, 2 / 8, 3 / 9, 4 / 10], abs=1e-5)
    scores = score_warnings(record, inputs)[:2]
    assert scores[["hits", "misses", "false_alarms"]].to_numpy().tolist() == [[3, 0, 1], [1, 2, 1]]
    ratio = np.linalg.norm([15, 5, 15, 20]) / np.linalg.norm([50, 30, 30, 15])
    assert score_fairmode(record)["ratio_90"].item() == pytest.approx(ratio)

    lower_trigger = inputs.rules.model_copy(update={"persistence_trigger": 0.7})
    record = replay_warnings(model, replace(inputs, rules=lower_trigger), hour=17)
    for name in PM25, "index_above_100":
        persisted = record[record["threshold"] == name].query("day_ahead == 1")["persisted"]
        assert list(persisted) == [0, 1, 1, 1]


def test_base_rate_is_that_of_the_season():
    dates = pd.date_range(end="2020-07-15", periods=500)
    inputs = make_daily_inputs(
        np.where(dates.month.isin([11, 12, 1, 2]), 90.0, 50), "2020-07-15 23:00"
    )
    model = make_model({"PM2.5": [50]}, fitted_until=pd.Timestamp("2020-07-10"))
    assert set(replay_warnings(model, inputs).query("threshold == @PM25")["base_rate"]) == {0}


def test_stuck_days_are_not_in_the_record():
    hourly = make_readings({"PM2.5": 20}, ["a", "b"], day_count=30)
    hourly.loc[len(hourly) - 10 * 24 :, "PM2.5"] = 985
    model = make_model({"PM2.5": [985]}, ["a", "b"], fitted_until=END - 15 * DAY)
    record = replay_warnings(model, make_inputs(hourly)).query("threshold == @PM25")
    assert not record["happened"].any()
    assert 0 < (record["station"] == "b").sum() < (record["station"] == "a").sum() / 2


def test_replayed_chances_are_those_of_that_days_bulletin():
    hourly = aqlib.simulate(stations=2, days=30)[["station", "time", "PM2.5"]]
    start = hourly["time"].min().normalize()
    options = {"thresholds": [f"PM2.5={hourly['PM2.5'].median():.0f}"]}
    inputs, origin = make_inputs(hourly, **options), start + 22 * DAY + 17 * HOUR
    model, name = fit_forecaster(inputs, until=start + 15 * DAY), inputs.thresholds[0].name
    earlier_inputs = make_inputs(hourly[hourly["time"] <= origin], **options)
    issued = forecast_days(model, earlier_inputs, ALL_DAYS_ISSUED)
    record = replay_warnings(model, inputs, hour=17)
    assert record["origin"].min() >= model.fitted_until
    keys = ["station", "day_ahead"]
    replayed = record.query("origin == @origin and threshold == @name").set_index(keys)[
        "probability"
    ]
    assert len(replayed) >= 4 and replayed.between(0.01, 0.99).any()
    np.testing.assert_allclose(issued.set_index(keys)[f"p_{name}"][replayed.index], replayed)


@pytest.mark.parametrize(
    ("record", "verdicts", "is_issued"),
    [
        (make_record([0.5, 0.3, 0.2]), ["skilful"] * 3, [True, True, True]),
        (make_record([0.5, 0, 0.5]), ["skilful", "no skill", "skilful"], [True, False, False]),
        (make_record([0, 0, 0]), ["no skill"] * 3, [False] * 3),
        (make_record([1, 1, 1], day_count=15), ["too few cases"] * 3, [True, False, False]),
        (make_record([1, 1, 1], event_rate=0.03), ["too few cases"] * 3, [True, False, False]),
        (make_empty_record(), ["too few cases"] * 3, [True, False, False]),
        # In a clean city, skill shows at a lower boundary than that of the warning class.
        (make_record([0.5] * 3, name="index_above_50"), ["skilful"] * 3, [True] * 3),
    ],
)
def test_days_are_issued_by_their_skill(inputs, record, verdicts, is_issued):
    skill = assess_skill(record, inputs)
    assert (list(skill["verdict"]), list(skill["is_issued"])) == (verdicts, is_issued)


def test_skill_of_a_backtest_covers_the_records_days():
    inputs = make_inputs(make_readings({"PM2.5": 60}, end=END.replace(hour=23)))
    record = make_record([0.5] * 3)
    assert list(assess_skill(record, inputs)["day_ahead"]) == [1, 2, 3]
    skill = assess_skill(record, inputs, make_model({"PM2.5": [50]}))
    assert list(skill["is_issued"]) == [True, True, True, False]


def test_wrong_base_rate_gives_no_skill(inputs):
    record = make_record([0, 0, 0]).assign(base_rate=0.95)
    assert set(assess_skill(record, inputs)["verdict"]) == {"no skill"}


def test_skill_in_categories_does_not_excuse_bad_warnings(inputs):
    record = pd.concat([make_record([1] * 3, name="index_above_50"), make_record([-0.1] * 3)])
    skill = assess_skill(record.reset_index(drop=True), inputs)
    assert (skill["low"] > 0).all() and list(skill["is_issued"]) == [True, False, False]


def test_skill_shown_with_weather_does_not_count_without_it(inputs):
    record = make_record([0.5] * 3).assign(used_weather=True)
    skill = assess_skill(record, inputs, make_model({"PM2.5": [50]}))
    assert list(skill["is_issued"]) == [True, False, False]


def test_no_brier_skill_for_a_few_cases(inputs):
    few, many = (score_warnings(make_record([0.5], event_rate=r), inputs) for r in (0.03, 0.4))
    assert few["brier_skill"].isna().all()
    assert many["brier_skill"][0] == pytest.approx(0.75, abs=0.02)


def test_persistence_is_calibrated_for_its_brier_skill(inputs):
    # It never warns, so its best chance is the record's rate, which has no skill.
    assert score_warnings(make_record([0.5]), inputs)["brier_skill"][1] == pytest.approx(0)


def test_day_without_skill_has_no_category_and_no_warning(inputs):
    model = make_model({"PM2.5": [50, 90]})
    bulletin = make_bulletin(model, inputs, skill=None, record=make_record([0.5, 0, 0]))
    days = bulletin.daily
    assert list(days["category"]) == ["good"] * 2 + ["too far ahead to tell"] * 2
    assert list(days["warnings"]) == ["", PM25, "", ""]
    assert list(days["is_issued"]) == [True, True, False, False]
    sentence = "Thursday and Friday are too far ahead to tell"
    assert any(line.startswith(sentence) for line in format_summary(bulletin))
    page = render_page(bulletin)
    assert sentence in page and page.count("▲</span>") == 1


@pytest.mark.parametrize(("level", "is_stated"), [(60, False), (90, True)])
def test_withheld_days_state_a_high_seasonal_rate(level, is_stated):
    inputs = make_inputs(make_readings({"PM2.5": level}, day_count=30))
    page = render_page(make_bulletin(make_model({"PM2.5": [level]}), inputs, skill=None))
    assert ("At this time of year" in page) == is_stated


@pytest.mark.parametrize(("paths", "is_issued"), [([50, 90], False), ([200], True)])
def test_tomorrow_without_skill_is_issued_only_in_an_episode(inputs, paths, is_issued):
    bulletin = make_bulletin(make_model({"PM2.5": paths}), inputs, None, make_record([0, 0, 0]))
    assert list(bulletin.daily["is_issued"]) == [True, is_issued, False, False]
    assert ("Warning:" in render_page(bulletin)) == is_issued


def test_saved_record_is_extended_and_counts_no_day_twice(tmp_path, inputs):
    model = make_model({"PM2.5": [50]}, fitted_until=END - 5 * DAY)
    record = replay_warnings(model, inputs)
    short_inputs = make_inputs(make_readings({"PM2.5": 60}, day_count=3), "who")
    assert record["origin"].nunique() == 4 and replay_warnings(model, short_inputs).empty
    save_track_record(record, tmp_path)
    for later_inputs in inputs, short_inputs:
        pd.testing.assert_frame_equal(extend_track_record(model, later_inputs, tmp_path), record)
    assert score_warnings(record, short_inputs).empty


def test_version_1_record_is_migrated(tmp_path):
    expected = make_record([0.5])
    stored = expected.drop(columns=["day_ahead", "persistence", "used_weather"])
    stored.attrs = {"version": 1}
    stored.to_parquet(tmp_path / FILE_NAME, index=False)
    pd.testing.assert_frame_equal(load_track_record(tmp_path), expected)


@pytest.mark.skipif(not RELEASED_MODEL.exists(), reason="../shared/released is absent")
def test_released_record_opens_whole(inputs):
    stored, record = pd.read_parquet(RELEASED_MODEL / FILE_NAME), load_track_record(RELEASED_MODEL)
    pd.testing.assert_frame_equal(record[stored.columns], stored)
    us_inputs = make_inputs(inputs.readings, "us-epa")
    assert score_warnings(record, us_inputs)["n"][0] == (stored["measure"] == "PM2.5_mean").sum()


def test_damaged_or_newer_record_is_refused(tmp_path):
    stored = make_record([0.5])
    stored.attrs = {"version": 3}
    stored.to_parquet(tmp_path / FILE_NAME)
    with pytest.raises(InputError, match="version 3"):
        load_track_record(tmp_path)
    (tmp_path / FILE_NAME).write_bytes(b"PAR1 truncated")
    with pytest.raises(InputError, match="damaged"):
        load_track_record(tmp_path)


@pytest.mark.parametrize(("day_count", "held_out_count"), [(20, None), (40, 10), (400, 90)])
def test_trial_fit_leaves_the_last_days_out(day_count, held_out_count):
    trial_end = find_trial_end(make_inputs(make_readings({"PM2.5": 10}, day_count=day_count)))
    assert (trial_end and (END - trial_end).days) == held_out_count
