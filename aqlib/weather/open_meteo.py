"""Past weather and the current forecast from Open-Meteo, with a cache on disk.

The environment variables AQ_OPEN_METEO_URL, AQ_OPEN_METEO_HISTORY_URL, AQ_OPEN_METEO_KEY and
AQ_CACHE are described in docs/weather.md.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR
from aqlib.data.download import fetch_url
from aqlib.errors import InputError
from aqlib.files import write_atomically
from aqlib.metadata import Metadata

SOURCE_NAME = "open-meteo"
FORECAST_URL = "https://api.open-meteo.com/v1/forecast"
HISTORY_URL = "https://historical-forecast-api.open-meteo.com/v1/forecast"

VARIABLES = {
    "temperature_2m": "temperature",
    "surface_pressure": "pressure",
    "dew_point_2m": "dew_point",
    "relative_humidity_2m": "humidity",
    "precipitation": "rain",
    "wind_direction_10m": "wind_direction",
    "wind_speed_10m": "wind_speed",
    "cloud_cover": "cloud_cover",
    "shortwave_radiation": "radiation",
    "boundary_layer_height": "boundary_layer_height",
}
PRECEDING_HOUR_VARIABLES = ("rain", "radiation")
EXPECTED_UNITS = {"temperature_2m": "°C", "wind_speed_10m": "m/s", "precipitation": "mm"}

FORECAST_DAYS, PAST_DAYS = 7, 35
FIRST_HISTORY_DATE = pd.Timestamp("2017-01-01")
# Together these keep a first run below the free service's 600 calls a minute.
MAX_HISTORY_YEARS, MAX_LOCATION_COUNT = 4, 5
LOCATION_RADIUS_KM = 30
FORECAST_CACHE_SECONDS = 3600
PARSE_ERRORS = (ValueError, KeyError, TypeError, AttributeError)

type Location = tuple[float, float]


class FetchedWeather(NamedTuple):
    """Weather in local standard time: `time`, variables, and `station` for several locations."""

    table: pd.DataFrame | None
    fetched_at: pd.Timestamp | None  # of the oldest forecast in `table`; None without a forecast
    notices: list[str]


def is_open_meteo(source: str) -> bool:
    return source.partition(":")[0] == SOURCE_NAME


def is_downloaded_csv(path: Path) -> bool:
    """Check whether `path` starts with the location table of the service's CSV format."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"utc_offset_seconds" in file.readline(1000)


def fetch_weather(
    source: str, stations: list[str], metadata: Metadata, start: pd.Timestamp, end: pd.Timestamp
) -> FetchedWeather:
    """Fetch past weather for readings from `start` to `end`, and the current forecast.

    `source` is `open-meteo` or `open-meteo:LATITUDE,LONGITUDE`. A failure of the service gives a
    notice and whatever is cached, not an error.
    """
    groups = _group_stations(_get_coordinates(source, stations, metadata))
    client, tables, fetch_times = _Client(), [], []
    utc_offset = 0.0 if metadata.utc_only else metadata.utc_offset
    if utc_offset is None:
        utc_offset = client.fetch_utc_offset(next(iter(groups)), end.year)
    if utc_offset is None:
        return FetchedWeather(None, None, client.list_notices())
    offset = pd.Timedelta(hours=utc_offset)
    # The forecasts come first, so that a rate limit affects only the history.
    forecasts = {location: client.fetch_forecast(location) for location in groups}
    for location, group in groups.items():
        parts = client.fetch_history(location, start - offset, end - offset)
        if forecast := forecasts[location]:
            parts.append(forecast[0])
            fetch_times.append(forecast[1] + offset)
        if not parts:
            continue
        table = pd.concat(parts).groupby("time").last().asfreq("h")
        for name in PRECEDING_HOUR_VARIABLES:
            table[name] = table[name].shift(-1)
        table = table.set_axis((table.index + offset).floor("h")).reset_index()
        tables += [table.assign(station=name) for name in group] if len(groups) > 1 else [table]
    return FetchedWeather(
        pd.concat(tables, ignore_index=True) if tables else None,
        min(fetch_times, default=None),
        client.list_notices(),
    )


