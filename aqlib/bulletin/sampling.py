"""Daily figures of the forecaster's sample paths.

A daily mean or an 8-hour maximum cannot be computed from hourly quantiles. Each joint path is
therefore appended to the observed hours, and averaged by the standard's rules.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aqlib.backtest.regional_model import Model
from aqlib.bulletin.inputs import Inputs, compute_horizon
from aqlib.bulletin.monitors import SILENT_HOURS, find_stuck_series
from aqlib.constants import DAY, HOUR
from aqlib.index.measures import DailyFigures
from aqlib.index.tables import list_day_hours, pivot_readings

# The last 8-hour window of a day may start at 23:00.
WINDOW_OVERRUN_HOURS = 7
# Stations times origins sampled at once: fewer repeat the model's set-up, more take more memory.
BATCH_ROW_COUNT = 180


def sample_daily_figures(
    model: Model,
    inputs: Inputs,
    readings: pd.DataFrame,
    weather_forecasts: pd.DataFrame | None,
    origins: pd.DatetimeIndex,
    days_ahead: np.ndarray,
) -> Iterator[DailyFigures]:
    """Yield each origin's figures, stations by paths by `days_ahead`.

    `origins` must share their hour, and `readings` must be screened as of each. A series that is
    stuck at the origin has no figures, and one that is silent has none after the origin.
    """
    stations = model.stations
    batch_size = max(BATCH_ROW_COUNT // len(stations), 4)
    for start in range(0, len(origins), batch_size):
        batch = origins[start : start + batch_size]
        paths = model.paths(
            readings,
            batch,
            compute_horizon(batch[0]),
            weather_forecasts=weather_forecasts,
            events=inputs.weather.events,
            quality_control=False,
        )
        times = list_day_hours(batch[0] - DAY, batch[-1])
        observed = pivot_readings(readings, stations, times)
        is_stuck = find_stuck_series(inputs, stations, batch)
        gas_factors = inputs.standard.compute_gas_factors(inputs.metadata, stations, batch)
        for column, origin in enumerate(batch):
            # From the midnight before the origin's day, so that day has index 1.
            end = (origin - times[0]) // HOUR + 1
            hours = slice(end - origin.hour - 25, end)
            sampled = dict(zip(paths.pollutants, paths.values[column].swapaxes(0, 1), strict=True))
            not_fitted = np.full_like(paths.values[column, :, 0], np.nan)
            values = {
                name: _append_paths(
                    np.where(is_stuck[name][:, [column]], np.nan, past[:, hours]),
                    sampled.get(name, not_fitted),
                )
                for name, past in observed.items()
            }
            factors = {gas: factor[:, column, None, None] for gas, factor in gas_factors.items()}
            yield DailyFigures(values, factors, days_ahead + 1)


def find_days_with_weather(
    model: Model,
    weather_forecasts: pd.DataFrame | None,
    origins: pd.DatetimeIndex,
    days_ahead: np.ndarray,
) -> np.ndarray:
    """Find the days, `origins` by `days_ahead`, whose noon the weather forecast covers.

    `origins` must share their hour. For a noon that has passed, the first lead is checked.
    """
    if weather_forecasts is None:
        return np.zeros((len(origins), len(days_ahead)), bool)
    columns = []
    for lead in (24 * days_ahead + 12 - origins[0].hour).clip(1).tolist():
        coverage = model.describe_weather_coverage(weather_forecasts, origins, lead)
        counts = coverage["lead_count"]
        if lead > 1:
            earlier = model.describe_weather_coverage(weather_forecasts, origins, lead - 1)
            counts = counts - earlier["lead_count"]
        columns.append(counts.groupby(coverage["origin"]).min().reindex(origins) > 0)
    return np.column_stack(columns)


def _append_paths(observed: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    station_count, path_count, lead_count = sampled.shape
    start = observed.shape[1]
    end = start + lead_count
    values = np.full((station_count, path_count, end + WINDOW_OVERRUN_HOURS), np.nan)
    values[..., :start] = observed[:, None]
    is_reporting = np.isfinite(observed[:, -SILENT_HOURS:]).any(axis=1)
    values[is_reporting, :, start:end] = sampled[is_reporting]
    # The hours after the last day repeat those of the night before.
    values[..., end:] = values[..., end - 24 : end - 24 + WINDOW_OVERRUN_HOURS]
    return values
