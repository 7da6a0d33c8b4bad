import json
import re
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_runner import wait_until

import aqlib
from aqlib import backtest
from aqlib.backtest import regions, replay
from aqlib.backtest.regional_model import RegionalForecaster
from aqlib.backtest.totals import add_totals, compute_totals
from aqlib.cli import main
from aqlib.constants import DAY
from aqlib.files import read_csv
from aqlib.pipeline import regional, runner

STATIONS = [f"Simulated {number}" for number in range(1, 5)]
TEST_FROM = pd.Timestamp("2021-01-11 17:00")


@pytest.fixture
def small_regions(monkeypatch):
    monkeypatch.setattr(regions, "MAX_REGION_SIZE", 2)
    monkeypatch.setattr(regional, "MAX_CHUNK_SIZE", 200)


@pytest.fixture(scope="module")
def hourly():
    return aqlib.simulate(stations=4, days=16)[["station", "time", "PM2.5", "O3"]]


@pytest.fixture(scope="module")
def model(hourly):
    tables = [regions.select_stations(hourly, names) for names in (STATIONS[:2], STATIONS[2:])]
    tables[0] = tables[0].drop(columns="PM2.5")
    return RegionalForecaster([aqlib.Forecaster.fit(t, TEST_FROM, members=1) for t in tables])


def simulate_cities(station_counts, days=30):
    """Each city has its own weather. Sorted by name, the cities' stations alternate."""
    tables = []
    for city, count in enumerate(station_counts):
        table = aqlib.simulate(count, days, seed=city)[["station", "time", "PM2.5"]]
        tables.append(table.assign(station=table["station"] + f" in {city}"))
    return pd.concat(tables, ignore_index=True)


def list_cities(assigned):
    return sorted("".join(sorted(name[-1] for name in names)) for names in assigned)


@pytest.mark.parametrize("located_count", [0, 7, 10])
def test_regions_follow_coordinates_or_else_correlation(monkeypatch, located_count):
    monkeypatch.setattr(regions, "MAX_REGION_SIZE", 8)
    hourly = simulate_cities([6, 4])
    # The first city straddles the antimeridian.
    coordinates = {
        name: (-17, 179.9 * (-1) ** int(name[10]) if name[-1] == "0" else 170)
        for name in sorted(hourly["station"].unique())[:located_count]
    }
    assert list_cities(regions.assign_regions(hourly, coordinates)) == ["000000", "1111"]


def test_coordinates_take_precedence_over_correlation(small_regions):
    hourly = simulate_cities([2, 2])
    coordinates = {name: (10 * int(name[10]), 0) for name in hourly["station"].unique()}
    assert list_cities(regions.assign_regions(hourly, coordinates)) == ["01", "01"]


def test_regions_ignore_readings_after_until(monkeypatch):
    monkeypatch.setattr(regions, "MAX_REGION_SIZE", 2)
    hourly = simulate_cities([2, 2], days=120)
    until = hourly["time"].min() + 20 * DAY
    swapped = {"Simulated 2 in 0": "Simulated 2 in 1", "Simulated 2 in 1": "Simulated 2 in 0"}
    hourly["station"] = (
        hourly["station"].replace(swapped).where(hourly["time"] > until, hourly["station"])
    )
    assert list_cities(regions.assign_regions(hourly, {}, until)) == ["00", "11"]
    assert list_cities(regions.assign_regions(hourly, {})) == ["01", "01"]


