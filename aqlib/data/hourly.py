"""Hourly means on a regular grid, under a data-capture rule."""

import numpy as np
import pandas as pd

from aqlib.constants import HOUR, POLLUTANTS, WEATHER
from aqlib.data.quality import format_cadence, infer_cadence
from aqlib.errors import InputError

MAX_STATION_HOURS = 50_000_000
# An hourly series has a phase, such as minute 30, once this many steps in a row have kept it.
MIN_IN_PHASE_STEPS = 6
PHASE_TOLERANCE_MINUTES = 2
MAX_CONTINUATION_HOURS = 3


def hourly(frame: pd.DataFrame, capture: float = 0.75) -> pd.DataFrame:
    """Average readings onto an hourly grid.

    A reading belongs to the hour in which its interval starts. Rain is summed, wind direction is
    a vector mean, and every other variable is an arithmetic mean. In an hourly series, a row from
    part of an hour (18:05 after 16:00 and 17:00) does not count as that hour.

    Parameters
    ----------
    frame
        Readings at a sampling interval of an hour or less, as `aqlib.read` returns them.
    capture
        The share of an hour that readings must cover for it to have a value.

    Returns
    -------
    DataFrame
        `station`, `time` and the variables: one row an hour from each station's first timestamp
        to its last, with NaN in the gaps. `frame.attrs` are passed on.

    Examples
    --------
    >>> times = pd.date_range("2024-03-01", periods=6, freq="15min")
    >>> hourly(pd.DataFrame({"station": "A", "time": times, "NO2": [10, 20, 30, 40, 50, 60]}))
      station                time   NO2
    0       A 2024-03-01 00:00:00  25.0
    1       A 2024-03-01 01:00:00   NaN
    """
    if not 0 <= capture <= 1:
        raise InputError(f"capture must be a share of the hour from 0 to 1; got {capture}.")
    if frame.empty or not {"station", "time"} <= set(frame):
        raise InputError(
            "frame must have rows and the columns station and time, as aqlib.read returns; "
            f"got {len(frame)} rows and the columns {list(frame)}."
        )
    variables = [name for name in frame if name in POLLUTANTS + WEATHER]
    if _is_on_grid(frame):
        return frame[["station", "time", *variables]].reset_index(drop=True)
    stations = frame.groupby("station", sort=False)
    if ((stations["time"].max() - stations["time"].min()) / HOUR).sum() > MAX_STATION_HOURS:
        raise InputError(
            f"The readings, from {frame['time'].min():%Y-%m-%d} to {frame['time'].max():%Y-%m-%d}, "
            f"exceed the limit of {MAX_STATION_HOURS:,} station-hours. Correct any wrong "
            "timestamp, or read fewer stations or years at a time."
        )
    grids = {}
    for station, rows in stations:
        step = infer_cadence(rows["time"])
        # In a short series with gaps, the commonest step can be several hours.
        if step >= (1.5 if len(rows) >= 24 else 23) * HOUR:
            raise InputError(
                f"Station {station} reports {format_cadence(step)}, and hourly readings are "
                "needed. Download the hourly data."
            )
        readings = rows.set_index("time")[variables].sort_index()
        readings = readings[~_find_partial_hours(readings.index, capture)]
        grids[station] = _resample_station(readings, step, capture)
    result = pd.concat(grids, names=["station", "time"]).reset_index()
    result.attrs = dict(frame.attrs)
    return result


def _is_on_grid(frame: pd.DataFrame) -> bool:
    """Whether each station's rows are contiguous, start on the hour and are one hour apart."""
    station, time = frame["station"], frame["time"]
    if station.dtype != "str" or station.hasnans:
        return False
    is_first = station != station.shift()
    return bool(
        ((time.diff() == HOUR) | is_first).all()
        and station[is_first].is_unique
        and (time[is_first].dt.floor("h") == time[is_first]).all()
    )


