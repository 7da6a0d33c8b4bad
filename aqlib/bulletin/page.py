"""A bulletin's files: one HTML page with no scripts or remote assets, two tables and the model."""

import base64
import io
import json
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from aqlib.bulletin import fan_charts, verification
from aqlib.bulletin.content import Bulletin, DayOutlook
from aqlib.bulletin.formatting import format_sentence, make_environment
from aqlib.bulletin.plots import choose_text_colour, plot_reliability
from aqlib.bulletin.record_storage import save_track_record
from aqlib.data.simulate import is_simulated
from aqlib.files import write_atomically, write_csv
from aqlib.index import IndexThreshold, Threshold

_TEMPLATES = make_environment(autoescape=True)
_TEMPLATES.filters["text_colour"] = choose_text_colour
_TEMPLATES.globals |= {"sentence": format_sentence, "frame": fan_charts}


def write_bulletin(bulletin: Bulletin, output_directory: Path) -> None:
    """Write `bulletin.html`, `forecast.csv`, `daily.csv` and `model/`.

    Parameters
    ----------
    bulletin
        From `assemble_bulletin`.
    output_directory
        It also gets `summary.json`, the lines that `aq forecast` prints.

    Returns
    -------
    None
    """
    write_csv(bulletin.forecast, output_directory / "forecast.csv")
    write_csv(bulletin.daily, output_directory / "daily.csv")
    bulletin.model.save(output_directory / "model")
    save_track_record(bulletin.record, output_directory / "model")
    summary = {"summary": format_summary(bulletin), "notices": format_notices(bulletin)}
    texts = {"bulletin.html": render_page(bulletin), "summary.json": json.dumps(summary)}
    for name, text in texts.items():
        with write_atomically(output_directory / name) as path:
            path.write_text(text, encoding="utf-8")


def format_summary(bulletin: Bulletin) -> list[str]:
    """Format the top of the page as plain text.

    Parameters
    ----------
    bulletin
        From `assemble_bulletin`.

    Returns
    -------
    list of str
        The headline days and every other day with a warning, each with its advice.
    """
    lines = []
    for day in [*bulletin.headline_days, *_list_other_warned_days(bulletin)]:
        lines.append(format_sentence("heading", day))
        if day.is_issued and day in bulletin.headline_days:
            lines.append(format_sentence("summary", day, bulletin))
        lines += [f"Warning: {format_sentence('warning', item, bulletin)}" for item in day.warnings]
        lines += [format_sentence("advice", *item, bulletin) for item in day.advice.items()]
    if withheld_days := [day for day in bulletin.days if not day.is_issued]:
        lines.append(format_sentence("too_far_ahead", withheld_days, bulletin))
    lines.append(format_sentence("driver", bulletin))
    if credit := bulletin.inputs.weather.credit:
        lines.append(f"{credit.text}: {credit.url}")
    return lines


def format_notices(bulletin: Bulletin) -> list[str]:
    """Format the notices, then each faulty station's faults."""
    return [format_sentence(notice.key, **notice.arguments) for notice in bulletin.notices] + [
        f"{station.name}: {format_sentence('faults', station, bulletin)}."
        for station in bulletin.stations
        if station.has_fault
    ]


def render_page(bulletin: Bulletin) -> str:
    """Render `bulletin.html`."""
    inputs, daily = bulletin.inputs, bulletin.daily
    charts = fan_charts.build_fan_charts(bulletin.forecast, inputs.readings)
    thresholds: list[Threshold | IndexThreshold] = list(inputs.thresholds)
    if sum(item.warns and item.measure.is_restated for item in inputs.thresholds) != 1:
        thresholds.append(inputs.index_threshold)
    return _TEMPLATES.get_template("page.html").render(
        bulletin=bulletin,
        inputs=inputs,
        standard=inputs.standard,
        is_simulated=is_simulated(bulletin.model.stations),
        ranks={category.name: rank for rank, category in enumerate(inputs.standard.classes)},
        other_warned_days=_list_other_warned_days(bulletin),
        rows_by_station={name: rows.to_dict("records") for name, rows in daily.groupby("station")},
        warned_pollutants=_list_warned_pollutants(bulletin),
        thresholds=thresholds,
        highest_chances=daily.set_index("date").filter(regex="^p_").groupby("date").max(),
        charts={name: charts[name] for name in _rank_pollutants(bulletin, list(charts))},
        record=_summarise_record(bulletin),
    )


def _list_other_warned_days(bulletin: Bulletin) -> list[DayOutlook]:
    return [day for day in bulletin.days if day.warnings and day not in bulletin.headline_days]


def _list_warned_pollutants(bulletin: Bulletin) -> dict[tuple[str, pd.Timestamp], list[str | None]]:
    """List the pollutants warned of for each station and date; None stands for the index."""
    pollutants: dict[tuple[str, pd.Timestamp], list[str | None]] = {}
    for day in bulletin.days:
        for warning in day.warnings:
            threshold = warning.threshold
            name = threshold.measure.pollutant if isinstance(threshold, Threshold) else None
            for station in warning.chances:
                pollutants.setdefault((station, day.date), []).append(name)
    return pollutants


def _rank_pollutants(bulletin: Bulletin, pollutants: list[str]) -> list[str]:
    """Sort by the chance of passing a threshold, then by how often each is the main pollutant."""
    daily = bulletin.daily

    def compute_sort_key(name: str) -> tuple[float, int]:
        columns = [
            f"p_{threshold.name}"
            for threshold in bulletin.inputs.thresholds
            if threshold.warns and threshold.measure.pollutant == name
        ]
        return round(daily[columns].mean().sum(), 1), (daily["main_pollutant"] == name).sum()

    return sorted(pollutants, key=compute_sort_key, reverse=True)


def _summarise_record(bulletin: Bulletin) -> dict[str, Any] | None:
    inputs = bulletin.inputs
    record = verification.select_standard(bulletin.record, inputs)
    scores = verification.score_warnings(record, inputs)
    if scores.empty:
        return None
    most_exceeded = verification.find_most_exceeded(record, inputs)
    next_day = record[record["day_ahead"] == 1]
    return {
        "origins": record["origin"].drop_duplicates().sort_values(),
        "weather_share": next_day["used_weather"].mean(),
        "scores": {
            key: rows.set_index("model").to_dict("index")
            for key, rows in scores.groupby(["threshold", "day_ahead"])
        },
        "most_exceeded": most_exceeded,
        "diagram": most_exceeded and _draw_reliability(record, most_exceeded),
        "fairmode": verification.score_fairmode(record).to_dict("records"),
    }


def _draw_reliability(record: pd.DataFrame, threshold: Threshold | IndexThreshold) -> str:
    """Draw the reliability diagram as a data URL."""
    image = io.BytesIO()
    with rc_context({"svg.hashsalt": "aqlib"}):
        figure = Figure((3.4, 3.4), layout="constrained")
        plot_reliability(figure.subplots(), record, threshold)
        figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
