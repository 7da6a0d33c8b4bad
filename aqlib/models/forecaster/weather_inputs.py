"""Windows of weather around each origin: observed, taken from an issue, or simulated.

A window has shape (row, hour, variable). It holds `PAST_HOURS` up to and including the origin,
then `MAX_HORIZON` leads. Its values are those of `transform_weather`, in which a difference of
site or height is an additive bias.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import HOUR
from aqlib.models.forecaster.panel import (
    LEADS,
    MAX_HORIZON,
    Panel,
    TrailingMeans,
    fill_forward,
    take_rows,
)
from aqlib.models.forecaster.sites import correlate_stations, standardise_series
from aqlib.weather import add_forecast_error, select_weather_forecasts
from aqlib.weather.tables import compute_wind_direction

PAST_HOURS = 48
MAX_FORECAST_LEAD = 168  # hours from the issue; later values are not used
MAX_GAP_HOURS = 5  # an issue with values every 6 hours is still complete
WIND_OFFSET, REFERENCE_WIND_SPEED = 0.5, 2.0  # m/s; `add_forecast_error` suits the latter
TIMING_ERROR_HOURS = 3.0  # standard deviation at the last lead

# Standard deviations, after `transform_weather`, of a forecast's bias against the stations and of
# its random error in one hour. Pressure may be at sea level in one and at the surface in the other.
BIAS_AND_ERROR_STDS = {
    "temperature": (1.0, 1.5),
    "pressure": (30.0, 0.7),
    "dew_point": (1.0, 2.0),
    "humidity": (6.0, 10.0),
    "wind_speed": (0.15, 0.35),
    "cloud_cover": (10.0, 35.0),
    "boundary_layer_height": (0.2, 0.5),
}


class IssuedWeather(NamedTuple):
    window: np.ndarray
    age_hours: np.ndarray  # (row,): from the issue to the origin; NaN where there is no issue

    def find_covered_leads(self) -> np.ndarray:
        """Return whether any variable has a value: (row, lead)."""
        return ~np.isnan(self.window[:, PAST_HOURS:]).all(axis=2)


class ForecastArchive:
    """A table of weather forecasts. A station without rows of its own gets the mean of all."""

    def __init__(self, table: pd.DataFrame, stations: list[str], variables: list[str]) -> None:
        self.variables = variables
        # Shifting `time` makes an issue's hours before the origin selectable as leads.
        self._table = table.assign(time=table["time"] + PAST_HOURS * HOUR)
        groups = dict(list(self._table.groupby("station"))) if "station" in table else {}
        self._station_tables = {
            index: groups[name].drop(columns="station")
            for index, name in enumerate(stations)
            if name in groups
        }

    def select_issues(self, origins: pd.DatetimeIndex, station: np.ndarray) -> IssuedWeather:
        """Select the latest issue at or before each row's origin."""
        shape = (len(origins), PAST_HOURS + MAX_HORIZON, len(self.variables))
        window, age_hours = np.empty(shape, np.float32), np.empty(len(origins), np.float32)
        sources = np.where(np.isin(station, list(self._station_tables)), station, -1)
        for source in np.unique(sources):
            rows = sources == source
            codes, unique_origins = pd.factorize(origins[rows])
            table = self._station_tables.get(source, self._table)
            selected = select_weather_forecasts(table, unique_origins, self.variables, shape[1])
            values = _fill_short_gaps(transform_weather(selected.values, self.variables))
            window[rows], age_hours[rows] = values[codes], selected.age_hours[codes]
        window[:, PAST_HOURS:][age_hours[:, None] + LEADS > MAX_FORECAST_LEAD] = np.nan
        return IssuedWeather(window, age_hours)


