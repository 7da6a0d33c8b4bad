"""Load what the forecaster needs besides the readings: weather, its forecasts, and events."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from aqlib.constants import DAY, POLLUTANTS
from aqlib.data.hourly import hourly as make_hourly
from aqlib.data.quality_control import drop_future_rows
from aqlib.errors import InputError
from aqlib.files import write_atomically
from aqlib.metadata import Dataset, Metadata
from aqlib.params import Study
from aqlib.weather import open_meteo
from aqlib.weather.events import NO_COUNTRY, find_country, list_holidays, read_events
from aqlib.weather.tables import (
    average_stations,
    convert_to_hourly,
    extract_shortest_leads,
    list_weather_variables,
)
from aqlib.weather.validation import check_forecast_weather

STAGED_DIRECTORY = "forecast-inputs"
STAGED_TABLES = ("weather_forecasts", "events", "past_weather")
MIN_TRAILING_HOURS = 6  # fewer rows of weather after the last reading are late observations
OVERLAP_PERIOD = 35 * DAY  # of today's forecast before the origin, kept to estimate its bias


class Credit(NamedTuple):
    """An attribution that must be shown as a link wherever the weather data is used."""

    text: str
    url: str


OPEN_METEO_CREDIT = Credit("Weather data by Open-Meteo.com (CC BY 4.0)", "https://open-meteo.com/")


@dataclass(frozen=True)
class ForecastInputs:
    """The result of `load_forecast_inputs`.

    Attributes
    ----------
    hourly
        The hourly readings, before quality control, with `past_weather` joined.
    weather_forecasts
        An archive, or today's forecast as one issue at the last reading; None without either.
    events
        `date` and `name` of public holidays and the user's events; None without any.
    past_weather
        The variables that the readings lack and the forecast's source has; None without any.
    is_archive
        True if `weather_forecasts` holds forecasts as issued, so that a backtest may use it.
    notices
        Sentences for the user on what could not be fetched or used.
    credit
        The attribution that the source requires, if any.
    assumptions
        What was assumed or left out in reading a forecast file; for the analyst, not the page.
    """

    hourly: pd.DataFrame
    weather_forecasts: pd.DataFrame | None = None
    events: pd.DataFrame | None = None
    past_weather: pd.DataFrame | None = None
    is_archive: bool = False
    notices: list[str] = field(default_factory=list)
    credit: Credit | None = None
    assumptions: list[str] = field(default_factory=list)

    @property
    def archive(self) -> pd.DataFrame | None:
        """The weather forecasts that may be used at past origins: None unless `is_archive`."""
        return self.weather_forecasts if self.is_archive else None

    def get_current_forecasts(self, origin: pd.Timestamp) -> pd.DataFrame | None:
        """Get the weather forecasts for the latest origin, even if it precedes the last reading."""
        if self.weather_forecasts is None or self.is_archive:
            return self.weather_forecasts
        return self.weather_forecasts.assign(
            issued=self.weather_forecasts["issued"].clip(upper=origin)
        )


def load_forecast_inputs(
    study: Study, dataset: Dataset, *, require_archive: bool = False
) -> ForecastInputs:
    """Load the weather forecasts and events that a study names, and join past weather.

    Parameters
    ----------
    study
        Its `weather_forecast`, `events` and `country` are used. If it is `prepared` and
        `stage_forecast_inputs` has written there, nothing else is read or fetched.
    dataset
        The readings and their metadata, as from `aqlib.load_dataset`.
    require_archive
        Refuse a `weather_forecast` that has no issue times, as a backtest must.

    Returns
    -------
    ForecastInputs
        `hourly`, `weather_forecasts`, `events`, `is_archive`, `notices` and `credit`.

    Examples
    --------
    >>> import aqlib
    >>> study = aqlib.load_study({"simulated": True, "country": "IN"})
    >>> inputs = load_forecast_inputs(study, aqlib.load_dataset(study))
    >>> inputs.weather_forecasts is None, "Diwali" in set(inputs.events["name"])
    (True, True)
    """
    readings, metadata = dataset
    hourly = make_hourly(readings)
    if study.prepared and (study.prepared / STAGED_DIRECTORY).is_dir():
        inputs = _load_staged(study.prepared / STAGED_DIRECTORY, hourly)
    else:
        events = _load_events(study, metadata, hourly["time"].min(), hourly["time"].max())
        inputs = _load_weather(study.weather_forecast, hourly, metadata, require_archive)
        inputs = replace(inputs, events=events)
    return replace(inputs, hourly=_join_past_weather(inputs.hourly, inputs.past_weather))


def stage_forecast_inputs(inputs: ForecastInputs, directory: Path) -> None:
    """Write `inputs`, except the readings, for notebooks whose study is `prepared` in `directory`.

    Parameters
    ----------
    inputs
        The result of `load_forecast_inputs`.
    directory
        The directory in which the readings are staged.
    """
    with write_atomically(directory / STAGED_DIRECTORY) as draft:
        draft.mkdir()
        for name in STAGED_TABLES:
            if (table := getattr(inputs, name)) is not None:
                table.to_parquet(draft / f"{name}.parquet")
        about = {name: getattr(inputs, name) for name in ("is_archive", "notices", "credit")}
        about["tables"] = [name for name in STAGED_TABLES if getattr(inputs, name) is not None]
        (draft / "about.json").write_text(json.dumps(about))


def _load_staged(directory: Path, hourly: pd.DataFrame) -> ForecastInputs:
    about = json.loads((directory / "about.json").read_bytes())
    for name in about.pop("tables"):
        # The pipeline observes Python's open(), but not Arrow's.
        with (directory / f"{name}.parquet").open("rb") as file:
            about[name] = pd.read_parquet(file)
    about["credit"] = about["credit"] and Credit(*about["credit"])
    return ForecastInputs(hourly, **about)


def _load_events(
    study: Study, metadata: Metadata, start: pd.Timestamp, end: pd.Timestamp
) -> pd.DataFrame | None:
    import holidays

    tables = [read_events(study.events)] if study.events else []
    country = study.country or find_country(metadata.timezone)
    if not study.country and country not in holidays.list_supported_countries():
        country = None
    if country and country.lower() != NO_COUNTRY:
        tables.append(list_holidays(country, start - 7 * DAY, end + 7 * DAY))
    if not tables:
        return None
    return pd.concat(tables).drop_duplicates().sort_values(["date", "name"], ignore_index=True)


def _load_weather(
    source: str | None, hourly: pd.DataFrame, metadata: Metadata, require_archive: bool
) -> ForecastInputs:
    if source is None:
        return ForecastInputs(hourly, _extract_trailing_weather(hourly))
    origin = _find_origin(hourly)
    observed = hourly[hourly["time"] <= origin]
    issued, credit = origin, None
    notices: list[str] = []
    assumptions: list[str] = []
    if open_meteo.is_open_meteo(source):
        if require_archive:
            raise _make_archive_error(f"{open_meteo.SOURCE_NAME} gives")
        stations = list(hourly["station"].unique())
        table, fetched_at, notices = open_meteo.fetch_weather(
            source, stations, metadata, hourly["time"].min(), origin
        )
        if table is None:
            return ForecastInputs(hourly, _extract_trailing_weather(hourly), notices=notices)
        if fetched_at is None:  # past weather alone must not pass as a forecast
            table = table[table["time"] <= origin]
        issued, credit = min(origin, fetched_at or origin), OPEN_METEO_CREDIT
        stated_units = list_weather_variables(table)
    else:
        table, stated_units, assumptions = _read_forecast_file(source, hourly, metadata)
        credit = OPEN_METEO_CREDIT if open_meteo.is_downloaded_csv(Path(source)) else None
        if require_archive and "issued" not in table:
            raise _make_archive_error(f"{source} has no `issued` column, so it is")

    is_archive = "issued" in table
    series = extract_shortest_leads(table) if is_archive else table
    check_forecast_weather(
        average_stations(series).set_index("time"),
        average_stations(observed).set_index("time"),
        Path(source).name,
        stated_units,
    )
    absent = [
        n for n in list_weather_variables(series) if n not in list_weather_variables(observed)
    ]
    past_weather = series.loc[series["time"] <= origin].filter(["station", "time", *absent])
    if not is_archive:
        table = table[table["time"] > origin - OVERLAP_PERIOD].reset_index(drop=True)
        table.insert(0, "issued", issued)
        if not (table["time"] > origin).any():
            table = None
            notices.append(
                f"The weather forecast has no hour after the last reading ({origin:%F %H:%M})."
            )
    return ForecastInputs(
        hourly,
        weather_forecasts=table,
        past_weather=past_weather if absent and len(past_weather) else None,
        is_archive=is_archive,
        notices=notices,
        credit=credit,
        assumptions=assumptions,
    )


def _make_archive_error(subject: str) -> InputError:
    return InputError(
        f"{subject} today's forecast and past weather. A backtest on those would know the "
        "weather that came. Give an archive with an `issued` column, or no weather forecast."
    )


def _find_origin(hourly: pd.DataFrame) -> pd.Timestamp:
    """Find the last hour with a pollutant reading, apart from timestamps in the future."""
    readings = drop_future_rows(hourly)
    times = readings["time"][readings.filter(POLLUTANTS).notna().any(axis=1)]
    if times.empty:
        raise InputError("The data has no hourly reading of any pollutant.")
    return times.max()


def _extract_trailing_weather(hourly: pd.DataFrame) -> pd.DataFrame | None:
    """Extract the weather after the last pollutant reading, as today's forecast."""
    origin = hourly["time"][hourly.filter(POLLUTANTS).notna().any(axis=1)].max()
    rows = hourly[hourly["time"] > origin]
    variables = list_weather_variables(rows)
    rows = rows[["station", "time", *variables]].dropna(subset=variables, how="all")
    if not variables or rows["time"].nunique() < MIN_TRAILING_HOURS:
        return None
    rows.insert(0, "issued", origin)
    return rows.reset_index(drop=True)


