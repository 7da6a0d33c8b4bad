"""Holidays and other dates: add their learned effect, or widen the interval if none is known."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR
from aqlib.models.forecaster.calibration import NORMAL_SCORES
from aqlib.models.forecaster.network import MEDIAN_INDEX

# An event's window runs from 18:00 on the day before to 11:00 on the day after, so that it
# includes fireworks on either night.
WINDOW_START, WINDOW_HOURS = -6 * HOUR, 42
# An effect counts from this z-score at its clearest hour, and in full from 1 above it. Its other
# hours then count in the same way from `MIN_HOURLY_Z_SCORE`.
MIN_Z_SCORE, MIN_HOURLY_Z_SCORE = 2.75, 1.5
EFFECT_UNCERTAINTY = 0.6  # the standard deviation of an effect on the root, as a fraction of it
EFFECT_DECAY_HOURS = 12  # of the part of an effect that the last reading already holds
# With no past occurrence, added in quadrature to each quantile's distance from the median, in
# units of `Features.scale`. Events mostly add emissions. The central half is unchanged, so that
# an event about which nothing is known does not cause a warning.
WIDENING = np.array([0.15, 0.1, 0, 0, 0, 0.4, 0.7], np.float32)


@dataclass(frozen=True)
class EventModel:
    """Effects by key: the name, and whether the day continues an event of the day before."""

    keys: np.ndarray = field(default_factory=lambda: np.zeros(0, str))
    occurrence_counts: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    # (key, hour of the window, pollutant): µg/m³, since emissions add to whatever is there
    effects: np.ndarray = field(default_factory=lambda: np.zeros((0, WINDOW_HOURS, 0)))

    @classmethod
    def fit(cls, keys: np.ndarray, quantiles: np.ndarray, observed: np.ndarray) -> EventModel:
        """Fit on forecasts of each occurrence's window, made in the hour before it.

        `quantiles` has shape (occurrence, station, hour, pollutant, quantile), and `observed` has
        no last axis. Both are roots.
        """
        median = quantiles[..., MEDIAN_INDEX].clip(0)
        widths = quantiles[..., -2] - quantiles[..., 1]
        # Stations share their weather, so an occurrence is one sample however many there are.
        residuals, excesses, stds = (
            np.ma.median(np.ma.masked_invalid(values), axis=1)
            for values in (observed - median, observed**2 - median**2, widths / 2.56)
        )
        is_observed = residuals.count(axis=1).max(axis=1) >= WINDOW_HOURS // 2
        unique_keys, counts = np.unique(keys[is_observed].astype(str), return_counts=True)
        effects = np.zeros((len(unique_keys), *residuals.shape[1:]), np.float32)
        for index, key in enumerate(unique_keys):
            rows = is_observed & (keys == key)
            mean = _smooth_hours(residuals[rows].mean(axis=0).filled(0))
            variance = np.ma.maximum((stds[rows] ** 2).mean(axis=0), residuals[rows].var(axis=0))
            variance = (variance / residuals[rows].count(axis=0).clip(1)).filled(np.inf)
            z_scores = np.abs(mean) / np.sqrt(variance + 1e-9)
            weight = (z_scores.max(axis=0) - MIN_Z_SCORE).clip(0, 1)
            weight = weight * (z_scores - MIN_HOURLY_Z_SCORE).clip(0, 1)
            effects[index] = weight * excesses[rows].mean(axis=0).filled(0)
        return cls(unique_keys, counts, effects)

    def describe_treatments(self, occurrences: pd.DataFrame) -> pd.DataFrame:
        """Add `occurrence_count` and `treatment` to rows of `list_occurrences`."""
        indices = pd.Index(self.keys).get_indexer(occurrences["key"])
        counts = np.append(self.occurrence_counts, 0)[indices]
        has_effect = np.append(self.effects.any(axis=(1, 2)), False)[indices]
        treatment = np.select([counts == 0, has_effect], ["widened", "learned"], "no effect")
        return occurrences[["date", "name"]].assign(occurrence_count=counts, treatment=treatment)

    def apply(
        self,
        roots: np.ndarray,
        scale: np.ndarray,
        origins: pd.DatetimeIndex,
        occurrences: pd.DataFrame,
    ) -> np.ndarray:
        """Adjust `roots` (row, lead, pollutant, quantile), given each row's `scale` and origin."""
        leads = np.arange(roots.shape[1] + 1)
        occurrences = select_overlapping(
            occurrences, origins.min(), origins.max() + leads[-1] * HOUR
        )
        if occurrences.empty:
            return roots
        effect = np.zeros((len(origins), len(leads), roots.shape[2]), np.float32)
        is_unknown = np.zeros(effect.shape[:2], bool)
        indices = pd.Index(self.keys).get_indexer(occurrences["key"])
        for start, index in zip(occurrences["start"], indices, strict=True):
            hours = ((origins - start) // HOUR).to_numpy()[:, None] + leads
            is_inside = (hours >= 0) & (hours < WINDOW_HOURS)
            if index < 0:
                is_unknown |= is_inside
                continue
            # Overlapping events were learned from the same hours: take the largest, not the sum.
            current, candidate = effect[is_inside], self.effects[index, hours[is_inside]]
            effect[is_inside] = np.where(np.abs(candidate) > np.abs(current), candidate, current)

        decay = np.exp(-leads[1:, None] / EFFECT_DECAY_HOURS, dtype=np.float32)
        excess = (effect[:, 1:] - effect[:, :1] * decay)[..., None]
        median = roots[..., MEDIAN_INDEX, None]
        shift = np.sqrt((median.clip(0) ** 2 + excess).clip(0)) - median.clip(0)
        unknown = is_unknown[:, 1:, None, None] * scale[:, None, :, None] * WIDENING
        scores = NORMAL_SCORES.astype(np.float32)
        distance = np.hypot(np.hypot(roots - median, unknown), EFFECT_UNCERTAINTY * shift * scores)
        is_affected = (excess != 0) | is_unknown[:, 1:, None, None]
        return np.where(is_affected, np.sort(median + shift + np.sign(scores) * distance), roots)


def list_occurrences(events: pd.DataFrame | None) -> pd.DataFrame:
    """Add each event's `key` and the `start` of its window."""
    if events is None:
        events = pd.DataFrame(columns=["date", "name"])
    dates = pd.to_datetime(events["date"]).dt.normalize()
    table = pd.DataFrame({"date": dates, "name": events["name"].astype("str")})
    table = table.dropna().drop_duplicates().sort_values(["date", "name"], ignore_index=True)
    is_continuation = table.groupby("name")["date"].diff() == DAY
    keys = table["name"] + is_continuation.map({False: "/first", True: "/later"}).astype("str")
    return table.assign(key=keys, start=table["date"] + WINDOW_START)


def select_overlapping(
    occurrences: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
) -> pd.DataFrame:
    """Select the occurrences whose window includes an hour from `start` to `end`."""
    return occurrences[occurrences["start"].between(start - (WINDOW_HOURS - 1) * HOUR, end)]


def _smooth_hours(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(1, 1), (0, 0)], mode="edge")
    return (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
