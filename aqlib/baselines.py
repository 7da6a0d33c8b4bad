"""The baselines: persistence, the same hour yesterday, climatology and recent climatology.

`forecast_baselines` returns a forecast table. The other functions each forecast one series, which
is indexed by sorted, unique timestamps and has NaN where there is no reading.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from aqlib.constants import DAY, FORECAST_COLUMNS, QUANTILES
from aqlib.params import check_names

BASELINES = ("persistence", "yesterday", "climatology", "recent_climatology")
MIN_CLIMATOLOGY_COUNT = 20
RECENT_DAY_COUNT = 28
MIN_RECENT_COUNT = 7
_STATISTICS = ["mean", *QUANTILES]
_LEVELS = list(QUANTILES.values())


def forecast_baselines(
    forecasts: pd.DataFrame,
    hourly: pd.DataFrame,
    models: Sequence[str] = BASELINES,
    held_back: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Forecast the cases of a forecast table with each baseline.

    ``persistence`` repeats the last reading, and ``yesterday`` the last reading at the same hour
    of the day. ``climatology`` is the distribution at that hour and season up to the first origin,
    and ``recent_climatology`` that at that hour in the four weeks up to each origin. A baseline
    with too few readings falls back to climatology, and then to persistence.

    Parameters
    ----------
    forecasts : pandas.DataFrame
        A forecast table. Only its stations, pollutants, origins, times and horizons are used.
    hourly : pandas.DataFrame
        The readings that the baselines may use, as from `aqlib.hourly`.
    models : sequence of str
        The baselines to compute; by default all four.
    held_back : pandas.DataFrame, optional
        From `aqlib.data.screen_readings`: readings to hide from the origins it names, unless
        that leaves none.

    Returns
    -------
    pandas.DataFrame
        A forecast table, with quantiles for the climatologies. A case with no reading at or before
        its origin is omitted. Negative values are set to zero.

    Examples
    --------
    >>> import aqlib
    >>> times = pd.date_range("2024-01-01", periods=48, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "O3": range(48)})
    >>> case = {"station": "A", "pollutant": "O3", "origin": times[30], "time": times[31]}
    >>> aqlib.forecast_baselines(pd.DataFrame([case | {"horizon": 1}]), hourly)[["model", "mean"]]
                    model  mean
    0         persistence  30.0
    1           yesterday   7.0
    2         climatology  15.0
    3  recent_climatology  15.0
    """
    check_names(models, BASELINES, "baseline")
    keys = [name for name in FORECAST_COLUMNS if name not in ("model", "mean")]
    cases, first_origin = forecasts[keys].drop_duplicates(), forecasts["origin"].min()
    stations = hourly.set_index("time").groupby("station")
    tables = []
    for (station, pollutant), rows in cases.groupby(["station", "pollutant"]):
        series = stations.get_group(station)[pollutant].astype(float).sort_index()
        holds = None
        if held_back is not None:
            is_series = (held_back["station"] == station) & (held_back["pollutant"] == pollutant)
            holds = held_back[is_series]
        climatology = None
        if {"climatology", "recent_climatology"} & set(models):
            history = _hide_readings(series, holds, first_origin)[:first_origin]
            climatology = forecast_climatology(history, rows["time"].unique())
        for visible, part in _split_by_visible_readings(series, holds, rows):
            predictions = _forecast_series(visible, part, climatology, models)
            tables += [part.assign(model=model, **predictions[model]) for model in models]
    table = pd.concat(tables, ignore_index=True).dropna(subset="mean", ignore_index=True)
    values = table.reindex(columns=_STATISTICS).clip(lower=0).astype(np.float32)
    return table[list(FORECAST_COLUMNS[:-1])].join(values)


def forecast_persistence(series: pd.Series | pd.DataFrame, origins: ArrayLike) -> np.ndarray:
    """Return the last reading at or before each origin, or NaN if there is none.

    A DataFrame with a column for each series gives an array of origins × series.

    >>> times = pd.date_range("2024-01-01", periods=3, freq="h")
    >>> forecast_persistence(pd.Series([5.0, None, 9.0], times), times)
    array([5., 5., 9.])
    """
    return series.ffill().reindex(pd.DatetimeIndex(origins), method="ffill").to_numpy()


def forecast_yesterday(series: pd.Series, origins: ArrayLike, times: ArrayLike) -> np.ndarray:
    """Return the last reading, up to each origin, at the time of day of the matching `times`.

    Where there is none, the forecast is that of persistence.
    """
    source_times = _find_same_time_of_day(origins, times)
    grid = series.reindex(series.index.union(source_times.unique()))
    filled = grid.groupby(grid.index - grid.index.normalize()).ffill()
    values = filled.reindex(source_times).to_numpy()
    return np.where(np.isnan(values), forecast_persistence(series, origins), values)