def _read_forecast_file(
    source: str, hourly: pd.DataFrame, metadata: Metadata
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Read a forecast onto the readings' clock, with its stated units and the assumptions made."""
    from aqlib.reader import read_weather

    if not Path(source).exists():
        raise InputError(
            f"The weather forecast must be a file or {open_meteo.SOURCE_NAME}; "
            f"there is no file {source}."
        )
    offset = 0.0 if metadata.utc_only else metadata.utc_offset
    timezone = metadata.timezone or (None if offset is None else f"{offset:+}")
    table, file_metadata = read_weather(source, timezone=timezone)
    if file_metadata.utc_only and not metadata.utc_only:
        raise InputError(
            f"{source} is in UTC, and the readings' time zone is unknown. "
            "Give --timezone, such as Asia/Kolkata."
        )
    if not list_weather_variables(table):
        raise InputError(f"{source} has no weather values.")
    table, stated_units = convert_to_hourly(table), table.attrs["stated_units"]
    if "station" in table:
        is_known = table["station"].isin(hourly["station"].unique())
        # Locations that are not stations, such as a nearby airport, apply to the whole network.
        table = table[is_known] if is_known.any() else average_stations(table)
    assumptions = [f"{Path(source).name}: {text}" for text in file_metadata.assumptions]
    return table, stated_units, assumptions


def _join_past_weather(hourly: pd.DataFrame, past_weather: pd.DataFrame | None) -> pd.DataFrame:
    """Join `past_weather`. A station that it does not name gets the mean of the others."""
    if past_weather is None:
        return hourly
    means = average_stations(past_weather).set_index("time")
    values = means.reindex(hourly["time"]).set_axis(hourly.index)
    if "station" in past_weather:
        keys = ["station", "time"]
        own = hourly[keys].merge(past_weather, how="left", on=keys).set_axis(hourly.index)
        values = own[means.columns].fillna(values)
    return hourly.assign(**values)
