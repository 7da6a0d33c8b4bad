"""Divide a large network into regions of neighbouring stations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from aqlib.constants import POLLUTANTS
from aqlib.data.quality_control import Screening, screen_readings

MAX_REGION_SIZE = 120
CORRELATION_DAY_COUNT = 365

type Coordinates = Mapping[str, tuple[float, float]]


def assign_regions(
    hourly: pd.DataFrame, coordinates: Coordinates, until: pd.Timestamp | None = None
) -> list[list[str]]:
    """List each region's stations: by coordinates if most are known, otherwise by correlation.

    No reading after `until` is used. A network of up to `MAX_REGION_SIZE` stations is one region.
    """
    stations = np.array(sorted(hourly["station"].unique()), object)
    if len(stations) <= MAX_REGION_SIZE:
        return [list(stations)]
    from aqlib.models.forecaster.model import MIN_HISTORY_HOURS

    readings = hourly.filter(["station", "time", *POLLUTANTS])
    if until is not None:
        readings = readings[readings["time"] <= until]
    counts = readings.drop(columns="time").groupby("station").count().max(axis=1)
    has_history = counts.reindex(stations).to_numpy() >= MIN_HISTORY_HOURS
    if not has_history.any():
        return [list(stations)]
    points = _locate_stations(readings, stations[has_history], coordinates)
    regions = [list(stations[has_history][rows]) for rows in _bisect_points(points)]
    # A region of new stations alone could not be fitted, so they join the smallest regions.
    for station in stations[~has_history]:
        min(regions, key=len).append(station)
    return sorted(map(sorted, regions))


def select_stations(table: pd.DataFrame, stations: list[str]) -> pd.DataFrame:
    return table[table["station"].isin(stations)].reset_index(drop=True)


def select_screening(screening: Screening, stations: list[str]) -> Screening:
    tables = screening.unscreened_readings, screening.held_back
    return Screening(*(select_stations(table, stations) for table in tables))


def screen_regions(
    hourly: pd.DataFrame, regions: list[list[str]], now: pd.Timestamp | None = None
) -> Screening:
    """Run `aqlib.data.screen_readings` on each region, so that only neighbours confirm a jump."""
    if len(regions) == 1:
        return screen_readings(hourly, now)
    tables = (select_stations(hourly, stations) for stations in regions)
    parts = [screen_readings(table, now) for table in tables if len(table)]
    return Screening(
        pd.concat([part.unscreened_readings for part in parts], ignore_index=True),
        pd.concat([part.held_back for part in parts], ignore_index=True),
    )


def _locate_stations(
    readings: pd.DataFrame, stations: np.ndarray, coordinates: Coordinates
) -> np.ndarray:
    """Return a unit vector for each station, such that neighbours have similar vectors."""
    latitude, longitude = np.radians([coordinates.get(name, (np.nan,) * 2) for name in stations]).T
    radius = np.cos(latitude)
    points = np.c_[radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]
    is_located = np.isfinite(points).all(axis=1)
    if is_located.all():
        return points
    changes = _compute_daily_changes(readings, stations)
    if is_located.mean() < 0.5:
        return changes
    most_correlated = (changes[~is_located] @ changes[is_located].T).argmax(axis=1)
    points[~is_located] = points[is_located][most_correlated]
    return points


def _compute_daily_changes(readings: pd.DataFrame, stations: np.ndarray) -> np.ndarray:
    """Compute each station's day-to-day changes as a unit vector. Dot products are correlations."""
    dates = readings["time"].dt.normalize()
    means = readings.drop(columns="time").groupby([dates, "station"]).mean().unstack()
    changes = (means.tail(CORRELATION_DAY_COUNT).clip(lower=0) ** 0.5).diff()
    scores = ((changes - changes.mean()) / (changes.std() + 1e-6)).stack(0)
    vectors = scores.reindex(columns=stations).fillna(0).to_numpy().T
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)


def _bisect_points(points: np.ndarray) -> list[np.ndarray]:
    """Split row indices recursively, along the principal axis, into the fewest regions."""
    count, size = len(points), MAX_REGION_SIZE
    region_count = -(-count // size)
    if region_count == 1:
        return [np.arange(count)]
    centred = points - points.mean(axis=0)
    offsets = centred @ np.linalg.svd(centred, full_matrices=False).Vh[0]
    order = np.argsort(offsets, kind="stable")
    # Of the splits that leave both sides' regions at least half full, take the widest gap.
    splits = np.arange(1, count)
    left, right = -(-splits // size), -(-(count - splits) // size)
    is_valid = (left + right == region_count) & (abs(left - right) <= 1)
    is_valid &= (splits >= left * size // 2) & (count - splits >= right * size // 2)
    split = splits[np.where(is_valid, np.diff(offsets[order]), -1).argmax()]
    sides = order[:split], order[split:]
    return [side[rows] for side in sides for rows in _bisect_points(points[side])]
