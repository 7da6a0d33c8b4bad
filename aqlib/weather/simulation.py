"""Simulated weather forecasts: observed weather, smoothed, plus an error that grows with the lead.

The error has no bias and no timing component, so scores based on it are optimistic.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from aqlib.constants import HOUR
from aqlib.errors import InputError
from aqlib.weather.tables import (
    average_stations,
    compute_wind_components,
    compute_wind_direction,
    list_weather_variables,
)

SMOOTHING_HOURS = 5
CORRELATION_HOURS = 12
REFERENCE_LEAD = 96

# Standard deviation of the error at lead 1 and at `REFERENCE_LEAD`, in the variable's unit. For
# wind_direction it is that of each wind component in m/s, and for `MULTIPLICATIVE` variables that
# of the logarithm.
ERROR_DEVIATIONS = {
    "temperature": (1.2, 2.5),
    "pressure": (0.6, 2.5),
    "dew_point": (1.8, 3.8),
    "humidity": (9.0, 16.0),
    "rain": (0.7, 1.4),
    "wind_direction": (0.6, 1.2),
    "wind_speed": (0.5, 0.9),
    "cloud_cover": (25.0, 40.0),
    "radiation": (0.2, 0.4),
    "boundary_layer_height": (0.25, 0.45),
}
MULTIPLICATIVE = ("rain", "radiation", "boundary_layer_height")
BOUNDS = {"humidity": (0, 100), "cloud_cover": (0, 100), "wind_speed": (0, None)}
DEFAULT_WIND_SPEED = 2.0  # m/s, for a direction that comes without a speed


def add_forecast_error(
    weather: np.ndarray,
    variables: Sequence[str],
    rng: np.random.Generator,
    error_scale: float | np.ndarray = 1.0,
) -> np.ndarray:
    """Degrade observed weather as a forecast would be: smooth it and add a correlated error.

    Parameters
    ----------
    weather
        Shape (..., lead, variable), for leads 1, 2, … in aqlib's units. NaN stays NaN.
    variables
        The names along the last axis, from `aqlib.WEATHER`.
    rng
        The source of the errors. Each index of the leading axes gets an independent error.
    error_scale
        A factor on the error: a number, or an array with the shape of the leading axes.

    Returns
    -------
    numpy.ndarray
        float32, with the shape and units of `weather`.
    """
    shape = (*weather.shape[:-1], len(variables) + 1)
    return _apply_error(weather, variables, rng.standard_normal(shape, "float32"), error_scale)


def simulate_weather_forecasts(
    hourly: pd.DataFrame,
    origins: Iterable[Any],
    seed: int = 0,
    *,
    horizon: int = 96,
    perfect: bool = False,
) -> pd.DataFrame:
    """Simulate one weather forecast at each origin from the stations' mean observed weather.

    The result is derived from observations after the origin. Label every score that uses it.

    Parameters
    ----------
    hourly
        Hourly readings with weather variables.
    origins
        The issue times, on the hourly grid.
    seed
        With the origin, it determines the error, whichever other origins are given.
    horizon
        The number of leads, in hours.
    perfect
        If True, return the observed weather unchanged: an upper bound, not a forecast.

    Returns
    -------
    pandas.DataFrame
        `issued`, `time` and the weather variables. Hours without observed weather are omitted.

    Examples
    --------
    >>> times = pd.date_range("2025-01-01", periods=48, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "temperature": 5.0})
    >>> simulate_weather_forecasts(hourly, times[:2], horizon=24).shape
    (48, 3)
    """
    variables = list_weather_variables(hourly)
    if not variables:
        raise InputError("hourly has no weather variable to simulate a forecast from.")
    issues = pd.DatetimeIndex(list(origins)).as_unit("us").unique()
    issued = issues.repeat(horizon)
    times = issued + np.tile(np.arange(1, horizon + 1), len(issues)) * np.timedelta64(HOUR)
    observed = average_stations(hourly).set_index("time").reindex(times)
    values = observed.to_numpy("float32").reshape(len(issues), horizon, len(variables))
    if not perfect:
        innovations = np.empty((len(issues), horizon, len(variables) + 1), "float32")
        for index, hour in enumerate(issues.to_numpy("datetime64[h]").astype("uint32")):
            np.random.default_rng([seed, hour]).standard_normal(
                dtype="float32", out=innovations[index]
            )
        values = _apply_error(values, variables, innovations, 1.0)
    table = pd.DataFrame(values.reshape(-1, len(variables)).astype(float), columns=variables)
    table.insert(0, "time", times)
    table.insert(0, "issued", issued)
    return table.dropna(subset=variables, how="all").reset_index(drop=True)


def _apply_error(
    weather: np.ndarray,
    variables: Sequence[str],
    innovations: np.ndarray,
    error_scale: float | np.ndarray,
) -> np.ndarray:
    """`innovations` has one more variable than `weather`, for the second wind component."""
    weather = np.asarray(weather, "float32")
    lead_count = weather.shape[-2]
    leads = np.arange(lead_count)
    distances = leads[:, None] - leads
    # The lower triangular factor of an AR(1) process with unit variance.
    decay = np.exp(-1 / CORRELATION_HOURS)
    factor = np.tril(decay ** np.abs(distances)) * np.where(leads, np.sqrt(1 - decay**2), 1)
    window = (np.abs(distances) <= SMOOTHING_HOURS // 2).astype("float32")
    scale = np.asarray(error_scale, "float32")[..., None]

    def smooth_values(values: np.ndarray) -> np.ndarray:
        is_valid = ~np.isnan(values)
        counts = np.where(is_valid, is_valid.astype("float32") @ window, np.nan)
        return np.nan_to_num(values) @ window / counts

    def compute_error(name: str, index: int) -> np.ndarray:
        first, last = ERROR_DEVIATIONS[name]
        deviations = first + (last - first) * leads / (REFERENCE_LEAD - 1)
        return scale * (innovations[..., index] @ (factor.T * deviations).astype("float32"))

    result = np.empty_like(weather)
    for index, name in enumerate(variables):
        values, error = weather[..., index], compute_error(name, index)
        if name == "wind_direction":
            speed: Any = DEFAULT_WIND_SPEED
            if "wind_speed" in variables:
                speed = np.nan_to_num(weather[..., variables.index("wind_speed")], nan=speed)
            east, north = map(smooth_values, compute_wind_components(values, speed))
            values = compute_wind_direction(east + error, north + compute_error(name, -1))
        elif name in MULTIPLICATIVE:
            values = smooth_values(values) * np.exp(error)
        else:
            values = np.clip(smooth_values(values) + error, *BOUNDS.get(name, (-np.inf, None)))
        result[..., index] = values
    return result
