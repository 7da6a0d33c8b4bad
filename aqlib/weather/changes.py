"""Find the changes in a weather forecast that clear the air or let pollution accumulate."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR
from aqlib.weather.tables import (
    compute_wind_components,
    compute_wind_direction,
    select_weather_forecasts,
)

COMPASS_POINTS = (
    *("north", "north-east", "east", "south-east"),
    *("south", "south-west", "west", "north-west"),
)
MIN_WIND_RATIO, MIN_WIND_CHANGE = 1.4, 1.0  # of daily means; m/s
MAX_CALM_SPEED = 3.0  # m/s; a falling wind that stays above this still ventilates
MIN_WIND_STEADINESS = 0.7  # the vector mean's share of the mean speed
MIN_DAILY_RAIN = 5.0  # mm
MIN_DAY_HOURS, MIN_COMPARED_HOURS = 18, 4


class WeatherChange(NamedTuple):
    """One day's change in the forecast weather.

    Attributes
    ----------
    kind
        `wind_rising`, `wind_falling` or `rain`.
    date
        Midnight at the start of the day.
    effect
        The usual effect on particles: −1 for lower concentrations, +1 for higher.
    value
        The day's mean wind speed in m/s, or its rain in mm.
    direction
        The compass point that a rising wind comes from; None if it varies or is unknown.
    strength
        The size of the change as a multiple of the smallest that is reported.
    """

    kind: Literal["wind_rising", "wind_falling", "rain"]
    date: pd.Timestamp
    effect: int
    value: float
    direction: str | None
    strength: float


def find_weather_changes(
    weather_forecasts: pd.DataFrame | None, origin: pd.Timestamp, day_count: int = 3
) -> list[WeatherChange]:
    """Find marked changes of wind, and days of rain, in the issue that `origin` may use.

    Each day is compared with the day before in the same issue, so the forecast's bias against
    the observed weather has no effect. The changes describe the weather, not the model's response.

    Parameters
    ----------
    weather_forecasts
        `issued`, `time`, optionally `station`, and weather variables; or None.
    origin
        The forecast's origin.
    day_count
        The number of days after the origin's to examine.

    Returns
    -------
    list of WeatherChange
        The strongest first; empty if the weather is steady or there is no forecast.

    Examples
    --------
    >>> origin = pd.Timestamp("2025-01-01 17:00")
    >>> times = pd.date_range(origin, periods=96, freq="h")
    >>> speeds = np.where(times.day < 3, 1.5, 6.0)
    >>> issue = pd.DataFrame({"issued": origin, "time": times, "wind_speed": speeds})
    >>> change = find_weather_changes(issue.assign(wind_direction=310), origin)[0]
    >>> change.kind, change.direction, change.date.day_name()
    ('wind_rising', 'north-west', 'Friday')
    """
    if weather_forecasts is None:
        return []
    variables, horizon = ["wind_speed", "wind_direction", "rain"], 24 * (day_count + 1)
    weather = pd.DataFrame(
        select_weather_forecasts(weather_forecasts, [origin], variables, horizon).values[0],
        index=pd.date_range(origin + HOUR, periods=horizon, freq="h"),
        columns=variables,
        dtype=float,
    )
    changes = []
    for date in pd.date_range(origin.normalize() + DAY, periods=day_count):
        day = weather[date : date + 23 * HOUR]
        if (rain := float(day["rain"].sum())) >= MIN_DAILY_RAIN:
            strength = float(np.log2(2 * rain / MIN_DAILY_RAIN))
            changes.append(WeatherChange("rain", date, -1, rain, None, strength))
        previous_speeds = weather["wind_speed"].shift(freq=DAY).reindex(day.index)
        if change := _find_wind_change(day, previous_speeds):
            changes.append(change)
    return sorted(changes, key=lambda change: -change.strength)


def _find_wind_change(day: pd.DataFrame, previous_speeds: pd.Series) -> WeatherChange | None:
    speeds, date = day["wind_speed"], day.index[0]
    is_compared = speeds.notna() & previous_speeds.notna()
    if speeds.count() < MIN_DAY_HOURS or is_compared.sum() < MIN_COMPARED_HOURS:
        return None
    # Where the day before is partial, both the same hours and the whole day must have changed.
    speed, before = float(speeds.mean()), max(previous_speeds[is_compared].mean(), 0.1)
    low, high = sorted([speed, speeds[is_compared].mean()])
    if low >= max(before * MIN_WIND_RATIO, before + MIN_WIND_CHANGE):
        east, north = (
            part.mean() for part in compute_wind_components(day["wind_direction"], speeds)
        )
        direction = None
        if np.hypot(east, north) >= MIN_WIND_STEADINESS * speed:
            direction = COMPASS_POINTS[round(compute_wind_direction(east, north) / 45) % 8]
        strength = float(np.log(low / before) / np.log(MIN_WIND_RATIO))
        return WeatherChange("wind_rising", date, -1, speed, direction, strength)
    if high <= min(before / MIN_WIND_RATIO, before - MIN_WIND_CHANGE, MAX_CALM_SPEED):
        strength = float(np.log(before / max(high, 0.1)) / np.log(MIN_WIND_RATIO))
        return WeatherChange("wind_falling", date, 1, speed, None, strength)
    return None
