"""Averaging and completeness rules, on arrays whose last axis is consecutive hours."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Average:
    """One rule from `params/indices.yml`, whose header explains the fields."""

    name: str
    hours: int
    needed: int
    starts: tuple[int, int] = (0, 0)
    windows: int = 1
    nowcast: bool = False

    def __str__(self) -> str:
        return {24: "daily mean", 1: "highest hour"}.get(
            self.hours, f"highest {self.hours}-hour mean"
        )

    def compute_daily(self, values: np.ndarray, day_indices: ArrayLike | None = None) -> np.ndarray:
        """Compute each day's figure from whole days of hours; NaN if the day is incomplete."""
        if day_indices is None:
            midnights = np.arange(0, values.shape[-1], 24)
        else:
            midnights = 24 * np.asarray(day_indices)
        window_starts = midnights[:, None] + np.arange(self.starts[0], self.starts[1] + 1)
        means = self._compute_means(values, window_starts)
        is_complete = np.isfinite(means).sum(axis=-1) >= self.windows
        return np.where(is_complete, np.fmax.reduce(means, axis=-1), np.nan)

    def compute_daily_lower_bound(
        self, values: np.ndarray, day_indices: ArrayLike | None = None
    ) -> np.ndarray:
        """Compute the least that each day's figure can be, with zero for the missing hours."""
        rule = replace(self, windows=1)
        return np.fmax(
            rule.compute_daily(values, day_indices),
            rule.compute_daily(np.nan_to_num(values), day_indices),
        )

    def compute_running(self, values: np.ndarray) -> np.ndarray:
        """Compute the average that ends with each hour."""
        if self.nowcast:
            return self._compute_nowcast(values)
        return self._compute_means(values, np.arange(values.shape[-1]) - self.hours + 1)

    def _compute_means(self, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        # Copy only the hours in use, with hours as the first axis, so that sums are contiguous.
        hours = np.arange(starts.min(initial=values.shape[-1]), starts.max(initial=0) + self.hours)
        in_range = (hours >= 0) & (hours < values.shape[-1])
        rows = np.full((len(hours), *values.shape[:-1]), np.nan)
        rows[in_range] = np.moveaxis(values, -1, 0)[hours[in_range]]
        valid = np.isfinite(rows)
        rows[~valid] = 0
        first = np.searchsorted(hours, starts)
        total = sum(rows[first + hour] for hour in range(self.hours))
        count = sum((valid[first + hour] for hour in range(self.hours)), np.int8(0))
        means = np.where(count >= self.needed, total / np.maximum(count, 1), np.nan)
        return np.moveaxis(means, range(starts.ndim), range(-starts.ndim, 0))

    def _compute_nowcast(self, values: np.ndarray) -> np.ndarray:
        """Compute the EPA's PM NowCast, whose weights decay faster when the values vary more."""
        widths = [(0, 0)] * (values.ndim - 1) + [(self.hours - 1, 0)]
        padded = np.pad(np.asarray(values, float), widths, constant_values=np.nan)
        recent = np.lib.stride_tricks.sliding_window_view(padded, self.hours, axis=-1)[..., ::-1]
        valid = np.isfinite(recent)
        low, high = np.fmin.reduce(recent, axis=-1), np.fmax.reduce(recent, axis=-1)
        decay = np.divide(low, high, out=np.ones_like(low), where=high > 0)
        weights = np.maximum(decay, 0.5)[..., None] ** np.arange(self.hours) * valid
        total = np.nansum(weights * recent, axis=-1)
        is_complete = valid[..., :3].sum(axis=-1) >= self.needed
        result = np.full_like(total, np.nan)
        return np.divide(total, weights.sum(axis=-1), out=result, where=is_complete)
