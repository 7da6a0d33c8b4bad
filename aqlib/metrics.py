"""The scorer: join forecasts to observations, then evaluate every model on the same rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aqlib.constants import POLLUTANTS, QUANTILES
from aqlib.errors import InputError

# A case is what is forecast; a run is what forecast it.
CASE = ["station", "pollutant", "origin", "time"]
RUN = ["model", "encoding", "seed"]
SCORED_QUANTILES = ["q10", "q50", "q90"]
# These have the pollutant's unit and magnitude, so they are never averaged over pollutants.
SCALE_DEPENDENT_METRICS = ["mae", "mse", "rmse", "bias"]


def join_observations(forecasts: pd.DataFrame, observations: pd.DataFrame) -> pd.DataFrame:
    """Add the observed value to each forecast, and keep the cases that every model forecast.

    Parameters
    ----------
    forecasts : pandas.DataFrame
        A forecast table of one or more models. Include ``persistence`` to get a skill score.
    observations : pandas.DataFrame
        ``station``, ``time`` and a column for each pollutant, as from `aqlib.hourly`.

    Returns
    -------
    pandas.DataFrame
        The rows of `forecasts` that were observed, with the column ``observed``. Within one
        station and pollutant, every model has the same origins and times.

    Raises
    ------
    InputError
        If a ``mean`` is not finite, or a model has two forecasts for one case.

    Examples
    --------
    >>> import aqlib
    >>> times = pd.date_range("2024-01-01", periods=3, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "O3": [10, 20, None]})
    >>> case = {"station": "A", "pollutant": "O3", "origin": times[0], "time": times[1:]}
    >>> forecasts = pd.DataFrame(case | {"model": "mine", "mean": 18.0})
    >>> aqlib.join_observations(forecasts, hourly)[["time", "mean", "observed"]]
                     time  mean  observed
    0 2024-01-01 01:00:00  18.0      20.0
    """
    _check_columns(forecasts, [*CASE, "model", "mean"], "forecasts")
    _check_columns(observations, ["station", "time"], "observations")
    run_keys = [name for name in RUN if name in forecasts]
    if (non_finite := ~np.isfinite(forecasts["mean"])).any():
        models = ", ".join(forecasts.loc[non_finite, "model"].unique())
        raise InputError(f"`mean` is not finite in {non_finite.sum()} forecasts of {models}.")
    if forecasts.duplicated(CASE + run_keys).any():
        raise InputError("The table has two forecasts from one model for the same origin and time.")
    pollutants = [name for name in POLLUTANTS if name in observations]
    targets = observations[observations["time"].isin(forecasts["time"].unique())]
    targets = targets.melt(["station", "time"], pollutants, "pollutant", "observed").dropna()
    if forecasts["mean"].dtype == np.float32:
        # In the forecasts' precision, persistence of a constant series has exactly zero error.
        targets = targets.astype({"observed": np.float32})
    matched = forecasts.merge(targets, on=["station", "pollutant", "time"], validate="m:1")
    # Runs are counted per series, so a model that skips a whole series removes no rows from it.
    run_ids = matched.groupby(run_keys).ngroup()
    run_count = run_ids.groupby([matched["station"], matched["pollutant"]]).transform("nunique")
    forecast_count = matched.groupby(CASE)["mean"].transform("size")
    return matched[forecast_count == run_count].reset_index(drop=True)


def evaluate(matched: pd.DataFrame, by: Sequence[str] = ("station", "pollutant")) -> pd.DataFrame:
    """Score each model in each group.

    Absolute errors (``mae``, ``skill``) judge a model's median, ``q50``, where it has one, and
    otherwise its ``mean``. Squared errors and the other point metrics judge the ``mean``. Each
    metric thus gets the point forecast that minimises it.

    Rows are pooled within a pollutant. If `by` lacks ``pollutant``, the scores are then averaged
    over pollutants, and those in µg/m³ are omitted.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_observations` or `aqlib.backtest.join_baselines`.
    by : sequence of str
        Columns to group by, besides ``model`` (and ``encoding`` and ``seed``, if present).

    Returns
    -------
    pandas.DataFrame
        A row for each group and model, with the row count ``n`` and:

        ``mae``, ``mse``, ``rmse``, ``bias``
            In µg/m³ (squared for ``mse``). The bias is forecast minus observed.
        ``r2``, ``nse``
            The coefficient of determination, which is the Nash–Sutcliffe efficiency.
        ``r2_pearson``, ``willmott``, ``kge``
            The squared correlation, the index of agreement, the Kling–Gupta efficiency of 2009.
        ``skill``
            1 − MAE / MAE of persistence. NaN if persistence is absent or has no error.
        ``quantile_loss``, ``coverage``
            Only if `matched` has quantiles: twice the mean pinball loss of ``q10``, ``q50`` and
            ``q90`` over the mean observation, and the fraction between ``q10`` and ``q90``.

    Examples
    --------
    >>> import aqlib
    >>> times = pd.date_range("2024-01-01", periods=3, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "O3": [10, 20, 30]})
    >>> case = {"station": "A", "pollutant": "O3", "origin": times[0], "time": times[1:]}
    >>> mine = pd.DataFrame(case | {"model": "mine", "horizon": [1, 2], "mean": [17.0, 27.0]})
    >>> both = pd.concat([mine, aqlib.forecast_baselines(mine, hourly, ["persistence"])])
    >>> aqlib.evaluate(aqlib.join_observations(both, hourly))[["model", "n", "mae", "skill"]]
             model  n   mae  skill
    0         mine  2   3.0    0.8
    1  persistence  2  15.0    0.0
    """
    _check_columns(matched, [*by, "pollutant", "model", "mean", "observed"], "matched")
    if matched.empty:
        raise InputError("`matched` has no rows: no forecast has an observation at its time.")
    keys = [name for name in by if name not in RUN] + [name for name in RUN if name in matched]
    pooled_keys = list(dict.fromkeys([*keys, "pollutant"]))
    scores = pd.DataFrame(_score_groups(add_persistence_column(matched), pooled_keys))
    scores = scores.astype(matched.dtypes[pooled_keys].to_dict())
    groups = scores.groupby(keys)
    if "pollutant" in keys:
        return groups.first().reset_index()
    metrics = scores.columns.drop([*pooled_keys, "n", *SCALE_DEPENDENT_METRICS])
    return groups.agg({"n": "sum"} | dict.fromkeys(metrics, "mean")).reset_index()


def add_persistence_column(matched: pd.DataFrame) -> pd.DataFrame:
    """Add the column `persistence`, that model's forecast for the same case, if it is absent."""
    if "persistence" in matched:
        return matched
    reference = matched.loc[matched["model"] == "persistence", [*CASE, "mean"]]
    return matched.merge(reference.rename(columns={"mean": "persistence"}), on=CASE, how="left")


def compute_absolute_errors(matched: pd.DataFrame) -> pd.Series:
    """Return each row's absolute error: that of `q50` where there is one, otherwise of `mean`."""
    median = matched["q50"].fillna(matched["mean"]) if "q50" in matched else matched["mean"]
    return (median - matched["observed"]).abs()


def compute_pinball_loss(observed: Any, predicted: Any, levels: Any) -> Any:
    """Compute max(τe, (τ − 1)e) elementwise, for the error e = observed − predicted.

    Only arithmetic operators are used, so the arguments may be NumPy arrays or Keras tensors.

    Parameters
    ----------
    observed, predicted : array or tensor
        Observations and predicted quantiles. They broadcast against each other and `levels`.
    levels : float or array
        The quantile levels τ, between 0 and 1.

    Returns
    -------
    array or tensor
        The losses, not reduced.

    Examples
    --------
    >>> compute_pinball_loss(10.0, np.array([6.0, 14.0]), 0.75)
    array([3., 1.])
    """
    error = observed - predicted
    return error * (levels - 0.5) + abs(error) * 0.5


def compute_metrics(observed: ArrayLike, mean: ArrayLike) -> dict[str, float]:
    """Compute the metrics of a mean forecast. Those that divide by a zero variance are NaN.

    >>> compute_metrics([1.0, 2.0, 3.0], [2.0, 3.0, 4.0])["r2"]
    -0.5
    """
    observed, predicted = np.asarray(observed, float), np.asarray(mean, float)
    error, observed_mean = predicted - observed, observed.mean()
    mse, observed_std = np.mean(error**2), observed.std() if np.ptp(observed) else np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        covariance = np.mean((observed - observed_mean) * (predicted - predicted.mean()))
        correlation = covariance / (observed_std * predicted.std())
        potential_error = abs(predicted - observed_mean) + abs(observed - observed_mean)
        ratios = [correlation, predicted.std() / observed_std, predicted.mean() / observed_mean]
        r2 = 1 - mse / observed_std**2
        metrics = {
            "mse": mse,
            "rmse": mse**0.5,
            "bias": error.mean(),
            "r2": r2,
            "r2_pearson": correlation**2,
            "nse": r2,
            "willmott": 1 - mse / np.mean(potential_error**2),
            "kge": 1 - np.linalg.norm(np.array(ratios) - 1),
        }
    return {name: float(value) for name, value in metrics.items()}


def _score_groups(matched: pd.DataFrame, keys: list[str]) -> Iterator[dict[str, Any]]:
    """Yield each group's keys and scores. One pollutant is grouped at a time, to limit memory."""
    has_quantiles = matched.filter(SCORED_QUANTILES).count().any()
    for pollutant in matched["pollutant"].unique():
        rows = matched[matched["pollutant"] == pollutant]
        absolute_errors = compute_absolute_errors(rows).to_numpy()
        observed, mean, persistence = rows[["observed", "mean", "persistence"]].to_numpy().T
        quantiles = rows.reindex(columns=SCORED_QUANTILES).to_numpy() if has_quantiles else None
        for key, indices in rows.groupby(keys).indices.items():
            targets = observed[indices]
            mae = absolute_errors[indices].mean(dtype=float)
            persistence_mae = abs(persistence[indices] - targets).mean(dtype=float)
            scores = {"n": len(indices), "mae": mae} | compute_metrics(targets, mean[indices])
            scores["skill"] = 1 - mae / persistence_mae if persistence_mae else np.nan
            if quantiles is not None:
                scores |= _score_quantiles(targets, quantiles[indices])
            yield dict(zip(keys, key, strict=True)) | scores


def _score_quantiles(observed: np.ndarray, quantiles: np.ndarray) -> dict[str, float]:
    """Compute `quantile_loss` and `coverage`, each over the rows that have its quantiles."""
    levels = np.array([QUANTILES[name] for name in SCORED_QUANTILES])
    pinball = compute_pinball_loss(observed[:, None], quantiles, levels).mean(axis=1)
    lower, _, upper = quantiles.T
    covered = ((lower <= observed) & (observed <= upper))[~np.isnan(lower + upper)]
    pinball, level = pinball[~np.isnan(pinball)], observed.mean(dtype=float)
    return {
        "quantile_loss": 2 * pinball.mean() / level if len(pinball) and level > 0 else np.nan,
        "coverage": covered.mean() if len(covered) else np.nan,
    }


def _check_columns(table: pd.DataFrame, required: Sequence[str], parameter: str) -> None:
    if missing := [name for name in required if name not in table]:
        raise InputError(f"`{parameter}` lacks the columns: {', '.join(missing)}.")
