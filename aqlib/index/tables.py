"""Conversion between tables of hourly readings and the arrays that a standard takes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from aqlib.constants import HOUR, POLLUTANTS
from aqlib.errors import InputError
from aqlib.index.measures import DailyFigures
from aqlib.index.standards import Standard
from aqlib.metadata import Metadata


def compute_daily_index(
    hourly: pd.DataFrame, metadata: Metadata, standard: Standard
) -> pd.DataFrame:
    """Compute the observed index of each station and day.

    Parameters
    ----------
    hourly
        Readings from `aqlib.hourly`, in local standard time.
    metadata
        Their metadata. Gases are restated from its `gas_references` to the standard's reference.
    standard
        From `load_standard`.

    Returns
    -------
    pandas.DataFrame
        `station`, `date`, `index`, `category`, and each pollutant's sub-index.

    Examples
    --------
    >>> from aqlib.index import load_standard
    >>> times = pd.date_range("2024-01-01", periods=24, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "PM2.5": 35.9})
    >>> compute_daily_index(hourly, Metadata(utc_only=False), load_standard())["index"].item()
    102.0
    """
    check_local_time(metadata)
    check_coverage(standard, [name for name in POLLUTANTS if name in hourly])
    stations = list(hourly["station"].unique())
    times = list_day_hours(hourly["time"].min(), hourly["time"].max())
    figures = make_daily_figures(hourly, metadata, standard, stations, times)
    parts = standard.compute_daily_parts(figures)
    monitored = {name: np.isfinite(figures.readings[name]).any(axis=1)[:, None] for name in parts}
    index = standard.index(parts, monitored)
    columns = {"index": index, "category": standard.category(index), **parts}
    rows = pd.MultiIndex.from_product([stations, times[::24]], names=["station", "date"])
    return pd.DataFrame({key: array.ravel() for key, array in columns.items()}, rows).reset_index()


def check_local_time(metadata: Metadata) -> None:
    """Raise `InputError` unless the timestamps are in local time."""
    if metadata.utc_only:
        raise InputError(
            "The timestamps are in UTC, and an index needs local days. "
            "Give the stations' time zone, such as --timezone America/Toronto."
        )


def check_coverage(standard: Standard, pollutants: list[str]) -> None:
    """Raise `InputError` unless `standard` has a scale for one of `pollutants`."""
    if not set(pollutants) & set(standard.pollutants):
        raise InputError(
            f"The {standard.title} does not cover {', '.join(pollutants) or 'these data'}: "
            "choose another with --standard."
        )


def make_daily_figures(
    hourly: pd.DataFrame,
    metadata: Metadata,
    standard: Standard,
    stations: Sequence[str],
    times: pd.DatetimeIndex,
) -> DailyFigures:
    """Make the daily figures, stations by days, for the whole days in `times`."""
    gas_factors = standard.compute_gas_factors(metadata, stations, times[::24])
    return DailyFigures(pivot_readings(hourly, stations, times), gas_factors)


def pivot_readings(
    hourly: pd.DataFrame, stations: Sequence[str], times: pd.DatetimeIndex
) -> dict[str, np.ndarray]:
    """Pivot each pollutant's readings to an array of stations by `times`, NaN where missing."""
    hourly = hourly[hourly["time"].between(times[0], times[-1])]
    row = pd.Index(stations).get_indexer(hourly["station"])
    column = times.get_indexer(hourly["time"])
    selected = (row >= 0) & (column >= 0)
    arrays = {
        name: np.full((len(stations), len(times)), np.nan) for name in POLLUTANTS if name in hourly
    }
    for name, array in arrays.items():
        array[row[selected], column[selected]] = hourly[name].to_numpy(float)[selected]
    return arrays


def list_day_hours(first: pd.Timestamp, last: pd.Timestamp) -> pd.DatetimeIndex:
    """List every hour from the start of the day of `first` to the end of the day of `last`."""
    return pd.date_range(first.normalize(), last.normalize() + 23 * HOUR, freq="h")
