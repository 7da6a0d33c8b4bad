"""Everything that a bulletin is computed from, checked and screened once."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from aqlib.backtest.regions import assign_regions, screen_regions, select_screening
from aqlib.bulletin.rules import Rules, load_rules
from aqlib.constants import HOUR, POLLUTANTS
from aqlib.data.quality_control import Screening
from aqlib.errors import InputError
from aqlib.index import IndexThreshold, Standard, Threshold, choose_thresholds, load_standard
from aqlib.index.tables import check_coverage, check_local_time
from aqlib.index.thresholds import list_index_thresholds
from aqlib.metadata import Metadata
from aqlib.weather import ForecastInputs

DAY_COUNT = 4


@dataclass(frozen=True, repr=False)
class Inputs:
    """The result of `prepare_inputs`.

    Attributes
    ----------
    screening
        The result of quality control; `screening.held_back` lists what it withheld.
    origin
        The last hour with a reading of any pollutant, future timestamps excluded.
    now
        The local standard time at the stations; this computer's if their zone is unknown.
    pollutants
        Those with any reading.
    thresholds
        The user's thresholds, then the standard's.
    """

    screening: Screening
    metadata: Metadata
    origin: pd.Timestamp
    now: pd.Timestamp
    pollutants: list[str]
    standard: Standard
    thresholds: list[Threshold]
    rules: Rules
    weather: ForecastInputs

    @property
    def readings(self) -> pd.DataFrame:
        """The hourly readings, with NaN for those held back."""
        return self.screening.readings

    @cached_property
    def reading_times(self) -> pd.Series:
        """The timestamps of the rows of `readings` that have a value of any pollutant."""
        return _list_reading_times(self.readings)

    @cached_property
    def current_weather_forecasts(self) -> pd.DataFrame | None:
        """The weather forecasts for the origin. Earlier origins may use only `weather.archive`."""
        return self.weather.get_current_forecasts(self.origin)

    @property
    def age_hours(self) -> float:
        """The hours from the end of the last accepted reading's hour to `now`."""
        return (self.now - self.reading_times.max()) / HOUR - 1

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The days that the bulletin covers."""
        return list_dates(self.origin)

    @property
    def horizon(self) -> int:
        """The hours from the origin to the last hour of the last day."""
        return compute_horizon(self.origin)

    @property
    def index_threshold(self) -> IndexThreshold:
        """The lower boundary of the standard's warning class."""
        return list_index_thresholds(self.standard)[self.standard.warning_rank - 1]

    @property
    def warning_thresholds(self) -> list[Threshold | IndexThreshold]:
        """The thresholds that can give a warning."""
        return [*filter(lambda threshold: threshold.warns, self.thresholds), self.index_threshold]

    def select_region(self, stations: list[str]) -> Inputs:
        """Keep the readings of `stations`, with the whole network's origin and thresholds."""
        screening = select_screening(self.screening, stations)
        weather = replace(self.weather, hourly=screening.unscreened_readings)
        return replace(self, screening=screening, weather=weather)


def prepare_inputs(
    hourly: pd.DataFrame,
    metadata: Metadata,
    *,
    standard: str | None = None,
    thresholds: Iterable[str] = (),
    weather: ForecastInputs | None = None,
    regions: list[list[str]] | None = None,
) -> Inputs:
    """Run quality control, and find the origin, the standard and the thresholds.

    Parameters
    ----------
    hourly
        Readings as published, from `aqlib.hourly` or `aqlib.read`.
    metadata
        Their metadata. The timestamps must be in local time.
    standard
        A key of `params/indices.yml`. The default is `us-epa`.
    thresholds
        Further levels to warn above, such as `PM2.5=75` or `O3:max_1h=180`, in µg/m³.
    weather
        Weather forecasts and events, from `aqlib.weather.load_forecast_inputs`.
    regions
        Groups of stations to screen separately. By default, only a large network is divided.

    Returns
    -------
    Inputs

    Examples
    --------
    >>> times = pd.date_range(end="2024-03-01 17:00", periods=4, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "PM2.5": [20, 22, 21, 985]})
    >>> inputs = prepare_inputs(hourly, Metadata(utc_only=False))
    >>> inputs.horizon, inputs.screening.held_back["value"].tolist()
    (78, [985.0])
    """
    check_local_time(metadata)
    regions = regions or assign_regions(hourly, metadata.coordinates)
    if metadata.utc_offset is None:
        now, screening = pd.Timestamp.now(), screen_regions(hourly, regions)
    else:
        now = pd.Timestamp.now("UTC").tz_localize(None) + metadata.utc_offset * HOUR
        screening = screen_regions(hourly, regions, now)
    if _list_reading_times(screening.readings).empty:
        reason = "" if screening.held_back.empty else " Quality control held back every reading."
        raise InputError(f"There is no valid reading of any of {', '.join(POLLUTANTS)}.{reason}")
    published = screening.unscreened_readings
    pollutants = [name for name in POLLUTANTS if name in hourly and published[name].notna().any()]
    loaded_standard = load_standard(standard)
    check_coverage(loaded_standard, pollutants)
    return Inputs(
        screening=screening,
        metadata=metadata,
        origin=_list_reading_times(published).max(),
        now=now,
        pollutants=pollutants,
        standard=loaded_standard,
        thresholds=choose_thresholds(loaded_standard, pollutants, thresholds),
        rules=load_rules(),
        weather=weather or ForecastInputs(hourly),
    )


def list_dates(origin: pd.Timestamp) -> pd.DatetimeIndex:
    """List today and the next three days. After the hour stamped 23:00, a new day has begun."""
    return pd.date_range((origin + HOUR).normalize(), periods=DAY_COUNT)


def compute_horizon(origin: pd.Timestamp) -> int:
    """Compute the hours from `origin` to the last hour of `list_dates(origin)`."""
    return (list_dates(origin)[-1] + 23 * HOUR - origin) // HOUR


def _list_reading_times(hourly: pd.DataFrame) -> pd.Series:
    return hourly.loc[hourly.filter(POLLUTANTS).notna().any(axis=1), "time"]
