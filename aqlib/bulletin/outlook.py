"""The forecast by the hour, and by the day: category, chances, warnings and advice level."""

import numpy as np
import pandas as pd

from aqlib.backtest.regional_model import Model
from aqlib.bulletin import monitors
from aqlib.bulletin.inputs import DAY_COUNT, Inputs
from aqlib.bulletin.sampling import sample_daily_figures
from aqlib.constants import DAY, HOUR
from aqlib.index.measures import Arrays, DailyFigures
from aqlib.index.tables import pivot_readings
from aqlib.models.forecaster.model import Forecaster

TOO_FAR_AHEAD = "too far ahead to tell"
QUANTILE_SUFFIXES = {"": 0.5, "_q10": 0.1, "_q90": 0.9}


def fit_forecaster(inputs: Inputs, seed: int = 0, until: pd.Timestamp | None = None) -> Forecaster:
    """Fit the forecaster on the readings that pass quality control.

    Parameters
    ----------
    inputs
        From `prepare_inputs`.
    seed
        The random seed.
    until
        The last hour to fit on. The default is the origin.

    Returns
    -------
    aqlib.Forecaster
    """
    # An earlier cut-off needs its own screening, which must not see later hours.
    return Forecaster.fit(
        inputs.screening.unscreened_readings if until else inputs.readings,
        until=until or inputs.origin,
        seed=seed,
        coordinates=inputs.metadata.coordinates,
        weather_forecasts=inputs.weather.archive,
        events=inputs.weather.events,
        quality_control=until is not None,
    )


def forecast_hours(model: Model, inputs: Inputs) -> pd.DataFrame:
    """Forecast each hour from the origin to the end of the last day.

    Parameters
    ----------
    model
        A fitted forecaster.
    inputs
        From `prepare_inputs`.

    Returns
    -------
    pandas.DataFrame
        The rows of `forecast.csv`: a forecast table with a column `flag`, which is `stuck` or
        `silent` where the series has no usable recent reading, and otherwise empty.
    """
    forecast = model.predict(
        inputs.readings,
        [inputs.origin],
        inputs.horizon,
        weather_forecasts=inputs.current_weather_forecasts,
        events=inputs.weather.events,
        quality_control=False,
    )
    forecast = forecast[forecast["station"].isin(inputs.readings["station"].unique())]
    series = pd.MultiIndex.from_frame(forecast[["station", "pollutant"]].astype("str"))
    ages = monitors.compute_ages(inputs.readings, inputs).stack().reindex(series)
    stuck = monitors.list_stuck_pollutants(inputs, model.stations)
    is_stuck = [pollutant in stuck[station] for station, pollutant in series]
    flags = np.select([is_stuck, ~(ages < monitors.SILENT_HOURS)], ["stuck", "silent"], "")
    return forecast.assign(flag=flags).reset_index(drop=True)