@pytest.mark.parametrize("count", [120, 121, 240, 241, 361, 1000, 5000])
def test_bisection_gives_the_fewest_regions_each_at_least_half_full(count):
    parts = regions._bisect_points(np.random.default_rng(0).lognormal(size=(count, 3)))
    assert sorted(np.concatenate(parts)) == list(range(count))
    assert len(parts) == -(-count // 120)
    assert all(60 <= len(part) <= 120 for part in parts)


def test_new_stations_never_form_a_region_of_their_own(small_regions):
    hourly = simulate_cities([4, 2])
    hourly = hourly[hourly["station"].str.endswith("0") | (hourly["time"] > TEST_FROM)]
    assert list_cities(regions.assign_regions(hourly, {}, TEST_FROM)) == ["001", "001"]


def test_saved_regional_model_forecasts_as_its_regions_do(hourly, model, tmp_path):
    model.save(tmp_path)
    loaded = backtest.load_model(tmp_path)
    second, readings = model.regions[1], regions.select_stations(hourly, STATIONS[2:])
    forecasts = regions.select_stations(loaded.predict(hourly, [TEST_FROM], 6), STATIONS[2:])
    pd.testing.assert_frame_equal(forecasts, second.predict(readings, [TEST_FROM], 6))
    paths = loaded.paths(hourly, [TEST_FROM], 6)
    assert (paths.stations, paths.pollutants) == (STATIONS, ["PM2.5", "O3"])
    np.testing.assert_array_equal(
        paths.values[:, 2:], second.paths(readings, [TEST_FROM], 6).values
    )
    assert np.isnan(paths.values[:, :2, 0]).all() and np.isfinite(paths.values[:, :2, 1]).all()


def test_regional_model_accepts_an_absent_region_and_refuses_an_unknown_station(hourly, model):
    present = regions.select_stations(hourly, STATIONS[2:])
    assert np.isfinite(model.paths(present, [TEST_FROM], 6).values[:, 2:]).all()
    with pytest.raises(aqlib.InputError, match="not fitted on Other"):
        model.predict(hourly.replace({"station": {STATIONS[0]: "Other"}}), [TEST_FROM])


def test_totals_of_chunks_give_the_scores_of_the_whole_table(hourly, model):
    hourly = hourly.assign(O3=hourly["O3"].mask(hourly["station"] == STATIONS[0], 0))
    forecasts = model.predict(hourly, pd.date_range(TEST_FROM, periods=6, freq="11h"), 30)
    matched = backtest.join_baselines(forecasts, hourly)
    totals = add_totals({}, *(compute_totals(matched[start::3]) for start in range(3)))
    for name, function in [
        ("by_station", backtest.evaluate_by_lead_range),
        ("by_station", partial(backtest.evaluate_by_lead_range, by=["station", "pollutant"])),
        ("by_station", backtest.evaluate_by_lead),
        ("by_date", backtest.compare_by_day),
    ]:
        pd.testing.assert_frame_equal(function(totals[name]), function(matched), rtol=1e-9)


def test_only_an_in_memory_replay_has_the_lower_limit(hourly, model, monkeypatch):
    monkeypatch.setattr(replay, "MAX_FORECAST_COUNT", 10)
    settings = aqlib.load_study({"backtest": {"test_from": TEST_FROM}}).backtest
    origins = backtest.list_origins(hourly, settings)
    with pytest.raises(aqlib.InputError, match="the limit is 10.*works in chunks"):
        backtest.replay_forecasts(model, hourly, origins, 24)


def test_chunks_give_the_forecasts_and_baselines_of_one_pass(hourly, small_regions, tmp_path):
    readings = regions.select_stations(hourly, STATIONS[:2])
    study = aqlib.load_study({"backtest": {"horizon": 24}})
    origins = pd.date_range(TEST_FROM, periods=4, freq="25h")
    inputs, metadata = aqlib.weather.ForecastInputs(readings), regional.Metadata(utc_only=False)
    result = regional._backtest_region(study, origins, inputs, metadata, None, tmp_path)
    assert len(result.forecast_paths) == 2
    regional._concatenate_files(result.forecast_paths, tmp_path)
    forecasts = result.model.predict(readings, origins, 24)
    backtest.join_baselines(forecasts, readings, tmp_path / "expected", held_back=result.held_back)
    actual, expected = (
        pd.read_parquet(tmp_path / name).set_index(["model", *aqlib.metrics.CASE]).sort_index()
        for name in ("forecasts.parquet", "expected")
    )
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-4)


def test_progress_counts_the_finished_tasks(monkeypatch):
    monkeypatch.setattr(runner, "PROGRESS_INTERVAL_SECONDS", 0.01)
    is_reported = threading.Event()

    def record_line(text, file, flush):
        if file is sys.stderr and text.startswith("aq: fitting: 1 of 2 done"):
            is_reported.set()

    monkeypatch.setattr(runner, "print", record_line, raising=False)
    tasks = [int, partial(is_reported.wait, 30)]
    assert runner.map_tasks(tasks, 2, "fitting", None) == [0, True]


