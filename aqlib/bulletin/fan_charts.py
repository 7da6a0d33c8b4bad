"""The page's fan charts, as SVG coordinates: Matplotlib would take a minute for 100 stations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from aqlib.constants import HOUR
from aqlib.index.tables import pivot_readings

PAST_HOURS = 48
QUANTILE_COLUMNS = ("q10", "q25", "q50", "q75", "q90")
LEFT, RIGHT, TOP, BOTTOM = 84, 636, 14, 250


@dataclass(frozen=True)
class FanChart:
    """SVG path data for the readings, the median and the 50 % and 80 % bands, and the ticks."""

    observed: str
    median: str
    inner_band: str
    outer_band: str
    origin_x: int
    y_ticks: dict[str, int]
    midnight_xs: list[int]
    noon_ticks: dict[int, pd.Timestamp]


def build_fan_charts(
    forecast: pd.DataFrame, hourly: pd.DataFrame
) -> dict[str, dict[str, FanChart]]:
    """Build a chart for each series that is neither stuck nor silent, by pollutant and station."""
    forecast = forecast[forecast["flag"] == ""].sort_values("time")
    if forecast.empty:
        return {}
    origin, stations = forecast["origin"].iloc[0], list(forecast["station"].unique())
    times = pd.date_range(origin - (PAST_HOURS - 1) * HOUR, forecast["time"].max(), freq="h")
    readings = pivot_readings(hourly, stations, times[:PAST_HOURS])
    x = np.linspace(LEFT, RIGHT, len(times)).round().astype(int)
    is_labelled = (times.hour == 12) & (x > LEFT + 20)
    noon_ticks = dict(zip(x[is_labelled], times[is_labelled], strict=True))

    charts: dict[str, dict[str, FanChart]] = {}
    for (pollutant, station), rows in forecast.groupby(["pollutant", "station"], observed=True):
        past = readings[str(pollutant)][stations.index(station)].clip(0)
        highest = max(np.nanmax(past), rows["q90"].max(), 1)
        levels = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, highest))
        y_scale = (TOP - BOTTOM) / levels[-1]
        points = {
            name: _format_points(x[PAST_HOURS:], BOTTOM + y_scale * rows[name].to_numpy())
            for name in QUANTILE_COLUMNS
        }
        charts.setdefault(str(pollutant), {})[str(station)] = FanChart(
            observed=_join_subpaths(_format_points(x[:PAST_HOURS], BOTTOM + y_scale * past)),
            median="M" + " ".join(points["q50"]),
            inner_band="M" + " ".join(points["q25"] + points["q75"][::-1]),
            outer_band="M" + " ".join(points["q10"] + points["q90"][::-1]),
            origin_x=x[PAST_HOURS - 1],
            y_ticks={f"{level:g}": round(BOTTOM + y_scale * level) for level in levels},
            midnight_xs=x[times.hour == 0].tolist(),
            noon_ticks=noon_ticks,
        )
    return charts


def _format_points(xs: np.ndarray, ys: np.ndarray) -> list[str]:
    """Format each point as `x,y`, or as an empty string if `y` is NaN."""
    pairs = zip(xs.tolist(), ys.tolist(), strict=True)
    return [f"{x},{y:.0f}" if y == y else "" for x, y in pairs]


def _join_subpaths(points: list[str]) -> str:
    """Start a new subpath after each NaN, with a zero-length segment so that one point shows."""
    pairs = zip(["", *points], points, strict=False)
    return "".join(f"L{point}" if previous else f"M{point}h0" for previous, point in pairs if point)
