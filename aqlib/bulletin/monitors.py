"""The state of the monitors: age of the last reading, data capture, and what each measures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aqlib.backtest.regional_model import Model, list_region_models
from aqlib.bulletin.inputs import Inputs
from aqlib.constants import DAY, HOUR
from aqlib.index import Standard
from aqlib.index.measures import Arrays
from aqlib.index.tables import list_day_hours, make_daily_figures, pivot_readings

# A series with no accepted reading for this long has no daily outlook.
SILENT_HOURS = 24
# A stuck monitor of one of these hides bad air only where it is a usual main pollutant.
RARELY_MAIN = ("SO2", "CO")


def compute_ages(readings: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Compute the hours from each series' last reading to the origin: stations by pollutants."""
    last_times = {
        name: readings["time"].where(readings[name].notna()).groupby(readings["station"]).max()
        for name in inputs.pollutants
    }
    return (inputs.origin - pd.DataFrame(last_times)) / HOUR


def compute_capture(inputs: Inputs) -> pd.DataFrame:
    """Compute each series' accepted share of the last week's hours; NaN if it has no reading."""
    readings, origin = inputs.readings, inputs.origin
    week = readings[readings["time"].between(origin - 7 * DAY, origin, inclusive="right")]
    has_reading = compute_ages(inputs.screening.unscreened_readings, inputs).notna()
    counts = week.groupby("station")[inputs.pollutants].count()
    hour_count = (origin - week["time"].min()) / HOUR + 1
    return (counts.reindex(has_reading.index, fill_value=0) / hour_count).where(has_reading)


def find_stuck_series(
    inputs: Inputs, stations: list[str], origins: pd.DatetimeIndex
) -> dict[str, np.ndarray]:
    """Find where a series' latest reading was known to be stuck: stations by `origins`."""
    times = pd.date_range(origins[0] - SILENT_HOURS * HOUR, origins[-1], freq="h")
    published = pivot_readings(inputs.screening.unscreened_readings, stations, times)
    stuck_rows = inputs.screening.held_back.query("reason == 'stuck' and held_from <= time")
    is_stuck = {}
    for name, values in published.items():
        rows = stuck_rows[stuck_rows["pollutant"] == name].rename(columns={"value": name})
        is_held = np.isfinite(pivot_readings(rows, stations, times)[name])
        latest = pd.DataFrame(np.where(np.isfinite(values), is_held, np.nan).T, times).ffill()
        is_stuck[name] = latest.loc[origins].to_numpy().T == 1
    return is_stuck


def list_stuck_pollutants(inputs: Inputs, stations: list[str]) -> dict[str, list[str]]:
    """List each station's pollutants that are stuck at the origin."""
    is_stuck = find_stuck_series(inputs, stations, pd.DatetimeIndex([inputs.origin]))
    return {
        station: [name for name, flags in is_stuck.items() if flags[row, 0]]
        for row, station in enumerate(stations)
    }


def select_unconfirmed_readings(inputs: Inputs) -> pd.DataFrame:
    """Select the last day's jumps that are still held back, the latest first."""
    held = inputs.screening.held_back
    is_recent = held["time"] > inputs.origin - DAY
    selected = held[is_recent & (held["reason"] == "jump") & held["held_until"].isna()]
    return selected.sort_values("time", ascending=False, kind="stable")


@dataclass(frozen=True)
class MonitorStatus:
    """For each pollutant, a flag for each station.

    `is_monitored`: the station measures it. `is_required`: without it, the station gets no
    category below the warning class, since it is a usual main pollutant or its monitor is stuck.
    """

    standard: Standard
    is_monitored: Arrays
    is_required: Arrays

    def compute_index(self, parts: Arrays) -> np.ndarray:
        """Compute the standard's index from sub-indices whose first axis is stations."""
        index = self.standard.index(parts, _align_flags(self.is_monitored, parts))
        return self._mask_unsupported(index, parts)

    def compute_highest_part(self, parts: Arrays) -> np.ndarray:
        """Compute the highest sub-index, also where the standard publishes no index."""
        return self._mask_unsupported(np.fmax.reduce(list(parts.values())), parts)

    def _mask_unsupported(self, index: np.ndarray, parts: Arrays) -> np.ndarray:
        is_required = _align_flags(self.is_required, parts)
        missing_count = sum(np.isnan(part) & is_required[name] for name, part in parts.items())
        is_below_warning = self.standard.compute_rank(index) < self.standard.warning_rank
        return np.where(is_below_warning & (missing_count > 0), np.nan, index)


def compute_monitor_status(model: Model, inputs: Inputs) -> MonitorStatus:
    """Compute the status of the model's stations from the last `recent_days`."""
    origin, standard, stations = inputs.origin, inputs.standard, model.stations
    times = list_day_hours(origin - inputs.rules.recent_days * DAY, origin)
    figures = make_daily_figures(inputs.readings, inputs.metadata, standard, stations, times)
    parts = standard.compute_daily_parts(figures)
    highest = np.fmax.reduce(list(parts.values()))
    ages = compute_ages(inputs.readings, inputs).reindex(index=stations, columns=list(parts))
    was_fitted = pd.concat(
        pd.DataFrame(region.sites.reported, region.stations, region.pollutants).reindex(
            columns=list(parts), fill_value=False
        )
        for region in list_region_models(model)
    )
    # A monitor that failed before a short export starts is known only to the model.
    has_failed = ages.isna() & was_fitted
    stuck_series = find_stuck_series(inputs, stations, pd.DatetimeIndex([origin]))
    is_monitored, is_required = {}, {}
    for name, part in parts.items():
        is_stuck = stuck_series[name][:, 0]
        is_usual_main = (part == highest).sum(axis=1) > np.isfinite(part).sum(axis=1) / 4
        is_required[name] = is_usual_main | has_failed[name].to_numpy()
        is_required[name] |= is_stuck & (name not in RARELY_MAIN)
        has_reading = np.isfinite(figures.readings[name]).any(axis=1)
        is_monitored[name] = has_reading | is_stuck | is_required[name]
    return MonitorStatus(standard, is_monitored, is_required)


def _align_flags(flags: Arrays, parts: Arrays) -> Arrays:
    return {name: flags[name].reshape(-1, *[1] * (part.ndim - 1)) for name, part in parts.items()}