def _find_partial_hours(timestamps: pd.DatetimeIndex, capture: float) -> np.ndarray:
    """Mark the out-of-phase rows of an hourly series that cover less than `capture` of an hour.

    A late timestamp that is alone in its hour is that hour's reading, if the series continues.
    """
    hours, minutes = timestamps.floor("h"), pd.Series(timestamps.round("min").minute)
    steps = pd.Series(timestamps.round("min")).diff() / HOUR
    is_whole_step = (steps >= 1) & (steps % 1 == 0)
    has_phase = is_whole_step.rolling(MIN_IN_PHASE_STEPS).sum() == MIN_IN_PHASE_STEPS
    # The phase expires, so that it does not apply after a change of sampling interval.
    phase = minutes.where(has_phase).ffill(limit=2 * MIN_IN_PHASE_STEPS)
    deviation = ((minutes - phase + 30) % 60 - 30).abs()
    is_stray = (deviation > PHASE_TOLERANCE_MINUTES) & ~is_whole_step
    if not is_stray.any():
        return is_stray.to_numpy()
    quarter_count = pd.Series(timestamps.floor("15min")).groupby(hours).transform("nunique")
    is_half_hourly = (deviation == 30) & (steps == 0.5)
    has_hourly_row = (deviation <= PHASE_TOLERANCE_MINUTES).groupby(hours).transform("any")
    is_partial = is_stray & ~is_half_hourly & (quarter_count / 4 < capture)
    # Not only the last hour: a wrongly dated row may follow it.
    ends_series = ~(steps.shift(-1) <= MAX_CONTINUATION_HOURS)
    is_last_hour = ends_series.groupby(hours).transform("any")
    return (is_partial & (has_hourly_row | is_last_hour)).to_numpy()


def _resample_station(readings: pd.DataFrame, step: pd.Timedelta, capture: float) -> pd.DataFrame:
    hours = readings.index.floor("h")
    grid = pd.date_range(hours[0], hours[-1], freq="h", unit=hours.unit)
    if hours.is_unique and step >= capture * HOUR:
        return readings.set_axis(hours).reindex(grid)
    means = {}
    for name in readings:
        values = readings[name].dropna()
        # A variable can have a longer sampling interval than the station's other variables.
        is_slower = len(values) >= 6 and infer_cadence(values.index) > 1.5 * step
        timestamps = (values if is_slower else readings).index.unique()
        coverage = _compute_coverage(values.index.unique(), timestamps)
        means[name] = _aggregate_by_hour(values).where(coverage >= capture - 1e-9).reindex(grid)
    return pd.DataFrame(means, index=grid)


def _aggregate_by_hour(values: pd.Series) -> pd.Series:
    hours = values.index.floor("h")
    if values.name == "rain":
        return values.groupby(hours).sum()
    if values.name == "wind_direction":
        east, north = (
            project(np.radians(values)).groupby(hours).mean() for project in (np.sin, np.cos)
        )
        return np.degrees(np.arctan2(east, north)).round(6) % 360
    return values.groupby(hours).mean()


def _compute_coverage(valid: pd.DatetimeIndex, timestamps: pd.DatetimeIndex) -> pd.Series:
    """The share of each hour that the `valid` subset of `timestamps` covers.

    Each covers the median step around it, since a station's sampling interval changes over the
    years. Where the steps are irregular, a reading covers its quarter of an hour.
    """
    steps = (-timestamps.to_series().diff(-1) / HOUR).ffill().fillna(1)
    median_step = steps.rolling(25, center=True, min_periods=1).quantile(0.5, interpolation="lower")
    step_ratio = steps / median_step
    is_multiple = (step_ratio - step_ratio.round().clip(lower=1)).abs() < 0.1
    is_irregular = is_multiple.rolling(25, center=True, min_periods=1).mean() < 0.7
    step_coverage = median_step[valid].clip(upper=1).groupby(valid.floor("h")).sum()
    quarters = valid[is_irregular[valid].to_numpy()].floor("15min").unique()
    quarter_count = quarters.floor("h").value_counts().reindex(step_coverage.index, fill_value=0)
    return np.maximum(step_coverage, quarter_count / 4)
