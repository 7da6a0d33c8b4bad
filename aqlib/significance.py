"""Is one forecast better than another? Paired comparisons that allow for autocorrelation.

`compute_gain` compares the losses of one series and `compute_pooled_gain` those of several.
`adjust_p_values` and `classify_outcomes` then correct for the number of comparisons.
"""

from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

__all__ = ["adjust_p_values", "classify_outcomes", "compute_gain", "compute_pooled_gain"]

CONFIDENCE = 0.95


def compute_gain(losses: ArrayLike, reference: ArrayLike) -> dict[str, float]:
    """Compute the fraction of a reference's mean loss that a model saves.

    Parameters
    ----------
    losses, reference : array
        The model's and the reference's losses on the same cases, in time order.

    Returns
    -------
    dict
        ``gain``, which is 1 − mean(losses) / mean(reference); its 95 % interval ``low`` to
        ``high``, by the delta method; and ``p``, of Diebold and Mariano's two-sided test. All are
        NaN if the reference has no loss.

    Examples
    --------
    >>> compute_gain([1.0, 2.0, 1.0, 2.0], [2.0, 4.0, 2.0, 4.0])["gain"]
    0.5
    """
    losses, reference = np.asarray(losses, float), np.asarray(reference, float)
    if not reference.mean() > 0:
        return dict.fromkeys(["gain", "low", "high", "p"], np.nan)
    ratio, difference = losses.mean() / reference.mean(), losses - reference
    critical_value = NormalDist().inv_cdf(0.5 + CONFIDENCE / 2)
    half_width = critical_value * compute_standard_error(losses - ratio * reference)
    low, high = 1 - ratio + np.array([-half_width, half_width]) / reference.mean()
    if standard_error := compute_standard_error(difference):
        p = 2 * NormalDist().cdf(-abs(difference.mean()) / standard_error)
    else:
        p = float(not difference.any())
    return {"gain": float(1 - ratio), "low": float(low), "high": float(high), "p": p}


def compute_standard_error(series: np.ndarray) -> float:
    """Compute the standard error of the mean by Newey and West's estimator, with √n lags."""
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    long_run_sum = S_hac_simple(series - series.mean(), nlags=int(np.sqrt(len(series)))).item()
    return float(np.sqrt(max(long_run_sum, 0)) / len(series))


def compute_pooled_gain(losses: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    """Compute the mean gain over several series.

    Stations share their weather, so series are summed at each time, not counted as independent.

    Parameters
    ----------
    losses, reference : pandas.DataFrame
        A row for each time, in order, and a column for each series.

    Returns
    -------
    dict
        As `compute_gain`.
    """
    weights = 1 / reference.sum()
    return compute_gain((losses * weights).sum(axis=1), (reference * weights).sum(axis=1))


def adjust_p_values(p_values: pd.Series) -> pd.Series:
    """Correct p-values for their number, by Holm's method.

    Parameters
    ----------
    p_values : pandas.Series
        One for each test. NaN is not counted as a test.

    Returns
    -------
    pandas.Series
        The adjusted values, with the same index.
    """
    from statsmodels.stats.multitest import multipletests

    valid = p_values.dropna()
    adjusted = multipletests(valid, method="holm")[1] if len(valid) else []
    return pd.Series(adjusted, valid.index, float).reindex(p_values.index)


def classify_outcomes(scores: pd.DataFrame, measure: str = "mse_skill") -> pd.Series:
    """Classify each row against persistence, at the 5 % level corrected over all the rows.

    Parameters
    ----------
    scores : pandas.DataFrame
        A score table with the column `measure` and its p-value, named with the suffix ``_p``.
    measure : str
        ``mse_skill`` or ``skill``.

    Returns
    -------
    pandas.Series
        ``better``, ``worse`` or ``no clear difference``.
    """
    is_significant = adjust_p_values(scores[f"{measure}_p"]) < 1 - CONFIDENCE
    direction = pd.Series(np.where(scores[measure] > 0, "better", "worse"), scores.index)
    return direction.where(is_significant, "no clear difference")
