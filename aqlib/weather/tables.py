"""Operations on tables of weather: the mean over stations, and the issue that an origin may use."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import HOUR, WEATHER

MAX_INTERPOLATED_HOURS = 6


class SelectedForecasts(NamedTuple):
    """For each origin, the latest weather forecast issued at or before it.

    Attributes
    ----------
    values
        Shape (origin, lead, variable), for leads 1 to `horizon`; NaN where the issue has no value.
    age_hours
        Shape (origin,): hours from the issue to the origin; NaN where there is no issue.
    """

    values: np.ndarray
    age_hours: np.ndarray


def list_weather_variables(table: pd.DataFrame) -> list[str]:
    """List the weather columns of `table` that have a value, in the order of `WEATHER`."""
    return [name for name in WEATHER if name in table and table[name].notna().any()]


def compute_wind_components(direction: Any, speed: Any) -> tuple[Any, Any]:
    """Compute the east and north components of a vector that points to the wind's source."""
    angle = np.radians(direction)
    return speed * np.sin(angle), speed * np.cos(angle)


def compute_wind_direction(east: Any, north: Any) -> Any:
    """Invert `compute_wind_components`: degrees clockwise from north."""
    return np.degrees(np.arctan2(east, north)).round(6) % 360


def average_stations(table: pd.DataFrame) -> pd.DataFrame:
    """Average weather over stations. Wind direction is a vector mean, weighted by speed.

    Parameters
    ----------
    table
        Hourly readings or weather forecasts: `time`, optionally `issued` and `station`, and
        weather variables.

    Returns
    -------
    pandas.DataFrame
        One row for each `time` (and `issued`), sorted, with the weather variables.
    """
    keys = [name for name in ("issued", "time") if name in table]
    variables = list_weather_variables(table)
    values = table[keys + variables]
    if "wind_direction" in variables:
        # The floor keeps the direction of a calm hour.
        weights = table["wind_speed"].fillna(1).clip(lower=0.01) if "wind_speed" in table else 1
        east, north = compute_wind_components(table["wind_direction"], weights)
        values = values.assign(east=east, north=north)
    means = values.groupby(keys).mean()
    if "wind_direction" in variables:
        means["wind_direction"] = compute_wind_direction(means["east"], means["north"])
    return means[variables].reset_index()


def select_weather_forecasts(
    weather_forecasts: pd.DataFrame,
    origins: Iterable[Any],
    variables: Sequence[str],
    horizon: int = 96,
) -> SelectedForecasts:
    """Select, for each origin, the latest issue at or before it.

    Each station contributes its own latest issue, and stations are averaged. For one station's
    forecast, pass only its rows.

    Parameters
    ----------
    weather_forecasts
        `issued`, `time`, optionally `station`, and weather variables.
    origins
        Timestamps on the hourly grid, in any order.
    variables
        The variables to return. One that the table lacks is NaN.
    horizon
        The number of leads, in hours.

    Returns
    -------
    SelectedForecasts
        `values` of shape (origin, lead, variable), and each issue's `age_hours`.

    Examples
    --------
    >>> issues = pd.DataFrame(
    ...     {
    ...         "issued": pd.to_datetime(["2025-01-01 06:00", "2025-01-01 12:30"]),
    ...         "time": pd.Timestamp("2025-01-01 13:00"),
    ...         "temperature": [1.0, 2.0],
    ...     }
    ... )
    >>> selected = select_weather_forecasts(issues, ["2025-01-01 12:00"], ["temperature"], 2)
    >>> selected.values[0, :, 0].tolist(), selected.age_hours.tolist()
    ([1.0, nan], [6.0])
    """
    origin_index = pd.DatetimeIndex(list(origins)).as_unit("us")
    issue_rows = weather_forecasts.dropna(subset=["issued", "time"])
    if "station" not in issue_rows or issue_rows.empty:
        return _select_latest(issue_rows, origin_index, variables, horizon)

    # Stations that share their issue times are averaged before the selection, which is cheaper.
    issue_times = issue_rows.groupby("station", dropna=False)["issued"].nunique()
    if (issue_times == issue_rows["issued"].nunique()).all():
        return _select_latest(average_stations(issue_rows), origin_index, variables, horizon)
    names = [*variables, "wind_speed"]
    totals = np.zeros((len(origin_index), horizon, len(variables)), "complex64")
    counts = np.zeros(totals.shape, "float32")
    age_hours = np.full(len(origin_index), np.nan)
    for _, rows in issue_rows.groupby("station", dropna=False):
        selected = _select_latest(rows, origin_index, names, horizon)
        values = selected.values[..., :-1].astype("complex64")
        if "wind_direction" in variables:
            index = names.index("wind_direction")
            weights = np.nan_to_num(selected.values[..., -1], nan=1).clip(min=0.01)
            east, north = compute_wind_components(selected.values[..., index], weights)
            values[..., index] = north + 1j * east
        totals += np.nan_to_num(values)
        counts += ~np.isnan(values)
        age_hours = np.fmin(age_hours, selected.age_hours)
    means = totals.real / np.where(counts > 0, counts, np.nan)
    if "wind_direction" in variables:
        index = names.index("wind_direction")
        direction = compute_wind_direction(totals[..., index].imag, totals[..., index].real)
        means[..., index] = np.where(counts[..., index] > 0, direction, np.nan)
    return SelectedForecasts(means, age_hours)