def _get_coordinates(source: str, stations: list[str], metadata: Metadata) -> dict[str, Location]:
    if text := source.partition(":")[2]:
        with suppress(ValueError):
            latitude, longitude = map(float, text.split(","))
            if abs(latitude) <= 90 and abs(longitude) <= 180:
                return dict.fromkeys(stations, (latitude, longitude))
        raise InputError(
            f"The location must be LATITUDE,LONGITUDE in degrees, as in {SOURCE_NAME}:28.6,77.2; "
            f"got {text!r}."
        )
    if known := {
        name: metadata.coordinates[name] for name in stations if name in metadata.coordinates
    }:
        return known
    raise InputError(
        f"{SOURCE_NAME} needs a location, and the readings have no coordinates. Give it as "
        f"{SOURCE_NAME}:LATITUDE,LONGITUDE, or add a file of station, latitude, longitude."
    )


def _group_stations(coordinates: Mapping[str, Location]) -> dict[Location, list[str]]:
    """Group nearby stations around a central one, whose position is rounded to about 1 km."""
    names = np.array(sorted(coordinates))
    latitude, longitude = np.radians([coordinates[name] for name in names]).T
    cosine = np.cos(latitude)
    points = 6371 * np.c_[cosine * np.cos(longitude), cosine * np.sin(longitude), np.sin(latitude)]
    distances = np.linalg.norm(points - points.mean(axis=0), axis=1)[None]
    centres = [int(distances.argmin())]
    while True:
        distances = np.linalg.norm(points - points[centres, None], axis=2)
        if distances.min(axis=0).max() <= LOCATION_RADIUS_KM or len(centres) == MAX_LOCATION_COUNT:
            break
        centres.append(int(distances.min(axis=0).argmax()))
    nearest = distances.argmin(axis=0)
    return {
        tuple(np.round(coordinates[names[centre]], 2).tolist()): names[nearest == index].tolist()
        for index, centre in enumerate(centres)
    }


