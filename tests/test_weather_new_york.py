"""The command that builds the New York tables, on small repositories."""

import json
import os
import subprocess

import pandas as pd
import pytest
import yaml

import aqlib
from aqlib.weather import new_york


def commit_files(directory, files, time="2024-01-01T00:00:00Z"):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    environment = os.environ | {"GIT_COMMITTER_DATE": time, "GIT_CONFIG_GLOBAL": os.devnull}
    for arguments in ["init", "-q"], ["add", "."], ["commit", "-qm", "Update"]:
        subprocess.run(["git", *identity, *arguments], cwd=directory, env=environment, check=True)


def make_response(date, temperature_fahrenheit, hour_count=168):
    times = pd.date_range(date, periods=hour_count, freq="h")
    constants = {
        "temperature_2m": temperature_fahrenheit,
        "dewpoint_2m": 32,
        "surface_pressure": 1010,
        "relativehumidity_2m": 60,
        "showers": 0,
        "winddirection_10m": 270,
        "windspeed_10m": 10,
        "cloudcover": 50,
    }
    hourly = {name: [value] * hour_count for name, value in constants.items()}
    hourly |= {"time": list(times.strftime("%FT%H:%M")), "rain": list(1.0 * (times.hour == 3))}
    return json.dumps({"utc_offset_seconds": -18000, "hourly": hourly})


@pytest.fixture
def repositories(project, tmp_path, monkeypatch):
    root = tmp_path / "remote"
    for time, content in [
        ("2024-01-10T06:10:00Z", '{"error": true}'),
        ("2024-01-10T07:20:00Z", make_response("2024-01-10", 50)),
        ("2024-01-10T08:00:00Z", make_response("2024-01-10", 59)),  # the same six hours
        ("2024-01-10T13:00:00Z", make_response("2024-01-02", 68)),  # committed late
        ("2024-01-10T14:00:00Z", make_response("2024-01-10", 77)),
    ]:
        commit_files(root / "forecasts", {"latest.json": content}, time)
    days = {"2024/01/a.json": make_response("2024-01-10", 41, 24), "2024/01/b.json": ""}
    commit_files(root / "weather", days)
    times = pd.date_range("2024-01-10 05:00", periods=30, freq="h")
    rows = [f"01,{time},{5 + time.hour}" for time in times] + [f"02,{times[0]},9"]
    commit_files(
        root / "readings",
        {
            "hist/csv/location.csv": "SiteID,Latitude,Longitude,Location,StartTime\n"
            "01,40.8,-73.9,North,2023-06-01\n01,40.1,-73.1,North,2020-01-01\n"
            "02,40.6,-74.1,South,2020-01-01\n",
            "hist/csv/2024/1.csv": "\n".join(["SiteID,ObservationTimeUTC,Value", *rows, rows[0]]),
        },
    )
    sources = aqlib.load_param_file("sources")
    sources["datasets"]["nyc"]["repositories"] = {
        path.name: {"url": str(path), "revision": "HEAD"} for path in root.iterdir()
    }
    (project / "params/sources.yml").write_text(yaml.safe_dump(sources))
    monkeypatch.setattr(new_york, "MIN_READING_COUNT", 10)


def test_built_tables_load_in_local_time_and_aqlib_units(repositories, monkeypatch):
    with pytest.raises(aqlib.DatasetUnavailableError, match="python -m aqlib.weather.new_york"):
        aqlib.load_dataset(aqlib.load_study(), dataset="nyc")
    monkeypatch.delenv("AQ_OFFLINE")
    new_york.build_tables()

    study = aqlib.load_study({"weather_forecast": str(aqlib.data.locate_weather_archive("nyc"))})
    dataset = aqlib.load_dataset(study, dataset="nyc")
    assert dataset.metadata.coordinates == {"North": (40.8, -73.9)}
    inputs = aqlib.weather.load_forecast_inputs(study, dataset, require_archive=True)
    first = inputs.hourly.iloc[0]
    assert first["time"] == pd.Timestamp("2024-01-10 00:00")
    assert first[["PM2.5", "temperature", "wind_speed"]].tolist() == [10, 5, 4.5]
    assert inputs.hourly["rain"][:4].tolist() == [0, 0, 25.4, 0]
    issues = inputs.archive.groupby("issued").agg({"temperature": "mean", "time": "max"})
    assert issues.index.strftime("%H:%M").tolist() == ["02:20", "09:00"]
    assert issues["temperature"].tolist() == [10, 25]
    assert issues["time"].iloc[1] == pd.Timestamp("2024-01-15 09:00")


def test_offline_build_does_not_clone(project):
    with pytest.raises(aqlib.InputError, match="AQ_OFFLINE"):
        new_york.build_tables()
