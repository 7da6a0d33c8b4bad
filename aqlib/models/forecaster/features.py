"""The features that are known at the origin, for any rows of (origin hour, station).

Concentrations enter as square roots divided by the series' recent level, so one model serves
clean and polluted stations, and follows a long-term trend.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from aqlib.models.forecaster.panel import (
    MAX_HORIZON,
    MONTH_HOURS,
    WEEK_HOURS,
    YEAR_HOURS,
    Panel,
    fill_missing,
    take_rows,
)
from aqlib.models.forecaster.sites import Sites

# What `Forecaster.predict(without=...)` can hide from a fitted model.
FEATURE_GROUPS = ("daily profile", "neighbours", "weather", "calendar")
SERIES_REGRESSORS = (
    *("daily cycle ahead", "daily cycle now", "same hour yesterday"),
    *("month's mean", "week's mean", "day's mean", "six hours' mean", "an hour ago"),
    *("two hours ago", "constant", "long-term mean"),
)
NEIGHBOUR_REGRESSORS = (
    "neighbours' level",
    "neighbours' change",
    "leaders' level",
    "leaders' change",
)
# A smooth episode persists, while a rough series soon reverts to its daily cycle. So these
# regressors also enter multiplied by each roughness.
MODULATED_REGRESSORS = (
    "daily cycle ahead",
    "daily cycle now",
    "month's mean",
    "day's mean",
    "constant",
)
ROUGHNESS_NAMES = ("week's roughness", "day's roughness")
# The first columns of `Features.state`, this many for each pollutant, describe the series itself.
OWN_FEATURE_COUNT = 10
TYPICAL_HOURLY_CHANGE, TYPICAL_DAILY_CHANGE = 0.08, 0.3


class Features:
    """The models' inputs for each row. Arrays have shape (row, pollutant) unless noted."""

    def __init__(
        self,
        panel: Panel,
        sites: Sites,
        hour: np.ndarray,
        station: np.ndarray,
        without: str | None = None,
    ) -> None:
        self.panel, self.sites, self.hour, self.station = panel, sites, hour, station
        self.without = without
        self.scale = self._compute_scale(hour, station)
        self.age_hours = take_rows(panel.age_hours, hour, station)
        self.last = fill_missing(take_rows(panel.last_roots, hour, station) / self.scale, 1)
        self.times = panel.times[hour]
        self.hour_of_week = (self.times.day_of_week * 24 + self.times.hour).to_numpy()

    def _compute_scale(self, hour: np.ndarray, station: np.ndarray) -> np.ndarray:
        long_term = self.sites.mean_roots[station]
        recent = fill_missing(self.panel.root_means(hour, station, MONTH_HOURS), long_term)
        return 0.8 * recent + 0.2 * long_term

    def _get_lag_difference(self, lag: int) -> np.ndarray:
        roots = take_rows(self.panel.last_roots, self.hour - lag, self.station)
        return fill_missing(roots / self.scale - self.last, 0)

    def _get_mean_difference(self, window: int) -> np.ndarray:
        mean = self.panel.root_means(self.hour, self.station, window) / self.scale
        return fill_missing(mean, 1) - self.last

    def _take_same_hour(self, array: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Take the latest value at each lead's hour of the day: (row, lead, pollutant)."""
        hour = self.hour[:, None] - (-leads % 24)
        return take_rows(array, hour, self.station[:, None]) / self.scale[:, None]

    @cached_property
    def neighbour_differences(self) -> np.ndarray:
        """Neighbours' levels less this station's, and their changes over 1 and 3 hours.

        The shape is (3, row, group, pollutant).
        """
        panel, hour = self.panel, self.hour[:, None]
        neighbours = self.sites.neighbours[self.station]
        weights = self.sites.neighbour_weights[self.station]
        scale = self._compute_scale(hour, neighbours)
        current = take_rows(panel.last_roots, hour, neighbours)
        is_current = (take_rows(panel.age_hours, hour, neighbours) <= 1).astype(np.float32)
        differences = [current / scale - self.last[:, None]]
        for lag in (1, 3):
            previous = take_rows(panel.last_roots, hour - lag, neighbours)
            differences.append((current - previous) / scale)
        total_weight = weights @ is_current + 0.01
        return np.stack(
            [weights @ (fill_missing(part, 0) * is_current) / total_weight for part in differences]
        )

    def _iterate_state(self) -> Iterator[tuple[str, np.ndarray]]:
        # Slowly varying inputs, such as the week's mean, let a network memorise each training
        # day. They reach it only through the linear model.
        panel, hour, station = self.panel, self.hour, self.station
        has_neighbours = bool(self.sites.neighbours.size)
        yield "recent hours", self.last
        yield "recent hours", np.log1p(self.age_hours, dtype=np.float32)
        for lag in (1, 2, 3, 6, 12, 24):
            yield "recent hours", self._get_lag_difference(lag)
        yield "recent hours", panel.hourly_changes(hour, station, 6) / self.scale
        yield "recent hours", self._get_mean_difference(24) + self.last
        if has_neighbours:
            level, change, slow_change = self.neighbour_differences
            for part in (level, change, slow_change[:, :1]):
                yield "neighbours", part.reshape(len(hour), part.shape[1] * part.shape[2])
        current = take_rows(panel.last_weather, hour, station)
        monthly_mean = panel.weather_means(hour, station, MONTH_HOURS)
        yield "weather", current - monthly_mean
        for lag in (1, 3, 6, 12, 24):
            yield "weather", current - take_rows(panel.last_weather, hour - lag, station)
        for window in (6, 24):
            yield "weather", panel.weather_means(hour, station, window) - monthly_mean
        if has_neighbours:
            others = take_rows(panel.last_weather, hour[:, None], self.sites.neighbours[station])
            differences = fill_missing(others - current[:, None], 0)
            yield "weather", (self.sites.neighbour_weights[station, :1] @ differences)[:, 0]
        yield "calendar", _compute_harmonics(self.hour_of_week / 24, 2)
        # One year cannot separate the seasons from that year's weather.
        if self.sites.year_count > 1.5:
            year_fraction = self.times.day_of_year.to_numpy() * 24 / YEAR_HOURS
            yield "calendar", _compute_harmonics(year_fraction, 1)

    @cached_property
    def state(self) -> np.ndarray:
        """The features that do not depend on the lead: (row, feature), NaN where unknown."""
        parts = [
            part * np.nan if group == self.without else part
            for group, part in self._iterate_state()
        ]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def compute_regressors(self, leads: np.ndarray) -> np.ndarray:
        """Compute the linear model's inputs: (row, lead, pollutant, regressor)."""
        profile, current_profile = (
            self._take_same_hour(self.panel.daily_profile, hours)
            * (self.without != "daily profile")
            for hours in (leads, np.zeros((1, 1), int))
        )
        same_hour = self._take_same_hour(self.panel.last_roots, leads)
        static = [
            1 - self.last,
            *(self._get_mean_difference(window) for window in (WEEK_HOURS, 24, 6)),
            *(self._get_lag_difference(lag) for lag in (1, 2)),
            np.full_like(self.last, 0.1),
            self.sites.mean_roots[self.station] / self.scale - 1,
        ]
        if self.sites.neighbours.size:
            differences = self.neighbour_differences[:2] * (self.without != "neighbours")
            static += [*differences[:, :, 0], *differences[:, :, 1]]
        regressors = [
            profile - current_profile,
            current_profile,
            fill_missing(same_hour - self.last[:, None], 0),
            *(regressor[:, None] for regressor in static),
        ]
        modulated = [regressors[SERIES_REGRESSORS.index(name)] for name in MODULATED_REGRESSORS]
        regressors += [part * factor[:, None] for factor in self.roughness for part in modulated]
        # Stacking along the first axis writes contiguous blocks, which is several times faster.
        return np.moveaxis(np.stack(np.broadcast_arrays(*regressors)), 0, -1)

    @cached_property
    def roughness(self) -> list[np.ndarray]:
        """Logarithms of the hourly change, about 0 for a typical series.

        The week's is relative to the daily change, and the day's to the level.
        """
        panel, hour, station = self.panel, self.hour, self.station
        weekly, daily = (
            panel.hourly_changes(hour, station, window) / self.scale + 0.01
            for window in (WEEK_HOURS, 24)
        )
        daily_change = panel.daily_changes(hour, station, 2 * WEEK_HOURS) / self.scale + 0.03
        level = panel.root_means(hour, station, 24) / self.scale + 0.1
        ratios = [weekly / daily_change / 0.35, daily / level / 0.1]
        return [fill_missing(np.log(ratio), 0).clip(-1.5, 1.5) for ratio in ratios]

    def compute_volatility(self, leads: np.ndarray) -> np.ndarray:
        """Compute the recent size of changes over each lead, relative to a typical series."""
        panel, hour, station = self.panel, self.hour, self.station
        hourly = np.stack([panel.hourly_changes(hour, station, n) for n in (24, WEEK_HOURS)])
        hourly = fill_missing(hourly / self.scale / TYPICAL_HOURLY_CHANGE, 1).mean(axis=0)
        daily = panel.daily_changes(hour, station, 2 * WEEK_HOURS)
        daily = fill_missing(daily / self.scale / TYPICAL_DAILY_CHANGE, 1)
        hourly_weight = np.exp(-self.get_lead_indices(leads) / 4, dtype=np.float32)
        ratio = hourly_weight * hourly[:, None] + (1 - hourly_weight) * daily[:, None]
        return (ratio + 0.05) ** 0.7

    def get_lead_indices(self, leads: np.ndarray) -> np.ndarray:
        """Return zero-based leads, counted from the last reading: (row, lead, pollutant)."""
        return np.minimum(leads[..., None] + self.age_hours[:, None], MAX_HORIZON) - 1

    def compute_calendar(self, leads: np.ndarray) -> np.ndarray:
        """Encode each lead and its valid time: (row, lead, feature)."""
        hours = np.arange(WEEK_HOURS)
        week = np.column_stack(
            [_compute_harmonics(hours / 24, 4), hours // 24 == 5, hours // 24 == 6]
        )
        decays = np.exp(-np.arange(MAX_HORIZON + 1)[:, None] / [1.5, 4, 12, 36]) * 3
        valid_time = week.astype(np.float32)[(self.hour_of_week[:, None] + leads) % WEEK_HOURS]
        parts = [decays.astype(np.float32)[leads], valid_time * (self.without != "calendar")]
        return np.concatenate(parts, axis=-1)

    def compute_changes(self, leads: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Compute the observed change from the last reading: (row, lead, pollutant).

        `targets` holds roots, and extends `MAX_HORIZON` hours past the panel.
        """
        future = take_rows(targets, self.hour[:, None] + leads, self.station[:, None])
        return future / self.scale[:, None] - self.last[:, None]

    def repeat_leads(self, leads: np.ndarray) -> np.ndarray:
        """Give every row the same `leads`: (row, lead)."""
        return np.tile(leads, (len(self.hour), 1))


def list_regressor_names(sites: Sites) -> list[str]:
    """List the names along the last axis of `Features.compute_regressors`."""
    products = [f"{name} × {factor}" for factor in ROUGHNESS_NAMES for name in MODULATED_REGRESSORS]
    return [*SERIES_REGRESSORS, *NEIGHBOUR_REGRESSORS * bool(sites.neighbours.size), *products]


def sample_features(
    panel: Panel,
    sites: Sites,
    targets: np.ndarray,
    generator: np.random.Generator,
    max_row_count: int,
    max_repeats: int = 1,
    chunk_size: int = 5000,
) -> Iterator[Features]:
    """Yield chunks of random rows whose next hour has a value in `targets`."""
    hour, station = np.nonzero(np.isfinite(targets[1 : len(panel.values) + 1]).any(axis=2))
    sample = np.tile(generator.permutation(len(hour))[:max_row_count], max_repeats)[:max_row_count]
    for rows in np.array_split(sample, len(sample) // chunk_size + 1):
        yield Features(panel, sites, hour[rows], station[rows])


def _compute_harmonics(cycles: np.ndarray, harmonic_count: int) -> np.ndarray:
    angles = 2 * np.pi * cycles[:, None] * np.arange(1, harmonic_count + 1)
    return np.hstack([np.sin(angles), np.cos(angles)])
