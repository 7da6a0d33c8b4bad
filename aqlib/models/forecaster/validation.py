"""Refuse arguments and data that do not suit a model."""

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR, WEATHER_UNITS
from aqlib.errors import InputError
from aqlib.models.forecaster.panel import MAX_HORIZON
from aqlib.text_formatting import format_truncated_list

# By variable: its median in each calendar month of the training period, or None.
type WeatherLevels = dict[str, list[float | None]]

# A median may depart from that of the nearest training month by this many °C, plus as many for
# each month between them. Above -20 °C, Fahrenheit values are at least 16 higher.
TEMPERATURE_TOLERANCE, TEMPERATURE_TOLERANCE_PER_MONTH, MAX_MEDIAN_TEMPERATURE = 16, 7, 45
# For other variables, by this factor. Wind in km/h is 3.6 times as large as in m/s.
# Pressure at sea level can be 1.6 times that at a high station.
MAX_RATIOS = {"pressure": 1.8, "humidity": 12, "wind_speed": 2.8}
MIN_WIND_SPEED, MIN_WIND_HOURS = 1.0, 7 * 24  # a few windy days are no evidence of a unit


def check_origins(origins: pd.DatetimeIndex, horizon: int) -> None:
    if not 1 <= horizon <= MAX_HORIZON:
        raise InputError(f"horizon must be 1 to {MAX_HORIZON} hours; got {horizon}.")
    if not len(origins) or origins.hasnans:
        raise InputError("origins must hold at least one timestamp, and no NaT.")


def check_readings(
    hourly: pd.DataFrame, origins: pd.DatetimeIndex, stations: list[str], pollutants: list[str]
) -> None:
    if unknown := sorted(set(hourly["station"].unique()) - set(stations)):
        raise InputError(
            f"The model was not fitted on {format_truncated_list(unknown, 5)}: its stations are "
            f"{format_truncated_list(stations, 5)}. Fit a new model on this data."
        )
    if missing := [name for name in pollutants if name not in hourly]:
        raise InputError(
            f"The model was fitted with {', '.join(missing)}, which this data lacks. "
            "Add it to the export, or fit a new model."
        )
    first_hour = hourly["time"].min()
    if not origins.min() >= first_hour:
        raise InputError(
            f"origins must not precede the data's first hour, {first_hour}; got {origins.min()}."
        )
    if len(off_grid := origins[(origins - first_hour) % HOUR != pd.Timedelta(0)]):
        raise InputError(f"origins must be on the hourly grid; got {off_grid[0]}.")


def check_weather_forecasts(weather_forecasts: pd.DataFrame | None) -> None:
    if weather_forecasts is None:
        return
    _check_columns(weather_forecasts, "weather_forecasts", ["issued", "time"])
    for name in ("issued", "time"):
        if not pd.api.types.is_datetime64_dtype(weather_forecasts[name]):
            raise InputError(
                f"weather_forecasts[{name!r}] must hold timestamps in local standard time, with "
                f"no time zone; got {weather_forecasts[name].dtype}."
            )


def check_events(events: pd.DataFrame | None) -> None:
    if events is None:
        return
    _check_columns(events, "events", ["date", "name"])
    dates = pd.to_datetime(events["date"], errors="coerce", format="ISO8601")
    if dates.isna().any() or dates.dt.tz is not None:
        raise InputError("events['date'] must hold dates such as 2025-10-20, with no time zone.")


def measure_weather_levels(hourly: pd.DataFrame, variables: list[str]) -> WeatherLevels:
    medians = hourly.groupby(hourly["time"].dt.month)[variables].median().reindex(range(1, 13))
    return {
        name: [float(value) if np.isfinite(value) else None for value in medians[name]]
        for name in variables
    }


def check_weather_levels(
    table: pd.DataFrame, source: str, levels: WeatherLevels, origin: pd.Timestamp
) -> None:
    """Refuse a variable of `table` whose median is plainly on another scale than in training."""
    for name, monthly in levels.items():
        months = [index for index, median in enumerate(monthly) if median is not None]
        if name not in table or not months:
            continue
        hour_count = table.loc[table[name].notna(), "time"].nunique()
        if hour_count < 24:
            continue
        distance, month = min((abs((m - origin.month + 7) % 12 - 6), m) for m in months)
        expected, median = monthly[month] or 0.0, float(table[name].median())
        if name in ("temperature", "dew_point"):
            limit = expected + TEMPERATURE_TOLERANCE + TEMPERATURE_TOLERANCE_PER_MONTH * distance
            is_mismatch = median > min(limit, max(MAX_MEDIAN_TEMPERATURE, expected + 10))
        elif name == "wind_speed":
            limit = MAX_RATIOS[name] * max(expected, MIN_WIND_SPEED) * (1 + 0.1 * distance)
            is_mismatch = hour_count >= MIN_WIND_HOURS and median > limit
        else:
            ratio = MAX_RATIOS.get(name, np.inf)
            is_mismatch = min(median, expected) > 0 and not 1 / ratio < median / expected < ratio
        if is_mismatch:
            unit = WEATHER_UNITS[name]
            raise InputError(
                f"{name} in {source} has a median of {median:.4g} around {origin:%Y-%m-%d}, but "
                f"the model was fitted on about {expected:.4g} {unit} in the nearest season. If it "
                f"is not in {unit}, state its unit with `units`; otherwise fit a new model."
            )


def check_weather_scale(
    hourly: pd.DataFrame,
    weather_forecasts: pd.DataFrame | None,
    levels: WeatherLevels,
    origin: pd.Timestamp,
) -> None:
    """Check the two weeks of readings before `origin`, and the latest issue at `origin`."""
    recent = hourly[hourly["time"].between(origin - 14 * DAY, origin)]
    check_weather_levels(recent, "the readings", levels, origin)
    if weather_forecasts is not None:
        issued = weather_forecasts["issued"]
        issue = weather_forecasts[issued == issued[issued <= origin].max()]
        issue = issue[issue["time"] > origin].drop(columns="wind_speed", errors="ignore")
        check_weather_levels(issue, "weather_forecasts", levels, origin)


def _check_columns(table: pd.DataFrame, parameter: str, columns: list[str]) -> None:
    if missing := [name for name in columns if name not in table]:
        raise InputError(f"{parameter} lacks the columns {missing}; it needs {columns}.")