class _Client:
    """Sends one request at a time. After an endpoint fails, only its cache is used."""

    def __init__(self) -> None:
        from platformdirs import user_cache_path

        custom_url = os.environ.get("AQ_OPEN_METEO_URL")
        self.urls = {
            "forecast": custom_url or FORECAST_URL,
            "past weather": os.environ.get("AQ_OPEN_METEO_HISTORY_URL")
            or custom_url
            or HISTORY_URL,
        }
        self.cache_directory = Path(os.environ.get("AQ_CACHE") or user_cache_path("aqlib"))
        self.failures: dict[str, str] = {}

    def list_notices(self) -> list[str]:
        return [
            f"The {endpoint} could not be fetched from Open-Meteo ({reason})."
            for endpoint, reason in self.failures.items()
        ]

    def fetch_utc_offset(self, location: Location, year: int) -> float | None:
        def parse_offset(document: dict[str, Any]) -> float:
            zone = ZoneInfo(document["timezone"])
            times = (pd.Timestamp(year, month, 1, tz=zone) for month in (1, 7))
            return min(time.utcoffset() for time in times) / HOUR

        query = {"timezone": "auto", "hourly": "temperature_2m", "forecast_days": 1}
        result = self._fetch_document("forecast", location, "zone", query, parse_offset)
        return result[0] if result else None

    def fetch_forecast(self, location: Location) -> tuple[pd.DataFrame, pd.Timestamp] | None:
        query = _make_query(past_days=PAST_DAYS, forecast_days=FORECAST_DAYS)
        return self._fetch_document(
            "forecast", location, "forecast", query, _parse_hourly, FORECAST_CACHE_SECONDS
        )

    def fetch_history(
        self, location: Location, start: pd.Timestamp, end: pd.Timestamp
    ) -> list[pd.DataFrame]:
        """Fetch whole months, one request a year, so that daily runs reuse the cache."""
        last_complete = (_get_utc_now() - 3 * DAY).normalize().replace(day=1) - DAY
        last = min(end.normalize() + pd.offsets.MonthEnd(0), last_complete)
        first = max(start.normalize(), FIRST_HISTORY_DATE).replace(day=1)
        tables = []
        for year in range(last.year, max(first.year, last.year - MAX_HISTORY_YEARS + 1) - 1, -1):
            dates = max(first, pd.Timestamp(year, 1, 1)), min(last, pd.Timestamp(year, 12, 31))
            if dates[0] <= dates[1]:
                query = _make_query(start_date=f"{dates[0]:%F}", end_date=f"{dates[1]:%F}")
                result = self._fetch_document("past weather", location, year, query, _parse_hourly)
                tables += [result[0]] if result else []
        return tables

    def _fetch_document[T](
        self,
        endpoint: str,
        location: Location,
        cache_key: object,
        query: dict[str, Any],
        parse: Callable[[dict[str, Any]], T],
        max_age_seconds: float = np.inf,
    ) -> tuple[T, pd.Timestamp] | None:
        """Return the parsed response and its UTC fetch time; after a failure, the cached ones."""
        url = self.urls[endpoint]
        query = query | {"latitude": location[0], "longitude": location[1]}
        digest = sha256(repr((url, location, cache_key)).encode()).hexdigest()[:24]
        path, cached = self.cache_directory / SOURCE_NAME / f"{digest}.json", None
        with suppress(OSError, *PARSE_ERRORS):
            entry = json.loads(path.read_bytes())
            cached = parse(entry["response"]), pd.Timestamp(entry["fetched_at"], unit="s")
            if entry["query"] == query and 0 <= time.time() - entry["fetched_at"] < max_age_seconds:
                return cached
        if endpoint in self.failures:
            return cached
        try:
            api_key = os.environ.get("AQ_OPEN_METEO_KEY") or None
            response = json.loads(fetch_url(url, query | {"apikey": api_key}))
            parsed = parse(response)
        except (OSError, *PARSE_ERRORS) as error:
            self.failures[endpoint] = _describe_failure(error)
            return cached
        entry = {"query": query, "fetched_at": int(time.time()), "response": response}
        with suppress(OSError), write_atomically(path) as draft:
            draft.write_text(json.dumps(entry))
        return parsed, pd.Timestamp(entry["fetched_at"], unit="s")


def _get_utc_now() -> pd.Timestamp:
    return pd.Timestamp(time.time(), unit="s")


def _make_query(**period: object) -> dict[str, Any]:
    # With another zone than GMT, the service applies today's offset to every row.
    return {"hourly": ",".join(VARIABLES), "wind_speed_unit": "ms", "timezone": "GMT", **period}


def _parse_hourly(document: dict[str, Any]) -> pd.DataFrame:
    units = document["hourly_units"]
    if any(units.get(name, unit) != unit for name, unit in EXPECTED_UNITS.items()):
        raise ValueError("unexpected unit")
    hourly = pd.DataFrame(document["hourly"])
    table = hourly.reindex(columns=list(VARIABLES)).astype(float).rename(columns=VARIABLES)
    if table.isna().all(axis=None):
        raise ValueError("no values")
    times = pd.to_datetime(hourly["time"], format="ISO8601").dt.as_unit("us")
    return table.assign(time=times - np.timedelta64(document["utc_offset_seconds"], "s"))


def _describe_failure(error: Exception) -> str:
    """Describe `error` without its message, which can contain the URL and so the API key."""
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP status {error.response.status_code}"
    if isinstance(error, requests.Timeout):
        return "timeout"
    if isinstance(error, requests.RequestException):
        return "connection failed"
    return str(error) if isinstance(error, OSError) else "invalid response"
