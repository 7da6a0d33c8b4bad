"""Blend weights, interval widths and path ranks, fitted on held-out forecasts."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import stats

from aqlib.metrics import compute_pinball_loss
from aqlib.models.forecaster.network import LEVELS, MEDIAN_INDEX
from aqlib.models.forecaster.panel import LEADS, MAX_HORIZON

PATH_COUNT = 200
# Parameters are fitted for these half-open ranges of leads, and interpolated between them.
BAND_EDGES = np.array([1, 2, 4, 8, 16, 32, 64, MAX_HORIZON + 1])
# The future differs from the training period more than its held-out weeks do.
DRIFT_INFLATION = 1 + 0.02 * np.log(LEADS)
NORMAL_SCORES = stats.norm.ppf(LEVELS)


@dataclass(frozen=True)
class Calibration:
    """How to combine a baseline forecast with a candidate that may improve on it."""

    blend_weight: np.ndarray  # (lead,): the candidate's weight
    interval_scale: np.ndarray  # (lead, pollutant, quantile): on the distance from the median
    path_ranks: np.ndarray  # (path, lead, pollutant): a path's rank among the paths

    @classmethod
    def fit(
        cls,
        baseline: np.ndarray,
        candidate: np.ndarray,
        observed: np.ndarray,
        day_count: int,
        generator: np.random.Generator,
        inflation: np.ndarray = DRIFT_INFLATION,
        max_blend_weight: float = 1,
    ) -> Calibration:
        """Fit on forecasts of shape (row, lead, pollutant, quantile) from `day_count` days."""
        bands = [slice(low - 1, high - 1) for low, high in pairwise(BAND_EDGES)]
        blend_weight = _interpolate_bands(
            [
                _fit_blend_weight(
                    baseline[:, band], candidate[:, band], observed[:, band], day_count
                )
                for band in bands
            ]
        )
        blend_weight = blend_weight.clip(max=max_blend_weight)
        blend = baseline + blend_weight[:, None, None] * (candidate - baseline)
        interval_scale = _interpolate_bands(
            [
                [
                    _fit_interval_scale(blend[:, band, index], observed[:, band, index], day_count)
                    for index in range(observed.shape[2])
                ]
                for band in bands
            ]
        )
        interval_scale *= inflation[:, None, None]
        errors = (observed - blend[..., MEDIAN_INDEX]) / (blend[..., -2] - blend[..., 1] + 1e-6)
        return cls(blend_weight, interval_scale, _sample_path_ranks(errors, day_count, generator))

    def apply(self, baseline: np.ndarray, candidate: np.ndarray) -> np.ndarray:
        horizon = baseline.shape[1]
        blend = baseline + self.blend_weight[:horizon, None, None] * (candidate - baseline)
        median = blend[..., MEDIAN_INDEX, None]
        return np.sort(median + self.interval_scale[:horizon] * (blend - median))


def interpolate_quantiles(quantiles: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Interpolate and extrapolate quantiles linearly in the normal score.

    `quantiles` has shape (..., quantile) and `levels` has shape (..., level).
    """
    scores = stats.norm.ppf(levels).astype(np.float32)
    result = np.broadcast_to(quantiles[..., :1], (*quantiles.shape[:-1], scores.shape[-1])).copy()
    score_steps, quantile_steps = np.diff(NORMAL_SCORES), np.diff(quantiles)
    for index, score_step in enumerate(score_steps):
        low = -np.inf if index == 0 else 0
        high = np.inf if index == len(score_steps) - 1 else 1
        fraction = (scores - float(NORMAL_SCORES[index])) / float(score_step)
        result += quantile_steps[..., index, None] * np.clip(fraction, low, high)
    return result


def _interpolate_bands(band_values: list) -> np.ndarray:
    centres = np.log(BAND_EDGES[:-1] * (BAND_EDGES[1:] - 1)) / 2
    weights = np.array([np.interp(np.log(LEADS), centres, row) for row in np.eye(len(centres))])
    return np.tensordot(weights.T, band_values, 1).astype(np.float32)


def _fit_blend_weight(
    baseline: np.ndarray, candidate: np.ndarray, observed: np.ndarray, day_count: int
) -> float:
    is_valid = ~np.isnan(observed)
    if not is_valid.any():
        return 0.0
    residual = observed[is_valid][:, None] - baseline[is_valid]
    shift = (candidate - baseline)[is_valid]
    weights = np.linspace(0, 1, 6, dtype=np.float32)
    losses = [compute_pinball_loss(residual, weight * shift, LEVELS).mean() for weight in weights]
    # Each row is one member's forecast. The members' errors partly cancel, so their mean gets more.
    best_weight = min(1.25 * weights[np.argmin(losses)], 1)
    return float((day_count * best_weight + 20 * 0.5) / (day_count + 20))


def _fit_interval_scale(quantiles: np.ndarray, observed: np.ndarray, day_count: int) -> np.ndarray:
    """Find the factors that put the nominal share of observations beyond each quantile."""
    is_valid = ~np.isnan(observed)
    factors = np.ones(len(LEVELS))
    if is_valid.sum() < 20:
        return factors
    quantiles, residual = quantiles[is_valid], (observed - quantiles[..., MEDIAN_INDEX])[is_valid]
    for index, level in enumerate(LEVELS):
        if index != MEDIAN_INDEX:
            distance = np.abs(quantiles[:, index] - quantiles[:, MEDIAN_INDEX]) + 1e-6
            factors[index] = np.quantile(residual / distance, level) * np.sign(level - 0.5)
    # A few weeks estimate an interval's width better than its skew.
    factors = (factors + np.mean([factors, factors[::-1]], axis=0)) / 2
    return (day_count * factors.clip(0.3, 3) + 10) / (day_count + 10)


def _sample_path_ranks(
    errors: np.ndarray, day_count: int, generator: np.random.Generator
) -> np.ndarray:
    """Sample a Gaussian copula with the errors' correlation across leads and pollutants."""
    # The prior, for short histories: errors that decorrelate in about half a day.
    correlation = np.exp(-np.abs(np.log(LEADS[:, None] + 8) - np.log(LEADS + 8)) / 0.8)
    noise = generator.standard_normal((PATH_COUNT, *errors.shape[1:]))
    samples = np.linalg.cholesky(correlation) @ noise
    if len(errors):
        counts = (~np.isnan(errors)).sum(axis=0)
        ranks = stats.rankdata(errors, axis=0, nan_policy="omit")
        scores = np.nan_to_num(stats.norm.ppf(ranks / (counts + 1))) / np.sqrt(counts + 1)
        empirical = np.tensordot(generator.standard_normal((PATH_COUNT, len(errors))), scores, 1)
        samples = np.sqrt(day_count) * empirical + np.sqrt(5) * samples
    return samples.argsort(axis=0).argsort(axis=0).astype(np.int16)
