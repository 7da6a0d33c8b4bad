"""Figures for daily categories and for the reliability of warnings."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import PercentFormatter

from aqlib.bulletin.warning_scores import compute_reliability
from aqlib.index import IndexThreshold, Standard, Threshold
from aqlib.plots import style


def plot_categories(ax: Axes, daily: pd.DataFrame, stations: list[str], standard: Standard) -> None:
    """Plot a grid of stations by days, in the categories' colours.

    Parameters
    ----------
    ax
        The axes to draw on.
    daily
        From `forecast_days`.
    stations
        The rows, from the top.
    standard
        The source of the colours.

    Returns
    -------
    None
    """
    colours = {category.name: category.colour for category in standard.classes}
    grid = daily.pivot(index="station", columns="date", values="category").loc[stations]
    for (row, column), category in np.ndenumerate(grid.to_numpy()):
        colour = colours.get(category, "#e4e7eb")
        ax.barh(row, 0.98, 0.92, column - 0.49, color=colour, linewidth=0)
        ax.text(
            column,
            row,
            category,
            ha="center",
            va="center",
            color=choose_text_colour(colour),
            size=8,
        )
    ax.set_xticks(range(grid.shape[1]), [f"{date:%a} {date.day} {date:%b %Y}" for date in grid])
    ax.set_yticks(
        range(len(grid)), [name if len(name) <= 30 else name[:29] + "…" for name in stations]
    )
    ax.set(xlim=(-0.5, grid.shape[1] - 0.5), ylim=(len(grid) - 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0)


def plot_reliability(
    ax: Axes, record: pd.DataFrame, threshold: Threshold | IndexThreshold, day_ahead: int = 1
) -> None:
    """Plot the observed frequency against the forecast probability, with each point's count.

    Parameters
    ----------
    ax
        The axes to draw on.
    record
        A track record.
    threshold, day_ahead
        The cases to plot.

    Returns
    -------
    None
    """
    cases = record[(record["threshold"] == threshold.name) & (record["day_ahead"] == day_ahead)]
    bands = compute_reliability(cases["probability"], cases["happened"])
    ax.plot([0, 1], [0, 1], "--", color=style.GREY, linewidth=1, label="perfectly reliable")
    ax.plot(
        bands["probability"],
        bands["frequency"],
        "o-",
        color=style.get_colour("forecaster"),
        label="forecaster (station-days on top)",
    )
    for probability, count in zip(bands["probability"], bands["n"], strict=True):
        ax.text(probability, 1.08, f"{count:,}", ha="center", va="center", size=8, color=style.BLUE)
    ax.set(
        xlim=(-0.08, 1.08),
        ylim=(-0.04, 1.14),
        xlabel="chance given",
        ylabel="how often it happened",
    )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(np.linspace(0, 1, 5))
        axis.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, borderaxespad=0)


def choose_text_colour(background: str) -> str:
    """Choose black or white. Pure red gets white, which reads better despite less contrast."""
    channels = np.array(to_rgb(background))
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    luminance = linear @ [0.2126, 0.7152, 0.0722]
    return "#000" if luminance > 0.25 else "#fff"
