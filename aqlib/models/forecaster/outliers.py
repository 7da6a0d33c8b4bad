"""Find the hours in which one series departs from all the others of its pollutant.

Such hours are hidden from the fit and from the other series' forecasts. The series' own forecast
still uses them, since the departure may be real.
"""

import numpy as np

from aqlib.models.forecaster.panel import Panel, compute_absolute_changes, compute_trailing_means

# Thresholds on square roots divided by the series' median, relative to the most extreme other
# station. With no other station, `MAX_LEVEL_ALONE` applies to the median itself.
MAX_LEVEL_RATIO, MAX_LEVEL_ALONE, MIN_LEVEL_RATIO, MAX_CHANGE_RATIO = 2.0, 8.0, 0.15, 2.5
MIN_REFERENCE_CHANGE = 0.08


def find_outliers(panel: Panel, median_roots: np.ndarray) -> np.ndarray:
    """Flag readings from their own hour and earlier ones; the shape is that of `panel.values`."""
    is_outlier = np.zeros(panel.values.shape, bool)
    for index in range(is_outlier.shape[2]):
        levels = panel.roots[..., index] / median_roots[:, index]
        # Comparisons with NaN are false, so a rule without a reference does not apply.
        highest_other = _find_second_largest(levels)
        limit = np.where(
            np.isnan(highest_other), MAX_LEVEL_ALONE, MAX_LEVEL_RATIO * highest_other.clip(1)
        )
        is_high = levels > limit

        means = compute_trailing_means(levels, 6, 1)
        lowest_other = -_find_second_largest(-means)
        is_low = (means < MIN_LEVEL_RATIO * lowest_other) & (lowest_other > 0.4)

        changes = compute_absolute_changes(np.where(is_high, np.nan, levels), 1)
        changes = compute_trailing_means(changes, 24, 6)
        reference = _find_second_largest(changes).clip(MIN_REFERENCE_CHANGE)
        is_noisy = changes > MAX_CHANGE_RATIO * reference
        is_outlier[..., index] = (is_high | is_low | is_noisy) & ~np.isnan(levels)
    return is_outlier


def _find_second_largest(values: np.ndarray) -> np.ndarray:
    """Reduce (hour, station) to (hour, 1); NaN where fewer than two stations have a value."""
    if values.shape[1] < 2:
        return np.full_like(values, np.nan)
    return -np.sort(-values, axis=1)[:, 1:2]
