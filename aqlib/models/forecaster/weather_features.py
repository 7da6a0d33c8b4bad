"""Correct a weather forecast's bias against the stations, and derive each lead's features."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from aqlib.models.forecaster.features import Features
from aqlib.models.forecaster.panel import LEADS, MAX_HORIZON, MONTH_HOURS, fill_missing
from aqlib.models.forecaster.weather_inputs import (
    PAST_HOURS,
    IssuedWeather,
    ObservedWeather,
    compute_channels,
    get_bias_and_error_stds,
)

# Pollution integrates ventilation, so each channel also enters as exponential moving averages.
TIME_CONSTANTS = (3, 8, 30)
# A forecast's mean log wind speed rarely departs further from the last four weeks' mean.
MAX_WIND_ANOMALY = 0.35
SEASONAL_VARIABLES = ("temperature", "dew_point", "pressure", "radiation", "boundary_layer_height")


@dataclass(frozen=True)
class WeatherEncoder:
    archive_bias: np.ndarray  # (station, variable): forecast less observed; NaN if not estimated
    channel_mean: np.ndarray
    channel_std: np.ndarray

    def encode_issues(
        self,
        features: Features,
        observed: ObservedWeather,
        issued: IssuedWeather,
        leads: np.ndarray,
    ) -> np.ndarray:
        """Compute features of shape (row, lead, feature) for the one-dimensional `leads`."""
        variables = observed.variables
        past = observed.get_past(features.hour, features.station)
        reference = observed.channel_means(features.hour, features.station, MONTH_HOURS)
        window = self._correct_bias(issued.window, past, reference, features.station, variables)
        window[:, :PAST_HOURS] = fill_missing(past, window[:, :PAST_HOURS])
        channels = np.ascontiguousarray(compute_channels(window, variables).swapaxes(1, 2))

        # Without recent observations, anomalies are relative to the training mean, or for a
        # seasonal variable to the forecast's own mean.
        level = np.nan_to_num((reference - self.channel_mean) / self.channel_std).clip(-3, 3)
        forecast_mean, _ = average_valid(channels[..., PAST_HOURS:], axis=2)
        is_seasonal = np.zeros(len(self.channel_mean), bool)
        scalars = [name for name in variables if name != "wind_direction"]
        is_seasonal[: len(scalars)] = np.isin(scalars, SEASONAL_VARIABLES)
        reference = fill_missing(reference, np.where(is_seasonal, forecast_mean, self.channel_mean))
        anomalies = (channels - reference[..., None]) / self.channel_std[:, None]
        is_present = np.isfinite(anomalies[..., PAST_HOURS - 1 + leads])
        anomalies = _fill_edges(anomalies).clip(-6, 6)

        filters = _build_filters()[leads - 1]
        filtered = anomalies.reshape(-1, anomalies.shape[2]) @ np.concatenate(filters).T
        filtered = filtered.reshape(*anomalies.shape[:2], *filters.shape[:2])
        value = filtered[..., 0] + level[..., None]
        parts = [filtered, value[..., None]]
        by_channel = np.concatenate(parts, axis=-1) * is_present[..., None]
        shape = (len(window), len(leads), -1)
        age = np.nan_to_num(issued.age_hours).clip(0, 96) / 24
        return np.concatenate(
            [
                by_channel.swapaxes(1, 2).reshape(shape),
                ~is_present.swapaxes(1, 2),
                np.broadcast_to(age[:, None, None], (*shape[:2], 1)),
            ],
            axis=-1,
            dtype=np.float32,
        )

    def _correct_bias(
        self,
        window: np.ndarray,
        past: np.ndarray,
        reference: np.ndarray,
        station: np.ndarray,
        variables: list[str],
    ) -> np.ndarray:
        """Subtract the archive's bias, then the posterior mean of this issue's own bias."""
        window = window - np.nan_to_num(self.archive_bias)[station, None]
        # The first lead is compared with the last observation, so one pair always exists.
        last_observed = past[:, -1]
        for lag in range(2, 7):
            last_observed = fill_missing(last_observed, past[:, -lag])
        paired = np.concatenate([past, last_observed[:, None]], axis=1)
        difference, pair_count = average_valid(window[:, : PAST_HOURS + 1] - paired, axis=1)
        bias_std, error_std = get_bias_and_error_stds(variables)
        gain = bias_std**2 / (bias_std**2 + error_std**2 / (1 + pair_count / 12))
        window -= np.nan_to_num(gain * difference)[:, None]

        channel_names = [name for name in variables if name != "wind_direction"]
        for name, limit in (("wind_speed", MAX_WIND_ANOMALY), ("pressure", 20)):
            if name in variables:
                values = window[..., variables.index(name)]
                mean, hour_count = average_valid(values, axis=1)
                anomaly = mean - reference[:, channel_names.index(name)]
                bound = limit * np.sqrt(MAX_HORIZON / hour_count.clip(1, MAX_HORIZON))
                values -= np.nan_to_num(anomaly - anomaly.clip(-bound, bound))[:, None]
        return window


def average_valid(values: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and count of the values that are not NaN; the mean of none is NaN."""
    is_valid = ~np.isnan(values)
    counts = is_valid.sum(axis=axis, dtype=np.float32)
    with np.errstate(invalid="ignore"):
        return np.where(is_valid, values, 0).sum(axis=axis) / counts, counts


def _fill_edges(values: np.ndarray) -> np.ndarray:
    """Fill NaN along the last axis with the previous value, else the first value, else 0."""
    is_valid = ~np.isnan(values)
    if (rows := ~is_valid.all(axis=-1)).any():
        is_valid = is_valid[rows]
        first = is_valid.argmax(axis=-1)[:, None]
        indices = np.maximum.accumulate(np.where(is_valid, np.arange(values.shape[-1]), first), -1)
        values[rows] = np.nan_to_num(np.take_along_axis(values[rows], indices, axis=-1))
    return values


@cache
def _build_filters() -> np.ndarray:
    """Build linear filters over a window: (lead, filter, hour)."""
    lags = np.arange(MAX_HORIZON + 1)[:, None] - np.arange(1 - PAST_HOURS, MAX_HORIZON + 1)

    def normalise_rows(weights: np.ndarray) -> np.ndarray:
        return weights / weights.sum(axis=1, keepdims=True)

    def build_window(first_lag: int, last_lag: int) -> np.ndarray:
        return normalise_rows((lags >= first_lag) & (lags <= last_lag))

    averages = [normalise_rows(np.exp(-lags.clip(0) / tau) * (lags >= 0)) for tau in TIME_CONSTANTS]
    value = build_window(0, 0)
    filters = [
        value,
        *averages,
        build_window(-6, 0),
        build_window(0, 2) - build_window(11, 13),
        build_window(0, 2) - build_window(23, 25),
        averages[1] - averages[1][0],  # the change since the origin
    ]
    return np.stack(filters, axis=1)[LEADS].astype(np.float32)