@pytest.fixture
def scheduler(tmp_path):
    address_file = tmp_path / "scheduler.json"
    options = ["--scheduler-file", address_file, "--host", "127.0.0.1", "--no-dashboard"]
    options += ["--dashboard-address", "127.0.0.1:0"]
    dask = Path(sys.executable).with_name("dask")
    cluster = [
        subprocess.Popen([dask, *arguments, *options], stderr=subprocess.DEVNULL)
        for arguments in (["scheduler", "--port", "0"], ["worker", "--nthreads", "2", "--no-nanny"])
    ]
    try:
        wait_until(lambda: address_file.exists() and "}" in address_file.read_text())
        yield json.loads(address_file.read_text())["address"]
    finally:
        for process in cluster:
            process.kill()
            process.wait()


@pytest.mark.full
def test_regional_backtest_on_dask_gives_one_table_report_and_model(
    hourly, small_regions, scheduler, tmp_path, monkeypatch
):
    export, out = tmp_path / "export.csv", tmp_path / "backtest"
    hourly.to_csv(export, index=False)
    monkeypatch.setattr(aqlib.Forecaster, "fit", None)  # only a worker can fit
    options = ["--test-from", str(TEST_FROM), "--step", "25", "--horizon", "24", "--out", str(out)]
    assert main(["backtest", str(export), *options, "--scheduler", scheduler]) == 0
    names = {path.name for path in out.iterdir()}
    assert names == {"forecasts.parquet", "backtest-report", "backtest-model"}

    forecasts = pd.read_parquet(out / "forecasts.parquet")
    expected = aqlib.evaluate(aqlib.join_observations(forecasts, hourly), []).set_index("model")
    scores = read_csv(out / "backtest-report/tables/backtest.csv").query("leads == '1–24 h'")
    columns = ["n", "skill", "quantile_loss", "coverage"]
    actual = scores.set_index("model").loc[expected.index, columns]
    pd.testing.assert_frame_equal(actual, expected[columns], rtol=1e-5)
    assert read_csv(out / "backtest-report/tables/backtest_warnings.csv")["n"].max() > 0

    # The second region is absent from the next export.
    first_region = backtest.load_model(out / "backtest-model").regions[0].stations
    regions.select_stations(hourly, first_region).to_csv(export, index=False)
    options = ["--model", str(out / "backtest-model"), "--out", str(tmp_path / "bulletin")]
    assert main(["forecast", str(export), *options, "--scheduler", scheduler]) == 0
    daily = read_csv(tmp_path / "bulletin/daily.csv")
    assert set(daily["station"]) == set(STATIONS)
    assert set(daily.dropna(subset="index")["station"]) == set(first_region)
    assert set(aqlib.bulletin.load_track_record(tmp_path / "bulletin/model")["station"]) == set(
        first_region
    )


@pytest.mark.full
def test_regional_forecast_publishes_one_bulletin(small_regions, tmp_path):
    hourly = simulate_cities([2, 2], days=32)
    hourly = hourly.assign(NO2=hourly["PM2.5"].where(hourly["station"].str.endswith("0")))
    origin = hourly["time"].max()
    # The second city reports late, and does not measure NO2.
    hourly = hourly[hourly["station"].str.endswith("0") | (hourly["time"] < origin - DAY / 8)]
    hourly.to_csv(export := tmp_path / "export.csv", index=False)
    out = tmp_path / "bulletin"
    assert main(["forecast", str(export), "--out", str(out), "--threshold", "NO2=40"]) == 0
    assert list_cities(item.stations for item in backtest.load_model(out / "model").regions) == [
        "00",
        "11",
    ]
    forecast = read_csv(out / "forecast.csv")
    assert set(forecast["origin"]) == {str(origin)} and len(forecast) == 6 * 96
    record = aqlib.bulletin.load_track_record(out / "model")
    assert record["station"].nunique() == 4 and set(record["origin"].dt.hour) == {23}
    page = (out / "bulletin.html").read_text()
    assert len(set(re.findall(r"Simulated \d in \d", page))) == 4
