"""Figures of forecasts, and of their scores against lead."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter, DayLocator

from aqlib.plots import style

BANDS = {
    "90 %": ("q05", "q95", "#DEEDF5"),
    "80 %": ("q10", "q90", "#B2D4E8"),
    "50 %": ("q25", "q75", "#7CB7D8"),
}
# The baselines are all grey, so their dashes tell them apart.
DASHES = {"persistence": "-", "yesterday": ":", "climatology": "--", "recent_climatology": "-."}


def plot_fan_chart(ax: Axes, forecast: pd.DataFrame, observed: pd.Series | None = None) -> None:
    """Plot a forecast's median and its 50, 80 and 90 % intervals.

    Parameters
    ----------
    ax
        The axes to draw on.
    forecast
        The rows of a forecast table for one station, pollutant and origin.
    observed
        Readings, indexed by time.
    """
    colour, times = style.get_colour("forecaster"), forecast["time"]
    for name, (low, high, fill_colour) in BANDS.items():
        edges = forecast[low], forecast[high]
        ax.fill_between(times, *edges, color=fill_colour, lw=0, label=f"{name} interval")
    ax.plot(times, forecast["q50"], color=colour, label="median forecast")
    if observed is not None:
        ax.plot(
            observed.index, observed, color=style.get_colour("observed"), lw=1, label="observed"
        )
    ax.axvline(forecast["origin"].iloc[0], color=style.GREY, lw=0.8, ls=":")
    ax.set_ylabel(style.format_axis_label(forecast["pollutant"].iloc[0]))
    ax.set_ylim(bottom=0)
    ax.margins(x=0)
    ax.xaxis.set(major_locator=DayLocator(), major_formatter=DateFormatter("%d %b"))


def plot_against_lead(ax: Axes, scores: pd.DataFrame, measure: str) -> None:
    """Plot a score against lead time, with a line for each model.

    Parameters
    ----------
    ax
        The axes to draw on.
    scores
        A table with the columns `model`, `horizon` and `measure`.
    measure
        The name of the score's column.
    """
    for model, rows in scores.groupby("model"):
        ax.plot(
            rows["horizon"],
            rows[measure],
            DASHES.get(model, "-"),
            color=style.get_colour(model),
            lw=1.2 if model in DASHES else 2,
            marker="o" if len(rows) == 1 else "",
            label=style.format_label(model),
        )
    max_horizon = int(scores["horizon"].max())
    ax.set_xticks(range(0, max_horizon + 1, 24 if max_horizon > 24 else max(max_horizon // 4, 1)))
    ax.set_xlabel("lead (h)")
