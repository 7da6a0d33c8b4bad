"""The figures that several of the study's notebooks show."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from aqlib.plots.fonts import find_fallback_families
from aqlib.plots.style import BLUE, GREY, PART_COLOURS, format_axis_label, format_label, get_colour

ZOOM_ROWS = 120
MAX_STATION_COUNT = 14  # figures and tables show at most this many


def select_stations(stations: pd.Index) -> pd.Index:
    """Select at most `MAX_STATION_COUNT` of `stations`, evenly spaced from first to last."""
    count = min(len(stations), MAX_STATION_COUNT)
    return stations[np.linspace(0, len(stations) - 1, count).round().astype(int)]


def make_panels(count: int, columns: int = 3, height: float = 2.3) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of axes.

    Parameters
    ----------
    count
        The number of axes.
    columns
        The maximum number of axes in a row.
    height
        The height of a row, in inches.

    Returns
    -------
    tuple of Figure and list of Axes
    """
    columns = min(columns, count)
    rows = -(-count // columns)
    size = (max(9 * min(columns / 3, 1), 5.5), height * rows + 0.4)
    figure, grid = plt.subplots(rows, columns, figsize=size, squeeze=False)
    for unused in grid.flat[count:]:
        unused.remove()
    return figure, list(grid.flat[:count])


def plot_learning_curves(histories: dict[str, pd.DataFrame]) -> Figure:
    """Plot training and validation loss by epoch, marking the epoch that was kept.

    Parameters
    ----------
    histories
        Each panel's title, and its `Fit.history`.

    Returns
    -------
    Figure
    """
    figure, axes = make_panels(len(histories), columns=2 if len(histories) == 4 else 3, height=2.0)
    figure.set_figwidth(9)
    training, validation = PART_COLOURS["train"], PART_COLOURS["validation"]
    for ax, (title, history) in zip(axes, histories.items(), strict=True):
        ax.plot(history["epoch"], history["loss"], color=training, label="training")
        ax.plot(history["epoch"], history["val_loss"], color=validation, label="validation")
        best = history.loc[history["val_loss"].idxmin()]
        ax.plot(best["epoch"], best["val_loss"], "o", color=validation, label="weights kept")
        ax.set(title=title, xlabel="epoch", ylabel="MSE (scaled)")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def plot_diagnostics(matched: pd.DataFrame, model: str, **run: object) -> Figure:
    """Plot one run's forecasts around the peak, against the observations, and as residuals.

    Parameters
    ----------
    matched
        From `aqlib.results.join_targets`.
    model
        The model's name.
    **run
        Column values that select one run on one task, such as `protocol="strict"`.

    Returns
    -------
    Figure
    """
    rows = matched.loc[
        (matched[list(run)] == pd.Series(run)).all(axis=1) & (matched["model"] == model)
    ]
    first = rows.iloc[0]
    same_task = (matched[["protocol", "pollutant"]] == first[["protocol", "pollutant"]]).all(axis=1)
    reference = matched.loc[same_task & (matched["model"] == "persistence"), "mean"].to_numpy()
    time, observed, forecast = (rows[name].to_numpy() for name in ("time", "observed", "mean"))
    figure, axes = plt.subplot_mosaic("tt;sr", figsize=(9, 5.8))
    series = f"{format_label(first.pollutant)}, {first.station}"
    figure.suptitle(f"{format_label(model)}, {series}; {first.protocol} protocol")
    start = max(int(observed.argmax()) - ZOOM_ROWS // 2, 0)
    zoom = slice(start, start + ZOOM_ROWS)
    for name, values in ("persistence", reference), ("observed", observed), (model, forecast):
        axes["t"].plot(
            time[zoom],
            values[zoom],
            color=get_colour(name),
            label=format_label(name),
            lw=1.2,
        )
    axes["t"].set(title="Around the highest value", ylabel=format_axis_label(first.pollutant))
    axes["t"].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    axes["s"].plot(observed, forecast, ".", color=get_colour(model), ms=2.5, alpha=0.4)
    axes["s"].axline((0, 0), slope=1, color=GREY, lw=0.8)
    axes["s"].set(title="Every test row", xlabel="observed (µg/m³)", ylabel="forecast (µg/m³)")
    axes["r"].plot(forecast, observed - forecast, ".", color=get_colour(model), ms=2.5, alpha=0.4)
    axes["r"].axhline(0, color=GREY, lw=0.8)
    axes["r"].set(
        title="Residuals", xlabel="forecast (µg/m³)", ylabel="observed − forecast (µg/m³)"
    )
    return figure


def plot_intervals(
    ax: Axes, gains: pd.DataFrame, colours: str | Sequence[str] = BLUE, of: str = ""
) -> None:
    """Plot fractions as percentages with their intervals, one for each row.

    Parameters
    ----------
    ax
        The axes to draw on.
    gains
        Columns `gain`, `low` and `high`; `seed_low` and `seed_high`, if present, become crosses.
    colours
        One colour, or one for each row.
    of
        A column to plot instead of `gain`, with its `_low` and `_high` columns.
    """
    gains = gains.rename(columns={of: "gain", f"{of}_low": "low", f"{of}_high": "high"})
    rows = np.arange(len(gains))
    ax.axvline(0, color=GREY, lw=0.8)
    ax.hlines(rows, 100 * gains["low"], 100 * gains["high"], colors=colours)
    ax.scatter(100 * gains["gain"], rows, c=colours, s=22, zorder=3)
    for extreme in gains.filter(["seed_low", "seed_high"]):
        ax.plot(100 * gains[extreme], rows + 0.25, "x", color=GREY, ms=3.5, mew=0.8)
    ax.set_yticks(rows, list(gains.index))
    ax.set_ylim(len(gains) - 0.5, -0.5)


def plot_heat_map(
    ax: Axes, values: pd.DataFrame, labels: pd.DataFrame | None = None, **options: object
) -> None:
    """Plot a heat map, annotated if it has at most `MAX_STATION_COUNT` columns.

    Parameters
    ----------
    ax
        The axes to draw on.
    values
        The values that set the colours.
    labels
        The annotations; by default `values`.
    **options
        Arguments of `seaborn.heatmap`.
    """
    has_room = values.shape[1] <= MAX_STATION_COUNT
    annotations = (values if labels is None else labels).to_numpy() if has_room else False
    # seaborn draws the figure to measure the labels, so they need their fonts before it is called.
    characters = frozenset("".join(map(str, [*values.index, *values.columns])))
    families = [*plt.rcParams["font.family"], *find_fallback_families(characters)]
    ax.tick_params(labelfontfamily=families)
    sns.heatmap(values, annot=annotations, annot_kws={"size": 9}, ax=ax, **options)
    ax.set(xlabel="", ylabel="")
    ax.tick_params(length=0)
    ax.tick_params(axis="y", rotation=0)


def plot_mse_by_model(scores: pd.DataFrame) -> Figure:
    """Plot one data set's MSE in `scores` by model and protocol, with the range over seeds."""
    order = scores[scores["protocol"] == "paper"].groupby("model")["mse"].mean().sort_values().index
    figure, axes = plt.subplots(1, 2, sharey=True, figsize=(9, 1.2 + 0.25 * len(order)))
    for ax, (protocol, rows) in zip(axes, scores.groupby("protocol"), strict=True):
        mse = rows.groupby("model")["mse"].agg(["mean", "min", "max"]).loc[order]
        reference = mse.loc["persistence", "mean"]
        colours = [get_colour(model) for model in order]
        ax.barh(order.map(format_label), mse["mean"], color=colours)
        ax.hlines(order.map(format_label), mse["min"], mse["max"], color="black")
        ax.axvline(reference, color=GREY, ls="--", lw=0.8)
        limit = min(1.05 * mse["max"].max(), 3 * reference)
        for row, value in enumerate(mse["mean"]):
            if value > limit:
                ax.text(limit, row, f"{value:.0f} → ", ha="right", va="center", color="white")
        title = f"{rows['station'].iloc[0]}, {protocol} protocol"
        ax.set(title=title, xlabel="test MSE ((µg/m³)²)", xlim=(0, limit))
    axes[0].invert_yaxis()
    return figure
