"""Score tables formatted for display."""

import pandas as pd

from aqlib.constants import POLLUTANTS
from aqlib.metrics import evaluate
from aqlib.plots.style import format_label
from aqlib.significance import classify_outcomes


def format_table(table: pd.DataFrame, digits: int = 3) -> pd.DataFrame:
    """Format scores with display names, fixed decimals, and a dash for NaN.

    Parameters
    ----------
    table
        Scores. Index levels named `model` or `pollutant` get display names too.
    digits
        The number of decimals.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> format_table(pd.DataFrame({"mae": [1.234, None]}), 1).to_dict("list")
    {'MAE': ['1.2', '–']}
    """
    decimals = table.select_dtypes("floating").map(f"{{:z.{digits}f}}".format, na_action="ignore")
    table = table.assign(**decimals.astype("str").fillna("–"))
    for level in {"model", "pollutant"} & set(table.index.names):
        table = table.rename(index=format_label, level=level)
    return table.rename(columns=format_label).rename_axis(columns=None)


def format_run_names(scores: pd.DataFrame) -> pd.Series:
    """Return a label, such as "DNN encoded" or "persistence", for each row of `scores`."""
    encoding = scores["encoding"].replace("none", "")
    return (scores["model"].map(format_label) + " " + encoding).str.strip()


def format_station_scores(scores: pd.DataFrame, metric: str = "r2") -> pd.DataFrame:
    """Tabulate one station's `metric` by protocol and model (rows) and pollutant (columns)."""
    table = scores.assign(model=format_run_names(scores)).pivot_table(
        metric, ["protocol", "model"], "pollutant", dropna=False
    )
    table = table[[name for name in POLLUTANTS if name in table]].rename_axis(columns=None)
    return table.rename(columns=format_label).round(3)


def format_standings(fits: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each model's median skill in `fits`, and its significant wins and losses."""
    runs = format_run_names(fits)
    columns = {("", "series"): fits.groupby(runs).size()}
    for error, measure in ("squared error", "mse_skill"), ("absolute error", "skill"):
        columns[error, "median saved (%)"] = (100 * fits[measure].groupby(runs).median()).round(1)
        outcomes = classify_outcomes(fits, measure)
        for side in "better", "worse":
            columns[error, f"clearly {side}"] = (outcomes == side).groupby(runs).sum()
    return pd.DataFrame(columns).rename_axis(None)


def format_test_rows(matched: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each task's test row count and persistence's RMSE, which no CPU changes."""
    keys = ["protocol", "station", "pollutant"]
    scores = evaluate(matched[matched["model"] == "persistence"], keys).set_index(keys)
    columns = {"n": "test rows", "rmse": "RMSE of persistence (µg/m³)"}
    return format_table(scores[list(columns)].rename(columns=columns), 2)


def format_seed_means(scores: pd.DataFrame) -> pd.DataFrame:
    """Tabulate one data set's `scores` by model and protocol, averaged over seeds."""
    metrics = ["mse", "rmse", "mae", "r2"]
    table = scores.groupby(["model", "protocol"])[metrics].mean().unstack().swaplevel(axis=1)
    table = table[["paper", "strict"]].sort_values(("paper", "mse"))
    return table.rename(index=format_label, columns=format_label).rename_axis(None).round(3)
