"""Joins weather, from sites that measure no pollutant, to the stations."""

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR, WEATHER
from aqlib.reader.assemble.stations import Station
from aqlib.reader.report import Log, Note

EARTH_RADIUS_KM = 6371
MAX_TRAILING_HOURS = 16 * 24


def join_weather(station: Station, sites: list[Station], end: pd.Timestamp) -> tuple[Station, Log]:
    """Give `station` each weather variable that it lacks, from the nearest site that has it.

    Weather after `end`, the network's last reading, is kept as rows with no pollutant.
    """
    rows, columns, log = station.rows, {}, Log()
    sites = sorted(sites, key=lambda site: _compute_distance(station, site))
    for variable in [name for name in WEATHER if sites and not rows.filter([name]).count().any()]:
        if not (candidates := [site for site in sites if variable in site.rows]):
            continue
        site, distance = candidates[0], _compute_distance(station, candidates[0])
        if len(candidates) > 1 and distance == np.inf:
            text = "several weather sites: to join the nearest, list station, latitude, longitude"
        else:
            columns[variable] = _average_by_hour(site, variable, station)
            suffix = f" for {station.name} ({distance:.0f} km)" if distance < np.inf else ""
            text = f"joined the weather in {site.files} ({site.name}){suffix}"
        log.append(Note("Weather", text, True))
    if not columns:
        return station, log
    weather = pd.DataFrame(columns).dropna(how="all").sort_index()
    if not rows["time"].dt.floor("h").isin(weather.index).any():
        return station, [Note("Weather", f"the weather covers no hour of {station.name}", True)]
    if rows["time"].max() > end - DAY:
        trailing = weather.loc[end.floor("h") + HOUR : end + MAX_TRAILING_HOURS * HOUR].index
        rows = pd.concat([rows, pd.DataFrame({"time": trailing})], ignore_index=True)
    hours = rows["time"].dt.floor("h")
    weather = weather.reindex(hours).set_axis(rows.index)
    if "rain" in weather:  # a total, shared among the rows of its hour
        weather["rain"] /= hours.groupby(hours).transform("size")
    return station._replace(rows=rows.assign(**weather)), log


def _compute_distance(first: Station, second: Station) -> float:
    """Compute the great-circle distance in km, which is infinite without coordinates."""
    if not (first.location and second.location):
        return np.inf
    (lat1, lon1), (lat2, lon2) = np.radians([first.location[1:], second.location[1:]])
    cosine = np.sin(lat1) * np.sin(lat2) + np.cos(lat1) * np.cos(lat2) * np.cos(lon1 - lon2)
    return EARTH_RADIUS_KM * np.arccos(np.clip(cosine, -1, 1))


def _average_by_hour(site: Station, variable: str, station: Station) -> pd.Series:
    """Average the site's `variable` over each hour of the station's clock."""
    source, target = (0 if own.clock.is_utc else own.clock.utc_offset for own in (site, station))
    if (site.clock.is_utc and target is None) or (station.clock.is_utc and source is None):
        raise station.make_error(
            f"and the weather in {site.files} cannot be aligned: one is in UTC, and the other in "
            "a local time that it does not name. Give the option `timezone`."
        )
    shift = 0 if source is None or target is None else target - source
    hours = site.rows[variable].groupby((site.rows["time"] + shift * HOUR).dt.floor("h"))
    if variable == "wind_direction":  # the mean of 350° and 10° is not 180°
        return hours.first()
    return hours.sum(min_count=1) if variable == "rain" else hours.mean()