def _select_latest(
    rows: pd.DataFrame, origins: pd.DatetimeIndex, variables: Sequence[str], horizon: int
) -> SelectedForecasts:
    values = np.full((len(origins), horizon, len(variables)), np.nan, "float32")
    if rows.empty:
        return SelectedForecasts(values, np.full(len(origins), np.nan))
    rows = rows.drop_duplicates(["issued", "time"], keep="last")
    issue_codes, issues = pd.factorize(rows["issued"].dt.as_unit("us"), sort=True)
    latest = issues.searchsorted(origins, side="right") - 1

    # One integer key for each (issue, hour); an origin with no issue gets a negative key.
    row_hours = rows["time"].to_numpy("datetime64[h]").astype("int64")
    hours = origins.to_numpy("datetime64[h]").astype("int64")[:, None] + np.arange(1, horizon + 1)
    keys = pd.Index(issue_codes * 2**32 + row_hours)
    row_indices = keys.get_indexer((latest[:, None] * 2**32 + hours).ravel()).reshape(hours.shape)
    table = rows.reindex(columns=list(variables)).to_numpy("float32", na_value=np.nan)
    values[row_indices >= 0] = table[row_indices[row_indices >= 0]]
    age_hours = np.where(latest >= 0, (origins - issues[latest]) / HOUR, np.nan)
    return SelectedForecasts(values, age_hours)


def convert_to_hourly(table: pd.DataFrame) -> pd.DataFrame:
    """Put weather on the hourly grid: average shorter steps, and interpolate those up to 6 hours.

    Rain is a total for its step, so it is summed or spread evenly.
    """
    keys = [name for name in ("issued", "station") if name in table]
    variables = list_weather_variables(table)
    table = table[[*keys, "time", *variables]].assign(time=table["time"].dt.floor("h"))
    table = table.sort_values([*keys, "time"], ignore_index=True)
    is_last = (table[keys] != table[keys].shift(-1)).any(axis=1)
    steps = (-table["time"].diff(-1) / HOUR).mask(is_last).fillna(1)
    steps = steps.mask(steps > MAX_INTERPOLATED_HOURS, 1)
    if (steps == 1).all():
        return table
    if "wind_direction" in variables:
        table["east"], table["north"] = compute_wind_components(table["wind_direction"], 1)
    if (steps == 0).any():
        groups = table.groupby([*keys, "time"])
        table = groups.mean()
        if "rain" in variables:
            table["rain"] = groups["rain"].sum(min_count=1)
        table, steps = table.reset_index(), steps[steps > 0].reset_index(drop=True)
    row_indices = table.index.repeat(steps.astype(int))
    result = table.loc[row_indices].reset_index(drop=True)
    offsets = result.groupby(row_indices.to_numpy()).cumcount()
    row_steps = steps.to_numpy()[row_indices]
    for name in table.columns.difference([*keys, "time", "rain"]):
        change = -table[name].diff(-1).to_numpy()[row_indices]
        result[name] += (change * offsets / row_steps).where(offsets > 0, 0)
    if "rain" in variables:
        result["rain"] /= row_steps
    if "wind_direction" in variables:
        result["wind_direction"] = compute_wind_direction(result.pop("east"), result.pop("north"))
    result["time"] += offsets.to_numpy() * np.timedelta64(HOUR)
    return result


def extract_shortest_leads(archive: pd.DataFrame) -> pd.DataFrame:
    """Extract a stand-in for past weather: each hour's value from the last issue before it."""
    keys = [name for name in ("station", "time") if name in archive]
    rows = archive[archive["issued"] <= archive["time"]].sort_values("issued", kind="stable")
    return rows.drop_duplicates(keys, keep="last").drop(columns="issued")
