"""The Open-Meteo source, against a loopback server that follows the service's documentation."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd
import pytest
import stamina

import aqlib
from aqlib import weather
from aqlib.cli import main
from aqlib.constants import HOUR
from aqlib.data import download
from aqlib.metadata import Dataset, Metadata
from aqlib.weather import open_meteo

NOW = pd.Timestamp("2025-03-10 12:10")  # UTC
ORIGIN = pd.Timestamp("2025-03-10 06:00")  # UTC−5
KNOWN_VARIABLES = {
    *("temperature_2m", "dew_point_2m", "relative_humidity_2m", "surface_pressure"),
    *("wind_speed_10m", "wind_direction_10m", "cloud_cover", "precipitation"),
    *("shortwave_radiation", "boundary_layer_height"),
}


def make_document(path, query, now):
    """Temperature is the latitude less 30, plus the UTC hour; it rains from 11:00 to 12:00 UTC."""
    if path == "/history":
        start, end = pd.Timestamp(query["start_date"]), pd.Timestamp(query["end_date"])
        assert pd.Timestamp("2017-01-01") <= start <= end <= now
    else:
        assert int(query.get("past_days", 0)) <= 92 and int(query["forecast_days"]) <= 16
        start = now.normalize() - pd.Timedelta(days=int(query.get("past_days", 0)))
        end = now.normalize() + pd.Timedelta(days=int(query["forecast_days"]) - 1)
    times = pd.date_range(start, end + 23 * HOUR, freq="h")
    is_metric_wind = query.get("wind_speed_unit") == "ms"
    values = {
        "temperature_2m": float(query["latitude"]) - 30 + times.hour,
        "precipitation": 2.0 * (times.hour == 12),
        "wind_speed_10m": np.full(len(times), 5 if is_metric_wind else 18),
        "boundary_layer_height": np.full(len(times), None),
    }
    names = query["hourly"].split(",")
    assert set(names) <= KNOWN_VARIABLES
    hourly = {name: values.get(name, np.full(len(times), 50)).tolist() for name in names}
    is_local = query.get("timezone") == "auto"
    return {
        "utc_offset_seconds": -4 * 3600 * is_local,
        "timezone": "America/New_York" if is_local else "GMT",
        "hourly_units": {"wind_speed_10m": "m/s" if is_metric_wind else "km/h"},
        "hourly": {"time": list(times.strftime("%FT%H:%M")), **hourly},
    }


@pytest.fixture
def service(tmp_path, monkeypatch):
    """`failures` are (status, body) responses to send first; status None sends nothing."""
    state = SimpleNamespace(requests=[], failures=[], now=NOW, failing_path=None)
    is_finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            state.requests.append((url.path, query))
            if url.path == state.failing_path:
                status, body = 503, ""
            elif state.failures:
                status, body = state.failures.pop(0)
            else:
                status, body = 200, json.dumps(make_document(url.path, query, state.now))
            if status is None:
                return is_finished.wait()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("AQ_OPEN_METEO_URL", f"http://127.0.0.1:{server.server_port}/forecast")
    monkeypatch.setenv(
        "AQ_OPEN_METEO_HISTORY_URL", f"http://127.0.0.1:{server.server_port}/history"
    )
    monkeypatch.setenv("AQ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("AQ_OFFLINE")
    monkeypatch.setattr(open_meteo, "time", SimpleNamespace(time=lambda: state.now.timestamp()))
    with stamina.set_testing(True, attempts=100, cap=True):  # no backoff delay
        yield state
    is_finished.set()
    server.shutdown()
    server.server_close()


def load_inputs(source="open-meteo", coordinates=None, utc_offset=-5, end=ORIGIN, **settings):
    coordinates = {"A": (40.0, -74.0)} if coordinates is None else coordinates
    times = pd.date_range("2024-12-20", end, freq="h")
    readings = pd.concat(
        pd.DataFrame({"station": name, "time": times, "PM2.5": 10.0 + times.hour})
        for name in coordinates or ["A"]
    )
    metadata = Metadata(utc_only=False, utc_offset=utc_offset, coordinates=coordinates)
    study = aqlib.load_study({"weather_forecast": source, **settings})
    return weather.load_forecast_inputs(study, Dataset(readings, metadata))


def test_bare_export_gets_past_weather_and_forecast_in_standard_time(service):
    inputs = load_inputs("open-meteo:40,-74", coordinates={}, utc_offset=None)
    assert not inputs.notices and not inputs.is_archive and inputs.archive is None
    assert "open-meteo.com" in inputs.credit.url
    assert (inputs.weather_forecasts["issued"] == ORIGIN).all()
    assert inputs.weather_forecasts["time"].max() > ORIGIN + 96 * HOUR
    assert inputs.hourly["time"].max() == ORIGIN
    for table in inputs.hourly, inputs.weather_forecasts:
        hours = table["time"].dt.hour
        assert (table["temperature"] == 10 + (hours + 5) % 24).all()
        assert set(hours[table["rain"] > 0]) == {6}
        assert (table["wind_speed"] == 5).all()


def test_half_hour_zone_is_put_on_hourly_grid(service):
    hourly = load_inputs(utc_offset=5.5).hourly
    assert set(hourly.loc[hourly["time"].dt.hour == 5, "temperature"]) == {10}


def test_nearby_stations_share_one_location(service):
    inputs = load_inputs(coordinates={"A": (40, -74), "B": (40.01, -74), "C": (45, -74)})
    assert len({query["latitude"] for _, query in service.requests}) == 2
    minimums = inputs.hourly.groupby("station")["temperature"].min()
    assert minimums.round().to_dict() == {"A": 10, "B": 10, "C": 15}


def test_cache_keeps_history_and_expires_forecast(service):
    first = load_inputs()
    service.requests.clear()
    pd.testing.assert_frame_equal(load_inputs().hourly, first.hourly)
    assert not service.requests
    service.now += 24 * HOUR
    load_inputs(end=ORIGIN + 24 * HOUR)
    assert [path for path, _ in service.requests] == ["/forecast"]


def test_damaged_cache_is_fetched_again(service, tmp_path):
    load_inputs()
    for path in (tmp_path / "cache").rglob("*.json"):
        path.write_text("{")
    assert load_inputs().hourly["temperature"].notna().all()


def test_transient_failures_are_retried(service):
    service.failures = [(429, '{"error": true, "reason": "Limit"}'), (503, "")]
    assert not load_inputs().notices


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        ((503, ""), "HTTP status 503"),
        ((400, '{"error": true, "reason": "Invalid"}'), "HTTP status 400"),
        ((200, '{"hourly": {"time": ["2025-'), "invalid response"),
        ((200, "[]"), "invalid response"),
        ((None, ""), "timeout"),
    ],
)
def test_outage_gives_notice_without_api_key(service, monkeypatch, failure, reason):
    monkeypatch.setenv("AQ_OPEN_METEO_KEY", "secret")
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.02 if failure[0] is None else 20)
    service.failures = [failure] * 100
    inputs = load_inputs()
    assert inputs.weather_forecasts is None and inputs.credit is None
    assert reason in inputs.notices[0] and "secret" not in str(inputs.notices)
    assert len(service.requests) <= 2 * download.MAX_ATTEMPT_COUNT
    assert all(query["apikey"] == "secret" for _, query in service.requests)


def test_outage_uses_cached_forecast_with_its_fetch_time(service):
    load_inputs()
    service.now, service.failing_path = NOW + 24 * HOUR, "/forecast"
    inputs = load_inputs(end=ORIGIN + 24 * HOUR)
    assert set(inputs.weather_forecasts["issued"]) == {NOW - 5 * HOUR}
    assert "could not be fetched" in inputs.notices[0]


def test_past_weather_is_not_used_as_forecast(service):
    service.failing_path = "/forecast"
    inputs = load_inputs(end=pd.Timestamp("2025-02-10"))
    assert inputs.weather_forecasts is None
    assert inputs.hourly["temperature"].notna().all()


def test_no_request_when_offline_or_not_selected(service, monkeypatch):
    assert load_inputs(source=None).weather_forecasts is None
    monkeypatch.setenv("AQ_OFFLINE", "1")
    assert "AQ_OFFLINE" in load_inputs().notices[0]
    assert not service.requests


def test_staged_inputs_are_loaded_without_request(service, tmp_path):
    service.failing_path = "/history"
    inputs = load_inputs(country="US")
    weather.stage_forecast_inputs(inputs, tmp_path)
    service.requests.clear()
    staged = load_inputs(prepared=tmp_path)
    assert not service.requests
    assert (staged.notices, staged.credit) == (inputs.notices, inputs.credit)
    for name in "hourly", "weather_forecasts", "events":
        pd.testing.assert_frame_equal(getattr(staged, name), getattr(inputs, name))


@pytest.mark.parametrize("source", ["open-meteo", "open-meteo:Delhi", "open-meteo:95,10"])
def test_missing_or_invalid_location_is_refused(service, source):
    with pytest.raises(aqlib.InputError, match="LATITUDE,LONGITUDE"):
        load_inputs(source, coordinates={})


@pytest.mark.full
def test_bulletin_credits_service_and_survives_outage(service, tmp_path, monkeypatch):
    readings = aqlib.simulate(1, 60)[["station", "time", "PM2.5"]]
    readings["time"] += ORIGIN - readings["time"].max()
    aqlib.write_csv(readings, tmp_path / "export.csv")
    out = tmp_path / "out"
    arguments = ["forecast", str(tmp_path / "export.csv"), "--out", str(out), "--timezone=-05:00"]
    arguments += ["--weather-forecast", "open-meteo:40,-74"]

    assert main(arguments) == 0
    assert [path for path, _ in service.requests] == ["/forecast", "/history"]
    assert 'href="https://open-meteo.com/"' in (out / "bulletin.html").read_text("utf-8")

    monkeypatch.setenv("AQ_CACHE", str(tmp_path / "empty"))
    service.failures = [(503, "")] * 100
    assert main([*arguments, "--model", str(out / "model")]) == 0
    assert "could not be fetched from Open-Meteo" in (out / "bulletin.html").read_text("utf-8")
