"""Refuse a weather forecast whose units or clock differ from those of the observed weather."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from aqlib.constants import DAY
from aqlib.errors import InputError

MIN_PAIRED_HOURS = 72
RECENT_PERIOD = 14 * DAY
MAX_TEMPERATURE_BIAS = 12  # °C; Fahrenheit values exceed it above −25 °C
# Wind speed is refused if its mean exceeds (a multiple of the observed mean, m/s) for any pair.
# A sheltered anemometer can read half of the wind at 10 m, and a few days can be stormy.
PAIRED_WIND_LIMITS, UNPAIRED_WIND_LIMITS = ((2, 6.5), (3, 4.5)), ((2.8, 9), (4, 6))
MAX_PAIRED_SHIFT_HOURS, MAX_UNPAIRED_SHIFT_HOURS = 2.5, 3.5
MIN_CYCLE_COHERENCE = 0.7
MIN_CYCLE_HOURS = 72


def check_forecast_weather(
    forecast: pd.DataFrame, observed: pd.DataFrame, source: str, stated_units: Collection[str] = ()
) -> None:
    """Raise `InputError` if `forecast` has another unit or time zone than `observed`.

    Both are indexed by time, with one column for each variable. Hours that both have are
    compared if there are enough; otherwise the forecast is compared with the preceding days.
    The forecast's unit is not questioned for the variables in `stated_units`.
    """
    for name in "humidity", "cloud_cover":
        values = forecast.get(name, pd.Series(dtype=float))
        if values.max() <= 1 and values.between(0, 1, "neither").mean() > 0.2:
            raise InputError(
                f"{source}: {name} is a fraction; it must be in %. Multiply it by 100."
            )
    for name in "temperature", "dew_point", "wind_speed":
        if name not in forecast or name not in observed:
            continue
        predicted, actual = forecast[name].dropna(), observed[name].dropna()
        shared = predicted.index.intersection(actual.index)
        if is_paired := len(shared) >= MIN_PAIRED_HOURS:
            predicted, actual = predicted[shared], actual[shared]
        elif len(predicted):
            actual = actual[predicted.index[0] - RECENT_PERIOD : predicted.index[-1]]
        if min(len(predicted), len(actual)) < 12:
            continue
        if name != "wind_speed":
            _check_temperature_unit(
                name, predicted, actual, is_paired, name in stated_units, source
            )
        elif name not in stated_units:
            _check_wind_unit(predicted.mean(), actual.mean(), is_paired, source)
        if name == "temperature":
            _check_clock(predicted, actual, is_paired, source)


def _check_temperature_unit(
    name: str,
    forecast: pd.Series,
    observed: pd.Series,
    is_paired: bool,
    has_unit: bool,
    source: str,
) -> None:
    predicted, actual = forecast.median(), observed.median()
    bias = abs(predicted - actual)
    if bias <= MAX_TEMPERATURE_BIAS:
        return
    # A change of air mass also moves the median, but it continues from the last observation.
    if not is_paired and abs(forecast.iloc[0] - observed.iloc[-1]) <= MAX_TEMPERATURE_BIAS:
        return
    values = f"{source}: {name} has a median of {predicted:.0f}, and {actual:.0f} in the readings."
    if not has_unit and abs((predicted - 32) / 1.8 - actual) < bias / 2:
        raise InputError(f"{values} If it is in °F, name the column `{name} (°F)`.")
    if abs((actual - 32) / 1.8 - predicted) < bias / 2:
        raise InputError(f"{values} If the readings are in °F, give --units {name}=F.")
    if is_paired and not has_unit:
        raise InputError(f"{values} Check its location, and state its unit: `{name} (°C)`.")


def _check_wind_unit(predicted: float, actual: float, is_paired: bool, source: str) -> None:
    limits = PAIRED_WIND_LIMITS if is_paired else UNPAIRED_WIND_LIMITS
    low, high = sorted([actual, predicted]) if is_paired else (actual, predicted)
    if any(high > max(ratio * low, speed) for ratio, speed in limits):
        raise InputError(
            f"{source}: wind_speed has a mean of {predicted:.1f}, and {actual:.1f} in the "
            "readings. State its unit in the column's name: `wind_speed (km/h)`, `wind_speed "
            "(mph)`, `wind_speed (kn)` or `wind_speed (m/s)`. For the readings' unit, give an "
            "option such as --units wind_speed=km/h."
        )


def _check_clock(predicted: pd.Series, actual: pd.Series, is_paired: bool, source: str) -> None:
    cycles = _compute_daily_cycle(predicted), _compute_daily_cycle(actual)
    if not min(map(abs, cycles)) >= MIN_CYCLE_COHERENCE * (0.5 if is_paired else 1):
        return
    shift_hours = np.angle(cycles[0] / cycles[1]) * 12 / np.pi
    if abs(shift_hours) > (MAX_PAIRED_SHIFT_HOURS if is_paired else MAX_UNPAIRED_SHIFT_HOURS):
        raise InputError(
            f"{source}: the daily temperature cycle is about {abs(shift_hours):.0f} hours "
            f"{'later' if shift_hours > 0 else 'earlier'} than in the readings, so their clocks "
            "differ. If this file is in UTC, end its timestamps with Z and give --timezone. If the "
            "readings are in UTC, give --clock utc and --timezone."
        )


def _compute_daily_cycle(values: pd.Series) -> complex:
    """Compute the 24-hour harmonic: its angle is the phase, its modulus the correlation with it."""
    values = values.asfreq("h")
    anomalies = (values - values.rolling(24, center=True, min_periods=20).mean()).dropna()
    if len(anomalies) < MIN_CYCLE_HOURS - 24 or anomalies.std() < 0.3:
        return 0
    harmonic = (anomalies * np.exp(2j * np.pi * anomalies.index.hour / 24)).mean()
    return harmonic * np.sqrt(2) / anomalies.std()
