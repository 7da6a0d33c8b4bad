"""What a bulletin says, as data. The templates turn it into sentences and a page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from aqlib.backtest.regional_model import Model
from aqlib.bulletin import monitors
from aqlib.bulletin.inputs import Inputs
from aqlib.bulletin.notices import Notice, list_notices
from aqlib.bulletin.outlook import compute_last_hour_index
from aqlib.bulletin.replay import compute_seasonal_rate
from aqlib.bulletin.sampling import find_days_with_weather
from aqlib.constants import DAY
from aqlib.index import INSUFFICIENT, IndexThreshold, Threshold
from aqlib.weather import WeatherChange, find_weather_changes

# Wind and rain act on these directly. The first that is forecast is compared with the weather.
DISPERSED_POLLUTANTS = ("PM2.5", "PM10", "NO2", "CO", "SO2")
MIN_RELATIVE_CHANGE = 0.1


@dataclass(frozen=True)
class ThresholdWarning:
    """The stations warned of one threshold on one day, with their chances."""

    threshold: Threshold | IndexThreshold
    chances: dict[str, float]


@dataclass(frozen=True)
class DayOutlook:
    """One day across the stations.

    `categories` lists each category's stations, the worst category first. `advice` lists the
    warned stations by their advice, the strongest first. `has_class_chance` is true if any
    station's chance of reaching the warning class is known, which needs no category.
    """

    date: pd.Timestamp
    day_ahead: int
    is_issued: bool
    categories: dict[str, list[str]]
    insufficient_stations: list[str]
    main_pollutants: list[str]
    based_on: list[str]
    has_class_chance: bool
    warnings: list[ThresholdWarning]
    advice: dict[str, list[str]]


@dataclass(frozen=True)
class StationStatus:
    """One station's latest index, and the state of its monitors.

    `age_hours` is NaN if it has no reading. `late_hours` has the pollutants that are behind.
    """

    name: str
    last_hour_index: float
    age_hours: float
    late_hours: dict[str, float]
    stuck: list[str]
    unconfirmed: list[str]
    capture: dict[str, float]

    @property
    def has_fault(self) -> bool:
        return bool(np.isnan(self.age_hours) or self.late_hours or self.stuck or self.unconfirmed)


@dataclass(frozen=True, repr=False)
class Bulletin:
    """The result of `assemble_bulletin`: everything that the page and the files hold.

    Attributes
    ----------
    forecast, daily
        The rows of `forecast.csv` and `daily.csv`.
    record, skill
        The track record, and its verdict on each day ahead.
    days, headline_days
        Every day's outlook, and those that the page opens with.
    stations
        Their status, the worst on the headline's last day first.
    notices
        What limits today's forecast.
    seasonal_rate
        The share of this season's station-days that reached the warning class; NaN if unknown.
    uses_weather, weather_change
        Whether a weather forecast was used, and the change in it that the forecast follows.
    """

    title: str
    inputs: Inputs
    model: Model
    forecast: pd.DataFrame
    daily: pd.DataFrame
    record: pd.DataFrame
    skill: pd.DataFrame
    days: list[DayOutlook]
    headline_days: list[DayOutlook]
    stations: list[StationStatus]
    notices: list[Notice]
    seasonal_rate: float
    uses_weather: bool
    weather_change: WeatherChange | None


def assemble_bulletin(
    title: str,
    model: Model,
    inputs: Inputs,
    forecast: pd.DataFrame,
    daily: pd.DataFrame,
    record: pd.DataFrame,
    skill: pd.DataFrame,
) -> Bulletin:
    """Collect the results of the earlier stages, and summarise each day and station.

    Parameters
    ----------
    title
        The location's name.
    model, inputs
        The forecaster and what it was given.
    forecast, daily
        From `forecast_hours` and `forecast_days`.
    record, skill
        The track record, and its verdicts from `assess_skill`.

    Returns
    -------
    Bulletin
    """
    ranked = daily.sort_values(["index", "station"], ascending=[False, True])
    days = [_summarise_day(rows, inputs) for _, rows in ranked.groupby("date")]
    headline_days = _choose_headline_days(days, daily, inputs)
    names = list(ranked.loc[ranked["date"] == headline_days[-1].date, "station"])
    [has_weather] = find_days_with_weather(
        model,
        inputs.current_weather_forecasts,
        pd.DatetimeIndex([inputs.origin]),
        np.array([day.day_ahead for day in days]),
    )
    dates = [
        day.date for day, flag in zip(days, has_weather, strict=True) if flag and day.is_issued
    ]
    return Bulletin(
        title=title,
        inputs=inputs,
        model=model,
        forecast=forecast,
        daily=daily,
        record=record,
        skill=skill,
        days=days,
        headline_days=headline_days,
        stations=_list_station_statuses(model, inputs, names),
        notices=list_notices(model, inputs),
        seasonal_rate=compute_seasonal_rate(model, inputs),
        uses_weather=_is_weather_used(model, inputs),
        weather_change=_find_driving_change(forecast, inputs, dates),
    )


def _is_weather_used(model: Model, inputs: Inputs) -> bool:
    if (table := inputs.current_weather_forecasts) is None:
        return False
    coverage = model.describe_weather_coverage(table, [inputs.origin], inputs.horizon)
    return bool(coverage["lead_count"].any())


def _summarise_day(rows: pd.DataFrame, inputs: Inputs) -> DayOutlook:
    standard, rules = inputs.standard, inputs.rules
    known = rows[rows["category"].isin([category.name for category in standard.classes])]
    categories = {
        str(name): list(stations)
        for name, stations in known.groupby("category", sort=False)["station"]
    }
    worst = known[known["category"] == next(iter(categories), None)]
    warning_names = rows["warnings"].str.split(", ")
    warnings = []
    for threshold in inputs.warning_thresholds:
        warned = rows[[threshold.name in names for names in warning_names]]
        if len(warned):
            chances = dict(zip(warned["station"], warned[f"p_{threshold.name}"], strict=True))
            warnings.append(ThresholdWarning(threshold, chances))
    advice_texts = [rules.threshold_advice, *rules.advice]
    advice: dict[str, list[str]] = {}
    for level in sorted(rows["advice_level"].dropna().unique(), reverse=True):
        stations = rows.loc[rows["advice_level"] == level, "station"]
        advice.setdefault(advice_texts[level], []).extend(sorted(stations))
    return DayOutlook(
        date=rows["date"].iloc[0],
        day_ahead=int(rows["day_ahead"].iloc[0]),
        is_issued=bool(rows["is_issued"].all()),
        categories=categories,
        insufficient_stations=list(rows.loc[rows["category"] == INSUFFICIENT, "station"]),
        main_pollutants=list(_split_names(worst["main_pollutant"]).mode()),
        based_on=list(_split_names(known["based_on"]).unique()),
        has_class_chance=bool(rows[f"p_{inputs.index_threshold.name}"].notna().any()),
        warnings=warnings,
        advice=advice,
    )


def _choose_headline_days(
    days: list[DayOutlook], daily: pd.DataFrame, inputs: Inputs
) -> list[DayOutlook]:
    """Choose tomorrow, and today too before the evening or if its advice is stronger."""
    if days[0].day_ahead == 1:
        return days[:1]
    levels = daily.groupby("day_ahead")["advice_level"].max().fillna(-1)
    is_today_included = (
        inputs.origin.hour < inputs.rules.evening_hour
        or levels[0] > levels[1]
        or not days[1].is_issued
    )
    return days[:2] if is_today_included else days[1:2]


def _find_driving_change(
    forecast: pd.DataFrame, inputs: Inputs, dates: list[pd.Timestamp]
) -> WeatherChange | None:
    """Find the strongest change of weather on `dates` whose usual effect the forecast shows."""
    forecast = forecast[forecast["flag"] == ""]
    name = next((name for name in DISPERSED_POLLUTANTS if name in set(forecast["pollutant"])), None)
    if name is None:
        return None
    readings = inputs.readings[inputs.readings["time"].between(inputs.origin - DAY, inputs.origin)]
    predicted = forecast[forecast["pollutant"] == name]
    hours = pd.concat([readings.set_index("time")[name], predicted.set_index("time")["q50"]])
    relative_changes = hours.resample("D").mean().pct_change()
    for change in find_weather_changes(inputs.current_weather_forecasts, inputs.origin):
        if (
            change.date in dates
            and change.effect * relative_changes[change.date] >= MIN_RELATIVE_CHANGE
        ):
            return change
    return None


def _list_station_statuses(model: Model, inputs: Inputs, names: list[str]) -> list[StationStatus]:
    last_hour_index = compute_last_hour_index(model, inputs)
    ages = monitors.compute_ages(inputs.screening.unscreened_readings, inputs).reindex(names)
    capture = monitors.compute_capture(inputs).reindex(names)
    stuck = monitors.list_stuck_pollutants(inputs, names)
    jumps = monitors.select_unconfirmed_readings(inputs)
    return [
        StationStatus(
            name=name,
            last_hour_index=last_hour_index[name],
            age_hours=station_ages.min(),
            late_hours=station_ages[station_ages >= inputs.rules.late_hours].to_dict(),
            stuck=stuck[name],
            unconfirmed=list(jumps.loc[jumps["station"] == name, "pollutant"].unique()),
            capture=capture.loc[name].to_dict(),
        )
        for name, (_, station_ages) in zip(names, ages.iterrows(), strict=True)
    ]


def _split_names(column: pd.Series) -> pd.Series:
    return column[column != ""].str.split(", ").explode()
