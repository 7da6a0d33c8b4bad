"""The networks' input features. `03_preprocessing` plots them."""

import numpy as np
import pandas as pd

from aqlib.params import check_names
from aqlib.windows import Task

PERIODS = {"hour": 24, "day": 31, "month": 12}
ENCODINGS = ("none", "unencoded", "encoded")


def make_calendar_features(times: pd.Index) -> pd.DataFrame:
    """Return the hour, day and month as integers.

    Parameters
    ----------
    times
        Timestamps, which become the index.

    Returns
    -------
    DataFrame
        Columns `hour`, `day` and `month`.

    Examples
    --------
    >>> make_calendar_features(pd.to_datetime(["2021-03-02 06:00"])).iloc[0].tolist()
    [6, 2, 3]
    """
    return pd.DataFrame({name: getattr(times, name) for name in PERIODS}, index=times)


def make_cyclical_features(times: pd.Index, **periods: int) -> pd.DataFrame:
    """Return sin(2π value / period) and its cosine for the hour, day and month.

    Parameters
    ----------
    times
        Timestamps, which become the index.
    **periods
        Overrides of the periods `hour=24`, `day=31` and `month=12`.

    Returns
    -------
    DataFrame
        Columns `hour_sin`, `day_sin`, `month_sin`, and the same with `_cos`.

    Examples
    --------
    >>> make_cyclical_features(pd.to_datetime(["2021-03-02 06:00"]))["hour_sin"].item()
    1.0
    """
    angles = 2 * np.pi * make_calendar_features(times) / pd.Series(PERIODS | periods)
    return np.sin(angles).add_suffix("_sin").join(np.cos(angles).add_suffix("_cos"))


def make_features(task: Task, encoding: str) -> pd.DataFrame:
    """Return one of the study's three sets of inputs, unscaled.

    Parameters
    ----------
    task
        From `make_task`.
    encoding
        "none" is the pollutant alone. "unencoded" adds the weather and the calendar as integers.
        "encoded" adds the calendar as sines and cosines, and no weather.

    Returns
    -------
    DataFrame
        With the index of `task.inputs`, and the pollutant in the first column.

    Examples
    --------
    >>> import aqlib
    >>> study = aqlib.load_study({"simulated": True})
    >>> task = aqlib.make_task(aqlib.simulate(1, 20), "NO2", study.alsabagh)
    >>> list(aqlib.make_features(task, "encoded"))
    ['NO2', 'hour_sin', 'day_sin', 'month_sin', 'hour_cos', 'day_cos', 'month_cos']
    """
    check_names([encoding], ENCODINGS, "encoding")
    times, history = task.inputs.index, task.inputs[[task.pollutant]]
    if encoding == "encoded":
        return history.join(make_cyclical_features(times))
    if encoding == "unencoded":
        return task.inputs.join(make_calendar_features(times))
    return history
