"""Statistics of each station over the training period: its levels and its neighbours."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aqlib.models.forecaster.panel import YEAR_HOURS, Panel

MAX_NEIGHBOUR_COUNT = 11
# Features are divided by a series' level, so a series of zeros needs a floor: 0.25 µg/m³.
MIN_ROOT = 0.5


@dataclass(frozen=True)
class Sites:
    """Arrays have shape (station, pollutant) unless noted."""

    mean_roots: np.ndarray
    reported: np.ndarray  # whether the series had any reading
    constant_values: np.ndarray  # the only value ever reported, or NaN
    resolution: np.ndarray  # the step that readings are rounded to, or 0
    neighbours: np.ndarray  # (station, neighbour): station indices
    neighbour_weights: np.ndarray  # (station, group, neighbour)
    year_count: np.ndarray  # scalar: the length of the training period
    median_roots: np.ndarray | None = None  # the scale of `find_outliers`; None in format 1

    @classmethod
    def fit(
        cls, unscreened: Panel, panel: Panel, median_roots: np.ndarray, coordinates: np.ndarray
    ) -> Sites:
        """`coordinates` has each station's latitude and longitude, NaN where unknown."""
        shape = panel.values.shape[1:]
        raw, screened = _to_frame(unscreened.values), _to_frame(panel.values)
        mean_roots = pd.DataFrame((screened**0.5).mean().to_numpy().reshape(shape))
        mean_roots = mean_roots.fillna(mean_roots.median()).fillna(MIN_ROOT).clip(lower=MIN_ROOT)
        constant_values = raw.max().where((raw.max() == raw.min()) & (raw.count() > 1))
        return cls(
            mean_roots.to_numpy(np.float32),
            raw.notna().any().to_numpy().reshape(shape),
            constant_values.to_numpy().reshape(shape),
            raw.apply(_detect_resolution).to_numpy().reshape(shape),
            *_find_neighbours(panel, coordinates),
            np.array(np.isfinite(panel.values).any(axis=(1, 2)).sum() / YEAR_HOURS),
            median_roots,
        )


def compute_median_roots(panel: Panel) -> np.ndarray:
    """Compute each series' median root. One with no readings gets its pollutant's median."""
    medians = pd.DataFrame(
        _to_frame(panel.roots).median().to_numpy().reshape(panel.roots.shape[1:])
    )
    return medians.fillna(medians.median()).fillna(0).clip(lower=MIN_ROOT).to_numpy(np.float32)


def standardise_series(values: np.ndarray) -> np.ndarray:
    """Compute z-scores along the first axis, with 0 for NaN."""
    frame = _to_frame(values)
    scores = (frame - frame.mean()) / (frame.std() + 1e-6)
    return scores.fillna(0).to_numpy(np.float32).reshape(values.shape)


def correlate_stations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Correlate z-scores over all hours and variables; the shape is (station, station)."""
    norms = [np.sqrt(np.square(scores).sum(axis=(0, 2))) + 1e-6 for scores in (first, second)]
    return np.tensordot(first, second, axes=([0, 2], [0, 2])) / np.outer(*norms)


def _to_frame(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values.reshape(len(values), values.shape[1] * values.shape[2]))


def _detect_resolution(series: pd.Series) -> float:
    recent = series.dropna().to_numpy()[-2000:]
    steps = (step for step in (100.0, 10.0, 1.0) if len(recent) and recent.max() > 3 * step)
    return next((step for step in steps if np.mean(recent % step == 0) > 0.9), 0.0)


def _find_neighbours(panel: Panel, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each station's most correlated stations, and weight them in groups.

    The groups are: all, those whose changes come an hour earlier, and four by bearing.
    """
    neighbour_count = min(MAX_NEIGHBOUR_COUNT, panel.roots.shape[1] - 1)
    if not neighbour_count:
        return np.zeros((1, 0), int), np.zeros((1, 0, 0), np.float32)
    levels = standardise_series(panel.roots)
    changes = standardise_series(np.diff(panel.roots, axis=0))
    correlation = correlate_stations(levels, levels)
    np.fill_diagonal(correlation, -np.inf)
    neighbours = np.argsort(-correlation, axis=1, kind="stable")[:, :neighbour_count]

    def select_neighbours(matrix: np.ndarray) -> np.ndarray:
        return np.take_along_axis(matrix, neighbours, axis=1).clip(0)

    lagged_correlation = correlate_stations(changes[1:], changes[:-1])
    groups = [select_neighbours(correlation) ** 2, select_neighbours(lagged_correlation) ** 4]
    if np.isfinite(coordinates).all(axis=1).sum() > 2:
        north, east = np.moveaxis(coordinates[neighbours] - coordinates[:, None], -1, 0)
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(coordinates[:, :1]))
        # Within about 5 km, distance hardly matters.
        distance = np.hypot(north, east) + 0.05
        for offset in (north, east, -north, -east):
            groups.append(np.nan_to_num(offset.clip(0) ** 2 / distance**3))
    weights = np.stack(groups, axis=1)
    return neighbours, (weights / (weights.sum(axis=2, keepdims=True) + 1e-12)).astype(np.float32)
