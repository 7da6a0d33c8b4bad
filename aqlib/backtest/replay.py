"""Choose a backtest's origins, and forecast from each with a model that has not seen them."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from aqlib.constants import HOUR, POLLUTANTS
from aqlib.data.quality_control import drop_future_rows
from aqlib.errors import InputError
from aqlib.params import BacktestConfig

if TYPE_CHECKING:
    from aqlib.backtest.regional_model import Model

DEFAULT_TEST_FRACTION = 0.15
# Stations × pollutants × origins × leads. In memory, each million takes over half a gigabyte.
MAX_FORECAST_COUNT = 30_000_000
# In chunks, the forecasts take disk space instead.
MAX_CHUNKED_FORECAST_COUNT = 2_000_000_000


def list_origins(hourly: pd.DataFrame, settings: BacktestConfig) -> pd.DatetimeIndex:
    """List the origins: every `step` hours from `test_from`, while a day is left to score.

    Rows that quality control finds to be from the future do not extend the period.

    Parameters
    ----------
    hourly : pandas.DataFrame
        The readings, from `aqlib.hourly`.
    settings : BacktestConfig
        A study's ``backtest`` section. Without ``test_from``, the last 15 % of the hours that have
        a reading are tested.

    Returns
    -------
    pandas.DatetimeIndex
        The first is also the last hour that the model may be fitted on.

    Examples
    --------
    >>> import aqlib
    >>> settings = aqlib.load_study({"backtest": {"test_from": "2021-01-05 17:00"}}).backtest
    >>> origins = aqlib.backtest.list_origins(aqlib.simulate(stations=1, days=10), settings)
    >>> list(origins.strftime("%d %b %H:%M"))
    ['05 Jan 17:00', '07 Jan 18:00', '09 Jan 19:00']
    """
    if not hourly.filter(POLLUTANTS).count().any():
        raise InputError("The data has no hourly reading of any pollutant.")
    hourly = drop_future_rows(hourly)
    is_valid = hourly.filter(POLLUTANTS).notna()
    hours = pd.DatetimeIndex(hourly["time"][is_valid.any(axis=1)].unique()).sort_values()
    last = hours[-1] - min(settings.horizon, 24) * HOUR
    default_first = min(hours[int(len(hours) * (1 - DEFAULT_TEST_FRACTION))], last)
    first = pd.Timestamp(settings.test_from or default_first)
    if not hours[0] < first <= last:
        raise InputError(
            f"A backtest from {first:%Y-%m-%d %H:%M} needs data both to fit on and to score, but "
            f"the readings run from {hours[0]:%Y-%m-%d %H:%M} to {hours[-1]:%Y-%m-%d %H:%M}. "
            "Choose another start, or export a longer period."
        )
    if (first - hours[0]) % HOUR:
        raise InputError(f"A backtest must start on the hourly grid, not at {first:%H:%M}.")
    origins = pd.date_range(first, last, freq=pd.Timedelta(hours=min(settings.step, 10**6)))
    _check_forecast_count(hourly, origins, settings.horizon, MAX_CHUNKED_FORECAST_COUNT)
    return origins


def count_forecasts(hourly: pd.DataFrame, origins: pd.DatetimeIndex, horizon: int) -> int:
    return len(origins) * horizon * hourly["station"].nunique() * hourly.filter(POLLUTANTS).shape[1]


def replay_forecasts(
    model: Model, hourly: pd.DataFrame, origins: pd.DatetimeIndex, horizon: int, **inputs: Any
) -> pd.DataFrame:
    """Forecast from past origins, refusing a model that was fitted on hours after the first.

    Parameters
    ----------
    model : aqlib.Forecaster
        Fitted up to the first origin at most.
    hourly : pandas.DataFrame
        The readings as published. The model applies quality control.
    origins : pandas.DatetimeIndex
        From `list_origins`.
    horizon : int
        The longest lead, in hours.
    **inputs
        Passed to `aqlib.Forecaster.predict`, such as ``weather_forecasts`` and ``events``.

    Returns
    -------
    pandas.DataFrame
        The forecast table.
    """
    if model.fitted_until > origins.min():
        raise InputError(
            f"The model was fitted up to {model.fitted_until:%Y-%m-%d %H:%M}, after the first "
            f"origin ({origins.min():%Y-%m-%d %H:%M}). Fit it again, up to that origin."
        )
    advice = " `aq backtest` works in chunks, and has a higher limit."
    _check_forecast_count(hourly, origins, horizon, MAX_FORECAST_COUNT, advice)
    return model.predict(hourly, origins, horizon, **inputs)


def _check_forecast_count(
    hourly: pd.DataFrame, origins: pd.DatetimeIndex, horizon: int, limit: int, advice: str = ""
) -> None:
    if (count := count_forecasts(hourly, origins, horizon)) > limit:
        raise InputError(
            f"This backtest would make {count:,} forecasts; the limit is {limit:,}. "
            f"Choose a longer step, a shorter horizon or a later start.{advice}"
        )
