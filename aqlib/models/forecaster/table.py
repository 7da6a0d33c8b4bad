"""Convert arrays of forecasts to the forecast table."""

import numpy as np
import pandas as pd


def make_forecast_table(
    model: str,
    origins: pd.DatetimeIndex,
    stations: list[str],
    pollutants: list[str],
    columns: dict[str, np.ndarray],
) -> pd.DataFrame:
    """Build a forecast table from arrays.

    Parameters
    ----------
    model
        The value of the `model` column.
    origins, stations, pollutants
        The labels of the arrays' first three axes.
    columns
        `mean` and optionally quantiles, each of shape (origin, station, pollutant, lead).

    Returns
    -------
    pandas.DataFrame
        One row for each element whose `mean` is not NaN.
    """
    is_valid = ~np.isnan(columns["mean"])
    origin, station, pollutant, lead = np.nonzero(is_valid)
    keys = {
        "station": pd.array(stations, "str").take(station),
        "pollutant": pd.array(pollutants, "str").take(pollutant),
        "model": model,
        "origin": origins[origin],
        "time": origins[origin] + (lead + 1).astype("timedelta64[h]"),
        "horizon": lead + 1,
    }
    return pd.DataFrame(keys | {name: values[is_valid] for name, values in columns.items()})