@dataclass(frozen=True)
class WeatherPooling:
    """Averages each station's weather with that of similar stations, as a forecast's grid does."""

    weights: np.ndarray  # (station, station)
    station_means: np.ndarray  # (station, variable of `Panel.weather`)

    @classmethod
    def fit(cls, panel: Panel) -> WeatherPooling:
        changes = standardise_series(panel.weather[24:] - panel.weather[:-24])
        weights = correlate_stations(changes, changes).clip(0) ** 2 + 1e-3
        counts = np.isfinite(panel.weather).sum(axis=0)
        means = np.nansum(panel.weather, axis=0, dtype=float) / np.where(counts, counts, np.nan)
        return cls(weights.astype(np.float32), means.astype(np.float32))

    def apply(self, weather: np.ndarray) -> np.ndarray:
        # Means are pooled separately, or a gap at a high station would shift the pressure.
        return self._average_stations(weather - self.station_means) + self._average_stations(
            self.station_means
        )

    def _average_stations(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            total_weights = self.weights @ np.isfinite(values).astype(np.float32)
            return self.weights @ np.nan_to_num(values) / total_weights


class ObservedWeather:
    """A panel's pooled weather. A variable that the panel lacks is NaN."""

    def __init__(
        self,
        panel: Panel,
        panel_variables: list[str],
        pooling: WeatherPooling,
        variables: list[str],
    ) -> None:
        self.variables = variables
        pooled = np.moveaxis(pooling.apply(panel.weather), -1, 0)
        scalars = [name for name in panel_variables if name != "wind_direction"]
        columns = dict(zip(scalars, pooled, strict=False))
        if "wind_direction" in panel_variables:
            columns["wind_direction"] = compute_wind_direction(*pooled[-2:])
        missing = np.full(panel.weather.shape[:2], np.nan, np.float32)
        self.values = np.stack([columns.get(name, missing) for name in variables], axis=-1)

    @cached_property
    def channel_means(self) -> TrailingMeans:
        transformed = transform_weather(self.values, self.variables)
        return TrailingMeans(compute_channels(transformed, self.variables))

    def get_past(self, hour: np.ndarray, station: np.ndarray) -> np.ndarray:
        """Return the first `PAST_HOURS` of each row's window."""
        hours = hour[:, None] + np.arange(1 - PAST_HOURS, 1)
        return transform_weather(take_rows(self.values, hours, station[:, None]), self.variables)

    def get_future(self, hour: np.ndarray, station: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return untransformed weather after the origin. Only the fit may call this."""
        hours, last_hour = hour[:, None] + leads, len(self.values) - 1
        future = take_rows(self.values, np.minimum(hours, last_hour), station[:, None])
        future[hours > last_hour] = np.nan
        return future

    def simulate_issues(
        self,
        hour: np.ndarray,
        station: np.ndarray,
        age_hours: np.ndarray,
        generator: np.random.Generator,
    ) -> IssuedWeather:
        """Degrade the observed weather by the random, timing and site errors of a forecast."""
        error_scale = generator.uniform(0.7, 1.4, len(hour)) * (1 + age_hours / 48)
        timing_error = error_scale * generator.normal(0, TIMING_ERROR_HOURS, len(hour))
        leads = np.rint(LEADS + timing_error[:, None] * LEADS / MAX_HORIZON).astype(int)
        future = self.get_future(hour, station, leads) / self._error_units
        future = add_forecast_error(future, self.variables, generator, error_scale)
        future = _fill_short_gaps(transform_weather(future * self._error_units, self.variables))
        bias_std, _ = get_bias_and_error_stds(self.variables)
        future += bias_std * generator.standard_normal((len(hour), 1, len(bias_std)), np.float32)
        window = np.pad(future, [(0, 0), (PAST_HOURS, 0), (0, 0)], constant_values=np.nan)
        return IssuedWeather(window, age_hours.astype(np.float32))

    @cached_property
    def _error_units(self) -> np.ndarray:
        """Factors that make the wind's error proportional to the site's mean wind speed."""
        units = np.ones(len(self.variables), np.float32)
        if "wind_speed" in self.variables:
            index = self.variables.index("wind_speed")
            if np.isfinite(speeds := self.values[..., index]).any():
                units[index] = max(np.nanmean(speeds) / REFERENCE_WIND_SPEED, 0.25)
        return units


def transform_weather(weather: np.ndarray, variables: list[str]) -> np.ndarray:
    """Compress the skewed variables on the last axis, and clip impossible values."""
    result = np.where(np.isfinite(weather), weather, np.nan).astype(np.float32, copy=False)
    for index, name in enumerate(variables):
        values = result[..., index]
        match name:
            case "rain":
                values[:] = np.log1p(values.clip(0, 5))
            case "wind_speed":
                values[:] = np.log(values.clip(0, 40) + WIND_OFFSET)
            case "boundary_layer_height":
                values[:] = np.log(values.clip(0, 6000) + 50)
    return result


def compute_channels(transformed: np.ndarray, variables: list[str]) -> np.ndarray:
    """Encode the wind as in `encode_wind`, with components scaled by the root of the speed."""
    if "wind_direction" not in variables:
        return transformed
    index = variables.index("wind_direction")
    angle = np.radians(transformed[..., index])
    length = np.float32(1)
    if "wind_speed" in variables:
        length = np.exp(transformed[..., variables.index("wind_speed")] / 2)
    components = np.stack([length * np.sin(angle), length * np.cos(angle)], axis=-1)
    return np.concatenate([np.delete(transformed, index, axis=-1), components], axis=-1)


def get_bias_and_error_stds(variables: list[str]) -> np.ndarray:
    return np.array([BIAS_AND_ERROR_STDS.get(name, (0, 1)) for name in variables], np.float32).T


def _fill_short_gaps(window: np.ndarray) -> np.ndarray:
    """Fill gaps inside an issue with the previous value; never extend it past its last value."""
    is_missing = np.isnan(window)
    is_gap = is_missing & ~np.logical_and.accumulate(is_missing[:, ::-1], axis=1)[:, ::-1]
    is_gap &= ~np.logical_and.accumulate(is_missing, axis=1)
    if (rows := is_gap.any(axis=(1, 2))).any():
        filled = fill_forward(window[rows].swapaxes(0, 1), MAX_GAP_HOURS).swapaxes(0, 1)
        window[rows] = np.where(is_gap[rows], filled, window[rows])
    return window