def forecast_climatology(history: pd.Series, times: ArrayLike) -> pd.DataFrame:
    """Return the mean and quantiles of `history` at each time's hour of the day and season.

    The season is the month and the two adjacent months. With under 20 such readings, all months
    are used, and then all hours. `history` must hold only what the forecast may use, such as the
    training part. The result is indexed by `times`, with the columns `mean` and `q05` to `q95`.
    """
    history, targets = history.dropna(), pd.DatetimeIndex(times)
    if history.empty:
        return pd.DataFrame(np.nan, targets, _STATISTICS)

    def encode_month_and_hour(index: pd.DatetimeIndex, month_offset: int = 0) -> np.ndarray:
        return (index.month.to_numpy() + month_offset) % 12 * 24 + index.hour.to_numpy()

    seasons = [encode_month_and_hour(history.index, offset) for offset in (-1, 0, 1)]
    by_season = _describe_groups(np.tile(history, 3), np.concatenate(seasons))
    values = by_season.reindex(encode_month_and_hour(targets)).to_numpy()
    if np.isnan(values).any():
        by_hour = _describe_groups(history, history.index.hour).reindex(targets.hour)
        values = np.where(np.isnan(values), by_hour, values)
        values = np.where(np.isnan(values), [history.mean(), *history.quantile(_LEVELS)], values)
    return pd.DataFrame(values, targets, _STATISTICS)


def forecast_recent_climatology(
    series: pd.Series, origins: ArrayLike, times: ArrayLike
) -> pd.DataFrame:
    """Return the mean and quantiles at each time's hour, over the 28 days up to its origin.

    The result has the form of `forecast_climatology`'s, and is NaN with under 7 such readings.
    """
    codes, last_times = pd.factorize(_find_same_time_of_day(origins, times))
    lags = pd.timedelta_range(0, periods=RECENT_DAY_COUNT, freq=DAY).to_numpy()
    samples = series.reindex((last_times.to_numpy()[:, None] - lags).ravel())
    groups = np.arange(len(last_times)).repeat(RECENT_DAY_COUNT)
    statistics = _describe_groups(samples, groups, MIN_RECENT_COUNT)
    return statistics.reindex(codes).set_axis(pd.DatetimeIndex(times))


def _hide_readings(
    series: pd.Series, holds: pd.DataFrame | None, origin: pd.Timestamp
) -> pd.Series:
    """Return `series` with NaN for the readings that are held back at `origin`."""
    if holds is None or holds.empty:
        return series
    is_hidden = (holds["held_from"] <= origin) & ~(holds["held_until"] <= origin)
    return series.mask(series.index.isin(holds.loc[is_hidden, "time"]))


def _split_by_visible_readings(
    series: pd.Series, holds: pd.DataFrame | None, cases: pd.DataFrame
) -> Iterator[tuple[pd.Series, pd.DataFrame]]:
    """Yield the series as each group of origins sees it, with that group's cases."""
    if holds is None or holds.empty:
        yield series, cases
        return
    # Most origins see their past as the last origin does. The others fall between a reading's
    # time and the last change of its status, and each needs its own copy.
    settled_times = holds["held_until"].fillna(holds["held_from"])
    origins = cases["origin"]
    started_count = holds["time"].sort_values().searchsorted(origins, "right")
    settled_count = settled_times.sort_values().searchsorted(origins, "right")
    for origin, part in cases.groupby(origins.where(started_count > settled_count, origins.max())):
        visible = _hide_readings(series, holds, origin)
        # An origin with every reading held back, as in a constant series, uses them as published.
        has_reading = ~np.isnan(forecast_persistence(visible, part["origin"]))
        for readings, rows in (visible, part[has_reading]), (series, part[~has_reading]):
            if not rows.empty:
                yield readings, rows


def _forecast_series(
    series: pd.Series, cases: pd.DataFrame, climatology: pd.DataFrame | None, models: Sequence[str]
) -> dict[str, dict[str, np.ndarray]]:
    """Return each model's columns of the forecast table, with the fallbacks applied."""
    origins, times = cases["origin"], cases["time"]
    last_readings = forecast_persistence(series, origins)
    predictions = {"persistence": {"mean": last_readings}}
    if "yesterday" in models:
        predictions["yesterday"] = {"mean": forecast_yesterday(series, origins, times)}
    if climatology is not None:
        values = climatology.reindex(times).to_numpy(copy=True)
        values[:, 0] = np.where(np.isnan(values[:, 0]), last_readings, values[:, 0])
        predictions["climatology"] = dict(zip(_STATISTICS, values.T, strict=True))
        if "recent_climatology" in models:
            recent = forecast_recent_climatology(series, origins, times).to_numpy()
            recent = np.where(np.isnan(recent), values, recent)
            predictions["recent_climatology"] = dict(zip(_STATISTICS, recent.T, strict=True))
    return predictions


def _find_same_time_of_day(origins: ArrayLike, times: ArrayLike) -> pd.DatetimeIndex:
    """Return the last timestamp at or before each origin with the time of day of `times`."""
    times = pd.DatetimeIndex(times)
    return times + (pd.DatetimeIndex(origins) - times).floor("D")


def _describe_groups(
    values: ArrayLike, groups: ArrayLike, min_count: int = MIN_CLIMATOLOGY_COUNT
) -> pd.DataFrame:
    """Return the mean and quantiles of each group that has at least `min_count` values."""
    grouped = pd.Series(np.asarray(values)).groupby(np.asarray(groups))
    statistics = pd.concat([grouped.mean(), grouped.quantile(_LEVELS).unstack()], axis=1)
    return statistics[grouped.count() >= min_count].set_axis(_STATISTICS, axis=1)
