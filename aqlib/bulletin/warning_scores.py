"""Scores for yes-or-no warnings, for their probabilities, and FAIRMODE's forecast objective."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# FAIRMODE's daily figure for each pollutant, and its threshold in µg/m³.
FAIRMODE_THRESHOLDS = {
    "PM2.5": ("mean", 25),
    "PM10": ("mean", 50),
    "NO2": ("max_1h", 200),
    "O3": ("max_8h", 120),
}
# FAIRMODE's measurement uncertainty: relative uncertainty, reference value (µg/m³), and the
# share of the uncertainty that does not depend on concentration.
UNCERTAINTY = {
    "PM2.5": (0.36, 25, 0.50),
    "PM10": (0.28, 50, 0.25),
    "NO2": (0.24, 200, 0.20),
    "O3": (0.18, 120, 0.79),
}


def compute_contingency(warned: ArrayLike, happened: ArrayLike) -> dict[str, float]:
    """Compute the counts, probability of detection, false alarm ratio and critical success index.

    >>> compute_contingency([1, 1, 0, 0], [1, 0, 1, 0])["csi"]
    0.3333333333333333
    """
    predicted, observed = _check_finite(warned) > 0, _check_finite(happened) > 0
    hits = int((predicted & observed).sum())
    misses, false_alarms = int(observed.sum()) - hits, int(predicted.sum()) - hits
    return {
        "hits": hits,
        "misses": misses,
        "false_alarms": false_alarms,
        "pod": _divide_or_nan(hits, hits + misses),
        "far": _divide_or_nan(false_alarms, hits + false_alarms),
        "csi": _divide_or_nan(hits, hits + misses + false_alarms),
    }


def compute_brier_skill(probability: ArrayLike, happened: ArrayLike, base_rate: ArrayLike) -> float:
    """Compute the Brier skill score: 1 is perfect, and 0 is no better than `base_rate`."""
    observed = _check_finite(happened)
    errors = [np.sum((_check_finite(p) - observed) ** 2) for p in (probability, base_rate)]
    return 1 - _divide_or_nan(*errors)


def compute_reliability(probability: ArrayLike, happened: ArrayLike, bins: int = 5) -> pd.DataFrame:
    """Compute each probability bin's mean probability, observed frequency and count."""
    cases = pd.DataFrame(
        {"probability": _check_finite(probability), "frequency": _check_finite(happened)}
    )
    bands = cases.groupby(np.minimum(np.floor(cases["probability"] * bins + 1e-9), bins - 1))
    return bands.mean().assign(n=bands.size()).reset_index(drop=True)


def compute_uncertainty(pollutant: str, concentration: ArrayLike) -> np.ndarray:
    """Compute FAIRMODE's uncertainty of a measurement, in µg/m³."""
    relative, reference, fixed = UNCERTAINTY[pollutant]
    return relative * np.sqrt(
        (1 - fixed**2) * _check_finite(concentration) ** 2 + (fixed * reference) ** 2
    )


def compute_forecast_objective(
    pollutant: str, forecast: ArrayLike, observed: ArrayLike, persistence: ArrayLike
) -> dict[str, float]:
    """Compute one station's RMSE over persistence's: FAIRMODE's `mqi`, and the plain `ratio`.

    FAIRMODE adds the measurement's uncertainty to persistence's error, so that persistence itself
    passes (`mqi` <= 1). Only `ratio` says whether a forecast beats it.
    """
    error = np.linalg.norm(_check_finite(forecast) - _check_finite(observed))
    persistence_error = np.abs(_check_finite(persistence) - _check_finite(observed))
    return {
        "mqi": _divide_or_nan(
            error, np.linalg.norm(persistence_error + compute_uncertainty(pollutant, persistence))
        ),
        "ratio": _divide_or_nan(error, np.linalg.norm(persistence_error)),
    }


def compute_90th_percentile(by_station: ArrayLike) -> float:
    """Compute FAIRMODE's figure for a network, which passes when nine stations in ten do."""
    return float(
        np.quantile(np.asarray(by_station, float), 0.9, method="interpolated_inverted_cdf")
    )


def _check_finite(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    if np.isnan(array).any():
        raise ValueError("Cannot score a missing value: drop those rows for every model first.")
    return array


def _divide_or_nan(numerator: float | np.floating, denominator: float | np.floating) -> float:
    return float(numerator / denominator) if denominator else np.nan
