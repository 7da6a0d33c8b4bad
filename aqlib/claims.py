"""The rule that turns a printed figure and our range over seeds into a verdict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

__all__ = ["VERDICTS", "assign_verdicts", "compute_implied_variance"]

VERDICTS = (
    "reproduced",
    "close",
    "not reproduced",
    "inconsistent in the paper",
    "not testable here",
)
ERROR_METRICS = ("mae", "mse", "rmse")


def assign_verdicts(claims: pd.DataFrame, tolerance: Mapping[str, Any]) -> pd.DataFrame:
    """Compare each claim with our result.

    Parameters
    ----------
    claims
        A row for each claim, with `ours`, `low`, `high` and `persistence`, and either `printed`
        with a `metric`, or `holds`, a list of the lowest and highest value that satisfy it.
        Text in `conflict` or `untestable` overrides the numbers.
    tolerance
        The `tolerance` section of `params/claims.yml`.

    Returns
    -------
    DataFrame
        `claims` with `verdict`, and `persistence_too`: whether persistence would also have
        reproduced a reproduced claim.

    Examples
    --------
    >>> claim = {"metric": "r2", "printed": 0.92, "ours": 0.9, "low": 0.89, "high": 0.91}
    >>> claim |= dict.fromkeys(["persistence", "holds", "conflict", "untestable"], np.nan)
    >>> tolerance = {"absolute": {"r2": [0.005, 0.02]}}
    >>> assign_verdicts(pd.DataFrame([claim]), tolerance)["verdict"].item()
    'close'
    """
    verdicts, persistence_too = [], []
    for claim in claims.itertuples():
        if pd.notna(claim.conflict):
            verdict = "inconsistent in the paper"
        elif pd.notna(claim.untestable) or pd.isna(claim.ours):
            verdict = "not testable here"
        elif isinstance(claim.holds, list):
            lowest, highest = claim.holds
            overlaps = claim.low <= highest and claim.high >= lowest
            verdict = VERDICTS[0 if lowest <= claim.ours <= highest else 1 if overlaps else 2]
            persistence_passes = lowest <= claim.persistence <= highest
        else:
            absolute = tolerance["absolute"].get(claim.metric)
            limits = absolute or np.multiply(tolerance["relative"][claim.metric], claim.printed)
            distance = max(claim.low - claim.printed, claim.printed - claim.high, 0)
            verdict = VERDICTS[int(np.searchsorted(limits, distance))]
            sign = 1 if claim.metric in ERROR_METRICS else -1
            persistence_passes = sign * (claim.persistence - claim.printed) <= limits[0]
        verdicts.append(verdict)
        persistence_too.append(verdict == "reproduced" and bool(persistence_passes))
    return claims.assign(verdict=verdicts, persistence_too=persistence_too)


def compute_implied_variance(
    mse: pd.Series, r2: pd.Series, precision: float = 0.001
) -> pd.DataFrame:
    """Return the test variance MSE / (1 − R²) that printed scores imply.

    Parameters
    ----------
    mse, r2
        Scores on the same test rows.
    precision
        The uncertainty of `r2`: one unit in its last printed digit.

    Returns
    -------
    DataFrame
        Columns `variance`, `min_variance` and `max_variance`.

    Examples
    --------
    >>> compute_implied_variance(pd.Series([6.0]), pd.Series([0.995])).round().iloc[0].tolist()
    [1200.0, 1000.0, 1500.0]
    """
    return pd.DataFrame(
        {
            "variance": mse / (1 - r2),
            "min_variance": mse / (1 - r2 + precision),
            "max_variance": mse / (1 - r2 - precision),
        }
    )
