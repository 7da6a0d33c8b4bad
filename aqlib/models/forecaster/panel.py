"""Hourly data as arrays of shape (hour, station, variable), and causal statistics of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from aqlib.constants import HOUR
from aqlib.weather.tables import compute_wind_components

MAX_HORIZON = 96
LEADS = np.arange(1, MAX_HORIZON + 1)
WEEK_HOURS, MONTH_HOURS, YEAR_HOURS = 7 * 24, 28 * 24, 8766
# No feature reads further back from the origin than this.
CONTEXT_HOURS = 32 * 24


@dataclass(frozen=True)
class Panel:
    """Concentrations and weather by hour, NaN in gaps.

    Each derived array at an hour depends only on that hour and earlier ones.
    """

    times: pd.DatetimeIndex
    values: np.ndarray
    weather: np.ndarray  # the last axis is that of `encode_wind`

    @classmethod
    def from_frame(
        cls,
        hourly: pd.DataFrame,
        stations: list[str],
        pollutants: list[str],
        weather: list[str],
        start: pd.Timestamp,
        end: pd.Timestamp,
    ) -> Panel:
        """Build the panel of the readings from `start` to `end`. An absent column is NaN."""
        rows = hourly[hourly["time"].between(start, end)]
        times = pd.date_range(start, end, freq="h")
        hour = ((rows["time"] - start) // HOUR).to_numpy()
        station = pd.Index(stations).get_indexer(rows["station"])

        def build_grid(names: list[str]) -> np.ndarray:
            grid = np.full((len(times), len(stations), len(names)), np.nan, np.float32)
            for index, name in enumerate(names):
                if name not in rows:
                    continue
                with np.errstate(over="ignore"):
                    column = rows[name].to_numpy(np.float32, na_value=np.nan)
                grid[hour, station, index] = np.where(np.isfinite(column), column, np.nan)
            return grid

        # Instruments near zero report slightly negative values.
        return cls(times, build_grid(pollutants).clip(0), encode_wind(build_grid(weather), weather))

    def mask_values(self, is_masked: np.ndarray) -> Panel:
        return replace(self, values=np.where(is_masked, np.nan, self.values))

    def add_outages(self, generator: np.random.Generator) -> Panel:
        """Return a copy with random gaps, as training data for monitors that stop reporting."""
        values = self.values.copy()
        hour_count, station_count, pollutant_count = values.shape
        for _ in range(hour_count * station_count // 1500):
            start, station = generator.integers(hour_count), generator.integers(station_count)
            length = int(np.exp(generator.uniform(0, np.log(240))))
            is_total = generator.random() < 0.5
            pollutants = slice(None) if is_total else generator.integers(pollutant_count)
            values[start : start + length, station, pollutants] = np.nan
        return replace(self, values=values)

    @cached_property
    def roots(self) -> np.ndarray:
        """Square roots, whose errors are about as large at high levels as at low ones."""
        return np.sqrt(self.values)

    @cached_property
    def last_roots(self) -> np.ndarray:
        return fill_forward(self.roots, MONTH_HOURS)

    @cached_property
    def last_weather(self) -> np.ndarray:
        return fill_forward(self.weather, 6)

    @cached_property
    def age_hours(self) -> np.ndarray:
        """Hours since the last reading, up to `MONTH_HOURS`."""
        hour = np.arange(len(self.values), dtype=np.int32)[:, None, None]
        last_hour = np.maximum.accumulate(np.where(np.isnan(self.values), -MONTH_HOURS, hour))
        return np.minimum(hour - last_hour, MONTH_HOURS).astype(np.int16)

    @cached_property
    def root_means(self) -> TrailingMeans:
        return TrailingMeans(self.roots)

    @cached_property
    def weather_means(self) -> TrailingMeans:
        return TrailingMeans(self.weather)

    @cached_property
    def hourly_changes(self) -> TrailingMeans:
        """Means of the absolute change of the root over 1 hour."""
        return TrailingMeans(compute_absolute_changes(self.roots, 1))

    @cached_property
    def daily_changes(self) -> TrailingMeans:
        """Means of the absolute change of the root over 24 hours."""
        return TrailingMeans(compute_absolute_changes(self.roots, 24))

    @cached_property
    def daily_profile(self) -> np.ndarray:
        """The mean deviation of this hour of the day from the daily mean, over four weeks."""
        daily_means = np.empty_like(self.roots)
        # One pollutant at a time, or this step would set the fit's peak memory.
        for index in range(daily_means.shape[2]):
            daily_means[..., index] = compute_trailing_means(self.roots[..., index], 25, 13)
        # An hour's centred daily mean is known 12 hours later, so the profile lags by a day.
        deviations = np.full_like(self.roots, np.nan)
        deviations[24:] = self.roots[:-24] - daily_means[12:-12]
        profile = np.zeros_like(self.roots)
        for hour in range(24):
            sums, counts = _compute_trailing_sums(deviations[hour::24], 28)
            # A prior of four days with no deviation shrinks a profile that rests on few days.
            profile[hour::24] = sums / (counts + 4)
        return profile


class TrailingMeans:
    """Trailing means over any window, from cumulative sums."""

    def __init__(self, values: np.ndarray) -> None:
        self._sums, self._counts = _compute_cumulative_sums(values)

    def __call__(self, hour: np.ndarray, station: np.ndarray, window: int) -> np.ndarray:
        """Return the mean of the `window` hours that end with `hour`; NaN if all are missing."""
        sums, counts = (
            take_rows(totals, hour + 1, station) - take_rows(totals, hour + 1 - window, station)
            for totals in (self._sums, self._counts)
        )
        with np.errstate(invalid="ignore"):
            return (sums / counts).astype(np.float32)


def encode_wind(weather: np.ndarray, names: list[str]) -> np.ndarray:
    """Replace `wind_direction` on the last axis by east and north components, appended last."""
    if "wind_direction" not in names:
        return weather
    index = names.index("wind_direction")
    speed = weather[..., names.index("wind_speed")] if "wind_speed" in names else np.float32(1)
    components = np.stack(compute_wind_components(weather[..., index], speed), axis=-1)
    components = np.where(np.expand_dims(speed, -1) == 0, 0, components)
    return np.concatenate([np.delete(weather, index, axis=-1), components], axis=-1)


def take_rows(array: np.ndarray, hour: np.ndarray, station: np.ndarray) -> np.ndarray:
    """Return `array[hour, station]`, with negative hours clipped to 0."""
    hour_count, station_count, variable_count = array.shape
    rows = np.maximum(hour, 0) * station_count + station
    return array.reshape(hour_count * station_count, variable_count).take(rows, axis=0)


def fill_missing(values: np.ndarray, default: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), default, values)


def fill_forward(array: np.ndarray, limit: int) -> np.ndarray:
    """Fill NaN along the first axis with the last value, for at most `limit` elements."""
    frame = pd.DataFrame(array.reshape(len(array), array.shape[1] * array.shape[2]))
    return np.ascontiguousarray(frame.ffill(limit=limit), np.float32).reshape(array.shape)


def compute_absolute_changes(values: np.ndarray, lag: int) -> np.ndarray:
    changes = np.full_like(values, np.nan)
    changes[lag:] = np.abs(values[lag:] - values[:-lag])
    return changes


def compute_trailing_means(values: np.ndarray, window: int, min_count: int) -> np.ndarray:
    """Average the `window` rows that end with each row; NaN with under `min_count` values."""
    sums, counts = _compute_trailing_sums(values, window)
    return np.where(counts >= min_count, sums / np.maximum(counts, 1), np.nan)


def _compute_cumulative_sums(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum and count the values before each row, and after the last."""
    shape = (len(values) + 1, *values.shape[1:])
    # The counts may overflow: their differences over a window are still exact.
    sums, counts = np.zeros(shape), np.zeros(shape, np.uint16)
    counts[1:] = is_valid = ~np.isnan(values)
    np.copyto(sums[1:], values, where=is_valid)
    return sums.cumsum(axis=0, out=sums), counts.cumsum(axis=0, dtype=np.uint16, out=counts)


def _compute_trailing_sums(values: np.ndarray, window: int) -> list[np.ndarray]:
    """Sum and count the values in the `window` rows that end with each row."""
    starts = np.maximum(np.arange(len(values)) + 1 - window, 0)
    return [
        (totals[1:] - totals[starts]).astype(np.float32)
        for totals in _compute_cumulative_sums(values)
    ]
