"""Compare two models' absolute errors, with an interval that allows for correlated origins."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from aqlib.backtest.scores import label_lead_days
from aqlib.metrics import compute_absolute_errors
from aqlib.significance import compute_pooled_gain

# With fewer days that have an origin, the interval is far too narrow, and none is given.
MIN_ORIGIN_COUNT = 15


def compare_models(matched: pd.DataFrame, model: str, over: str) -> dict[str, float]:
    """Compute the fraction of another model's MAE that `model` saves.

    The gain is pooled over stations and averaged over pollutants. Stations share their weather,
    and origins on one day their targets, so the interval counts each day's origins as one case.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_baselines`, or the totals by date from `load_replayed`.
    model, over : str
        The model to judge, and the model to compare it with.

    Returns
    -------
    dict
        ``gain``, its 95 % interval ``low`` to ``high``, and the two-sided ``p``. The last three
        are NaN if fewer than `MIN_ORIGIN_COUNT` days have an origin.
    """
    return _compute_gain(_sum_errors(matched[matched["model"].isin([model, over])]), model, over)


def compare_by_lead(matched: pd.DataFrame, model: str = "forecaster") -> pd.DataFrame:
    """Compare `model` with each other model at each lead.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_baselines`, or the totals by date from `load_replayed`.
    model : str
        The model to judge.

    Returns
    -------
    pandas.DataFrame
        ``horizon``, ``over`` and the values of `compare_models`.
    """
    return pd.DataFrame(
        {"horizon": lead, "over": rival} | _compute_gain(errors, model, rival)
        for lead, errors in _sum_errors(matched, ["horizon"]).groupby("horizon")
        for rival in errors.columns.drop(model)
    )


def compare_by_day(matched: pd.DataFrame, model: str = "forecaster") -> pd.DataFrame:
    """Compare `model` with each other model over each day of leads, overall and by pollutant.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_baselines`, or the totals by date from `load_replayed`.
    model : str
        The model to judge.

    Returns
    -------
    pandas.DataFrame
        ``pollutant`` (``all`` for the average), ``day`` (1 for leads of 1 to 24 h), ``leads``,
        ``over`` and the values of `compare_models`.
    """
    labels = label_lead_days(matched["horizon"])
    sums = _sum_errors(matched.assign(day=(matched["horizon"] + 23) // 24), ["day"])
    return pd.DataFrame(
        {"pollutant": pollutant, "day": day, "leads": labels[day], "over": rival}
        | _compute_gain(errors, model, rival)
        for pollutant, rows in [("all", sums), *sums.groupby("pollutant")]
        for day, errors in rows.groupby("day")
        for rival in errors.columns.drop(model)
    )


def _sum_errors(matched: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Sum absolute errors by the origin's date, `by` and pollutant, with a column a model."""
    parts = []
    for pollutant in matched["pollutant"].unique():  # one at a time, to limit memory
        rows = matched[matched["pollutant"] == pollutant]
        keys = [rows["origin"].dt.normalize(), *(rows[key] for key in [*by, "pollutant", "model"])]
        errors = (
            rows["absolute_error"] if "absolute_error" in rows else compute_absolute_errors(rows)
        )
        parts.append(errors.astype(float).groupby(keys).sum())
    return pd.concat(parts).unstack("model")


def _compute_gain(sums: pd.DataFrame, model: str, over: str) -> dict[str, float]:
    levels = [name for name in sums.index.names if name not in ("origin", "pollutant")]
    errors, reference = (
        sums[name].droplevel(levels).unstack("pollutant", fill_value=0) for name in (model, over)
    )
    pollutants = reference.columns[reference.sum() > 0]
    result = compute_pooled_gain(errors[pollutants], reference[pollutants])
    if len(errors) < MIN_ORIGIN_COUNT:
        result |= dict.fromkeys(["low", "high", "p"], np.nan)
    return result