def forecast_days(model: Model, inputs: Inputs, skill: pd.DataFrame) -> pd.DataFrame:
    """Forecast each station's category, chances and warnings for each day.

    Parameters
    ----------
    model
        A fitted forecaster.
    inputs
        From `prepare_inputs`.
    skill
        From `assess_skill`. A day that it does not issue gets no category and no warning.

    Returns
    -------
    pandas.DataFrame
        The rows of `daily.csv`, one for each station and day.
    """
    origin, stations = inputs.origin, model.stations
    days_ahead = np.asarray((inputs.dates - origin.normalize()) // DAY)
    origins, weather_forecasts = pd.DatetimeIndex([origin]), inputs.current_weather_forecasts
    [figures] = sample_daily_figures(
        model, inputs, inputs.readings, weather_forecasts, origins, days_ahead
    )
    parts = inputs.standard.compute_daily_parts(figures)
    status = monitors.compute_monitor_status(model, inputs)
    columns = _compute_index_columns(parts, status, inputs)
    columns |= _compute_warning_columns(figures, status.compute_highest_part(parts), inputs)

    rows = pd.MultiIndex.from_product([stations, inputs.dates], names=["station", "date"])
    days = rows.to_frame(index=False).assign(origin=origin, standard=inputs.standard.name)
    days["hours_forecast"] = ((days["date"] + 23 * HOUR - origin) // HOUR).clip(upper=24)
    ages = monitors.compute_ages(inputs.screening.unscreened_readings, inputs)
    days["data_age_hours"] = days["station"].map(ages.min(axis=1))
    days = days.join(pd.DataFrame({name: array.ravel() for name, array in columns.items()}))
    stuck = monitors.list_stuck_pollutants(inputs, stations)
    days["stuck"] = [", ".join(stuck[station]) for station in days["station"]]
    days["day_ahead"] = np.tile(days_ahead, len(stations))
    integer_columns = ["data_age_hours", "index", "index_q10", "index_q90", "advice_level"]
    return _withhold_days(days.astype(dict.fromkeys(integer_columns, "Int64")), skill, inputs)


def compute_last_hour_index(model: Model, inputs: Inputs) -> pd.Series:
    """Compute each station's index at the origin, by the standard's hourly rules."""
    standard, stations = inputs.standard, model.stations
    times = pd.date_range(end=inputs.origin, periods=24, freq="h")
    gas_factors = standard.compute_gas_factors(inputs.metadata, stations, times)
    readings = pivot_readings(inputs.readings, stations, times)
    parts = standard.hourly_parts(
        {name: values * gas_factors.get(name, 1) for name, values in readings.items()}
    )
    index = monitors.compute_monitor_status(model, inputs).compute_index(parts)
    return pd.Series(index[:, -1], stations)


def _compute_index_columns(
    parts: Arrays, status: monitors.MonitorStatus, inputs: Inputs
) -> dict[str, np.ndarray]:
    standard = inputs.standard
    index = status.compute_index(parts)
    median = _compute_quantile(index, 0.5)
    path_ranks, rank = standard.compute_rank(index), standard.compute_rank(median)

    def compute_share(is_event: np.ndarray) -> np.ndarray:
        return np.where(rank < 0, np.nan, is_event.mean(axis=1))

    main_shares = {name: (part == index).mean(axis=1) for name, part in parts.items()}
    top_share = np.where(median > standard.main_above, np.max([*main_shares.values()], 0), np.nan)
    is_used = {name: np.isfinite(part).mean(axis=1) >= 0.5 for name, part in parts.items()}
    return {
        "category": standard.category(median),
        "category_probability": compute_share(path_ranks == rank[:, None]),
        **{
            f"index{suffix}": _compute_quantile(index, q) for suffix, q in QUANTILE_SUFFIXES.items()
        },
        "main_pollutant": _join_names({name: s == top_share for name, s in main_shares.items()}),
        "based_on": _join_names(is_used),
        "missing": _join_names(
            {name: ~is_used[name] & status.is_monitored[name][:, None] for name in parts}
        ),
        **{
            f"p_at_least_{category.name.replace(' ', '_')}": compute_share(path_ranks >= position)
            for position, category in enumerate(standard.classes[1:], 1)
        },
    }


def _compute_warning_columns(
    figures: DailyFigures, highest_part: np.ndarray, inputs: Inputs
) -> dict[str, np.ndarray]:
    standard, rules = inputs.standard, inputs.rules
    columns, is_warned = {}, {}

    def add_chance(name: str, exceedance: np.ndarray) -> np.ndarray:
        # With unknown paths the share is a lower bound, which can warn but not reassure.
        share = (exceedance == 1).mean(axis=1)
        is_likely = share >= rules.warning_level
        columns[f"p_{name}"] = np.where(
            np.isnan(exceedance).any(axis=1) & ~is_likely, np.nan, share
        )
        return is_likely

    for threshold in inputs.thresholds:
        measure = threshold.measure
        for suffix, q in QUANTILE_SUFFIXES.items():
            figure = _compute_quantile(figures.get_measured(measure), q)
            columns[measure.name + suffix] = figure.round(1)
        exceedance = threshold.compute_exceedance(figures.get_restated(measure))
        is_warned[threshold.name] = add_chance(threshold.name, exceedance) & threshold.warns

    # Pollutants that each stay below the warning level can reach it together.
    index_threshold = inputs.index_threshold
    reaches_class = add_chance(
        index_threshold.name, index_threshold.compute_exceedance(highest_part)
    )
    is_warned[index_threshold.name] = reaches_class & ~np.any(
        [is_warned[item.name] for item in inputs.thresholds if item.measure.is_restated], axis=0
    )
    excess = standard.compute_rank(_compute_quantile(highest_part, 0.5)) - standard.warning_rank
    advice_level = (excess + 1).clip(1, len(rules.advice)) * (reaches_class & standard.advises)
    has_warning = np.any(list(is_warned.values()), axis=0)
    return columns | {
        "warnings": _join_names(is_warned),
        "advice_level": np.where(has_warning, advice_level, np.nan),
    }


def _withhold_days(days: pd.DataFrame, skill: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Remove the categories and warnings of the days that `skill` does not issue."""
    issued = {0, *skill.loc[skill["is_issued"], "day_ahead"]}
    # A record of ordinary days says nothing about an episode that is under way.
    chance_columns = [f"p_{threshold.name}" for threshold in inputs.warning_thresholds]
    if (days.loc[days["day_ahead"] == 1, chance_columns] >= inputs.rules.override_level).any(
        axis=None
    ):
        issued.add(1)
    days = days.assign(is_issued=days["day_ahead"].isin(issued))
    days.loc[~days["is_issued"], ["category", "main_pollutant", "warnings"]] = TOO_FAR_AHEAD, "", ""
    days.loc[~days["is_issued"], ["category_probability", "advice_level"]] = np.nan
    return days


def _compute_quantile(samples: np.ndarray, q: float) -> np.ndarray:
    """Compute a quantile over the paths. Unknown values sort lowest, and give NaN."""
    quantile = np.quantile(np.nan_to_num(samples, nan=-np.inf), q, axis=1, method="inverted_cdf")
    return np.where(np.isfinite(quantile), quantile, np.nan)


def _join_names(flags: Arrays) -> np.ndarray:
    """Join the names whose flag is set, for each station and day."""
    names, stacked = np.array(list(flags)), np.stack(list(flags.values()), axis=-1)
    return np.array([", ".join(names[row]) for row in stacked.reshape(-1, len(names))]).reshape(
        -1, DAY_COUNT
    )
