"""Sampling interval, data capture, gaps and constant runs, for readings at any interval.

These tables describe an export. `quality_control` decides what a forecast may use.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from aqlib.constants import DAY, HOUR, POLLUTANTS, WEATHER


def infer_cadence(times: pd.Series | pd.Index) -> pd.Timedelta:
    """Return the sampling interval: the commonest step, or the median of irregular steps."""
    steps = pd.Series(np.diff(np.sort(pd.unique(times.to_numpy()))))
    if steps.empty:
        return pd.Timedelta(HOUR)
    counts = steps.value_counts().sort_index()
    return counts.idxmax() if counts.max() >= 0.3 * len(steps) else steps.median().round("s")


def format_cadence(step: pd.Timedelta) -> str:
    """Format a sampling interval: `every 166 s`, `every 15 min`, `hourly`, `daily`."""
    seconds = int(step.total_seconds())
    units = {"days": 86_400, "h": 3600, "min": 60, "s": 1}
    unit = next(name for name, size in units.items() if seconds % size == 0)
    return {3600: "hourly", 86_400: "daily"}.get(seconds, f"every {seconds // units[unit]} {unit}")


def capture(frame: pd.DataFrame) -> pd.DataFrame:
    """Compute each station's data capture over the period of the whole table.

    Parameters
    ----------
    frame
        Readings, as `aqlib.read` returns them.

    Returns
    -------
    DataFrame
        `station`, `variable`, the `hours` from the first timestamp of any station to the last,
        the `valid` hours that have a reading, and their ratio, `capture`.

    Examples
    --------
    >>> times = pd.date_range("2024-01-01", periods=4, freq="h")
    >>> capture(pd.DataFrame({"station": list("AAAB"), "time": times, "NO2": 20.0}))
      station variable  hours  valid  capture
    0       A      NO2      4      3     0.75
    1       B      NO2      4      1     0.25
    """
    first_time, last_time = frame["time"].min(), frame["time"].max()
    rows = []
    for station, variable, means, step in _iterate_series(frame, POLLUTANTS + WEATHER):
        period = last_time.floor(step) + step - first_time.floor(step)
        rows.append((station, variable, period // HOUR, means.count() * (step // HOUR)))
    table = pd.DataFrame(rows, columns=["station", "variable", "hours", "valid"])
    return table.assign(capture=table["valid"] / table["hours"])


def gaps(frame: pd.DataFrame, longest: int = 3) -> pd.DataFrame:
    """Find each pollutant's longest gaps between a station's first and last timestamps.

    Parameters
    ----------
    frame
        Readings, as `aqlib.read` returns them.
    longest
        The number of gaps to return for each station and pollutant.

    Returns
    -------
    DataFrame
        `station`, `variable`, the first and last missing hour (`start`, `end`) and `hours`,
        longest first. A pollutant that a station never measured has no gaps.
    """
    rows = []
    for station, variable, means, step in _iterate_series(frame, POLLUTANTS):
        if (times := means.dropna().index).empty:
            continue
        starts = (times + step).insert(0, means.index[0])
        ends = times.insert(len(times), means.index[-1] + step)
        hours = ((ends - starts) // HOUR).to_numpy()
        rows += [
            (station, variable, starts[index], ends[index] - HOUR, hours[index])
            for index in np.argsort(-hours, kind="stable")[:longest]
            if hours[index] > 0
        ]
    return _build_interval_table(rows, [])


def stuck(frame: pd.DataFrame, hours: int = 24) -> pd.DataFrame:
    """Find runs in which a pollutant has one value, without a gap.

    Parameters
    ----------
    frame
        Readings, as `aqlib.read` returns them.
    hours
        The minimum length of a run; in days, for daily readings.

    Returns
    -------
    DataFrame
        `station`, `variable`, the first and last hour (`start`, `end`), `hours` and `value`,
        longest first.
    """
    rows = []
    for station, variable, means, step in _iterate_series(frame, POLLUTANTS):
        valid = means.dropna()
        times, values = valid.index, valid.to_numpy()
        is_boundary = (np.diff(values) != 0) | (times.diff()[1:] != step)
        edges = np.concatenate([[0], np.flatnonzero(is_boundary) + 1, [len(values)]])
        for index in np.flatnonzero(np.diff(edges) >= hours):
            start, end = times[edges[index]], times[edges[index + 1] - 1] + step - HOUR
            run_hours = (end - start) // HOUR + 1
            rows.append((station, variable, start, end, run_hours, values[edges[index]]))
    return _build_interval_table(rows, ["value"])


def _build_interval_table(rows: list[tuple], extra_columns: list[str]) -> pd.DataFrame:
    columns = ["station", "variable", "start", "end", "hours", *extra_columns]
    table = pd.DataFrame(rows, columns=columns)
    table = table.astype({"start": "M8[us]", "end": "M8[us]", "hours": int})
    return table.sort_values("hours", ascending=False, kind="stable", ignore_index=True)


def _iterate_series(frame: pd.DataFrame, variables: tuple[str, ...]) -> Iterator[tuple]:
    """Yield the station, variable, hourly means (daily, for daily readings) and their step."""
    names = [name for name in frame if name in variables]
    for station, rows in frame.groupby("station", sort=False):
        step = DAY if infer_cadence(rows["time"]) >= 23 * HOUR else HOUR
        means = rows[names].groupby(rows["time"].dt.floor(step)).mean()
        for name in names:
            yield station, name, means[name], step
