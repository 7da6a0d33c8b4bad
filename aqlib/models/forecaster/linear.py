"""The linear model: median regression, with weights for each pollutant and lead.

The weights are shrunk towards a damped persistence, so that a few days of history are enough.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aqlib.models.forecaster.panel import LEADS, MAX_HORIZON

REVERSION = 1 - np.exp(-LEADS / 24)
# For the first of `features.SERIES_REGRESSORS`: follow the daily cycle, and revert to recent means.
PROFILE_WEIGHT = 0.7 - 0.3 * np.exp((1 - LEADS) / 4)
PRIOR_WEIGHTS = np.column_stack(
    [PROFILE_WEIGHT, 0.7 * REVERSION, 0 * REVERSION, 0.5 * REVERSION, 0.4 * REVERSION]
)
PRIOR_ERROR = 0.3 * np.sqrt(1 - np.exp(-LEADS / 12))
# The prior's weight in hours of data: largest at the leads where persistence is best.
PRIOR_HOURS = 80 + 1200 / LEADS**1.5
# Adjacent leads share their rows, over a bandwidth that is proportional to the lead.
LEAD_KERNEL = np.exp(-0.5 * (np.log(LEADS[:, None] / LEADS) / 0.12) ** 2)
# An absolute error counts as at most this multiple of the mean absolute error.
MAX_ERROR_RATIO = 10


@dataclass(frozen=True)
class LinearModel:
    weights: np.ndarray  # (lead, pollutant, regressor)
    error: np.ndarray  # (lead, pollutant): the mean absolute error

    @classmethod
    def fit(
        cls,
        regressors: np.ndarray,
        lead_indices: np.ndarray,
        changes: np.ndarray,
        hour_counts: np.ndarray,
    ) -> LinearModel:
        """`hour_counts` is the number of hours in which each pollutant was observed."""
        fits = []
        for pollutant, hour_count in enumerate(hour_counts):
            is_valid = ~np.isnan(changes[..., pollutant])
            x, leads, y = (
                part[:, :, pollutant][is_valid] for part in (regressors, lead_indices, changes)
            )
            fits.append(_fit_median_regression(x, leads, y, hour_count))
        return cls(*(np.stack(part, axis=1).astype(np.float32) for part in zip(*fits, strict=True)))

    def predict(
        self, regressors: np.ndarray, lead_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the median change and its mean absolute error."""
        pollutant = np.arange(self.error.shape[1])
        # A model of format 1 has no weights for the last regressors.
        regressors = regressors[..., : self.weights.shape[2]]
        change = np.einsum("...r,...r->...", regressors, self.weights[lead_indices, pollutant])
        return change, self.error[lead_indices, pollutant]


def _fit_median_regression(
    x: np.ndarray, lead_indices: np.ndarray, y: np.ndarray, hour_count: float
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise the absolute error by iteratively reweighted least squares."""
    regressor_count = x.shape[1]
    prior = np.pad(PRIOR_WEIGHTS, [(0, 0), (0, regressor_count - PRIOR_WEIGHTS.shape[1])])
    order = np.argsort(lead_indices, kind="stable")
    x, lead_indices, y = x[order].astype(float), lead_indices[order], y[order]
    bounds = np.searchsorted(lead_indices, np.arange(MAX_HORIZON + 1))
    spans = [slice(*pair) for pair in pairwise(bounds)]
    row_counts = LEAD_KERNEL @ np.diff(bounds)
    # Consecutive hours are more strongly correlated at longer leads.
    effective_counts = np.minimum(hour_count / np.sqrt(LEADS), row_counts)
    kernel = LEAD_KERNEL / (row_counts + 1e-9)[:, None]
    weights, error = prior, PRIOR_ERROR
    for _ in range(4):
        residuals = np.abs(y - np.einsum("nr,nr->n", x, weights[lead_indices]))
        clipped = np.minimum(residuals, MAX_ERROR_RATIO * error[lead_indices])
        error = kernel @ np.bincount(lead_indices, clipped, MAX_HORIZON)
        error = (effective_counts * error + 5 * PRIOR_ERROR) / (effective_counts + 5)
        weighted = x / np.maximum(residuals / error[lead_indices], 0.3)[:, None]
        gram = np.tensordot(kernel, [weighted[span].T @ x[span] for span in spans], 1)
        moment = kernel @ [weighted[span].T @ y[span] for span in spans]
        penalty = (PRIOR_HOURS * error**2 / (effective_counts + 1e-3) + 1e-9)[:, None]
        system = gram + penalty[..., None] * np.eye(regressor_count)
        weights = np.linalg.solve(system, (moment + penalty * prior)[..., None])[..., 0]
    return weights, error
