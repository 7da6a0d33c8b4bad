"""The forecaster's API: fit, predict, sample paths, save and load."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from aqlib.constants import HOUR, POLLUTANTS, QUANTILES, WEATHER, WEATHER_UNITS
from aqlib.errors import InputError
from aqlib.models.forecaster import storage, validation
from aqlib.models.forecaster.calibration import PATH_COUNT, Calibration, interpolate_quantiles
from aqlib.models.forecaster.ensemble import TrainingData, fit_ensemble
from aqlib.models.forecaster.events import (
    WINDOW_HOURS,
    EventModel,
    list_occurrences,
    select_overlapping,
)
from aqlib.models.forecaster.features import FEATURE_GROUPS, Features, list_regressor_names
from aqlib.models.forecaster.history import History
from aqlib.models.forecaster.linear import LinearModel
from aqlib.models.forecaster.member import Member
from aqlib.models.forecaster.network import MEDIAN_INDEX
from aqlib.models.forecaster.outliers import find_outliers
from aqlib.models.forecaster.panel import CONTEXT_HOURS, LEADS, MAX_HORIZON, Panel, take_rows
from aqlib.models.forecaster.sites import Sites, compute_median_roots
from aqlib.models.forecaster.table import make_forecast_table
from aqlib.models.forecaster.trees import Trees, compute_first_hour_correction
from aqlib.models.forecaster.weather_features import WeatherEncoder
from aqlib.models.forecaster.weather_inputs import (
    PAST_HOURS,
    ForecastArchive,
    IssuedWeather,
    ObservedWeather,
    WeatherPooling,
)
from aqlib.models.forecaster.weather_model import WeatherModel, fit_weather_model

MIN_HISTORY_HOURS = 48
# Rows × leads, and origins, that are forecast at once.
MAX_CHUNK_SIZE, MAX_CHUNK_ORIGIN_COUNT = 24_000, 250
MEAN_LEVELS = (np.arange(40) + 0.5) / 40

type Timestamps = Collection[pd.Timestamp | str]


@dataclass(frozen=True)
class SamplePaths:
    """Equally likely futures, correlated across leads and across a station's pollutants.

    Attributes
    ----------
    origins, stations, pollutants
        The labels of the first three axes of `values`.
    values
        Shape (origin, station, pollutant, path, lead), in µg/m³. The first lead is one hour after
        the origin. It is NaN for a series that has never reported.
    """

    origins: pd.DatetimeIndex
    stations: list[str]
    pollutants: list[str]
    values: np.ndarray


class _Chunk(NamedTuple):
    """The forecast for consecutive rows of (origin, station)."""

    station: np.ndarray
    roots: np.ndarray  # (row, lead, pollutant, quantile)
    has_weather: np.ndarray  # (row,): whether a weather forecast covered most leads


@dataclass(frozen=True, repr=False)
class Forecaster:
    """Quantiles and a mean for every station and pollutant, 1 to 96 hours ahead.

    Create one with `Forecaster.fit` or `Forecaster.load`.

    Attributes
    ----------
    stations, pollutants
        What it forecasts.
    weather
        The observed weather variables that it reads.
    fitted_from, fitted_until
        The first and last hour of the training period.

    Examples
    --------
    >>> times = pd.date_range("2025-01-01", periods=120, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "O3": 40.0 + times.hour})
    >>> forecast = Forecaster.fit(hourly, members=1).predict(hourly, [times[-1]], horizon=24)
    >>> len(forecast), bool((forecast["q10"] < forecast["q90"]).all())
    (24, True)
    """

    stations: list[str]
    pollutants: list[str]
    weather: list[str]
    fitted_from: pd.Timestamp
    fitted_until: pd.Timestamp
    sites: Sites
    members: list[Member]
    trees: Trees
    calibration: Calibration
    weather_levels: validation.WeatherLevels = field(default_factory=dict)
    weather_model: WeatherModel | None = None
    event_model: EventModel = field(default_factory=EventModel)

    @classmethod
    def fit(
        cls,
        hourly: pd.DataFrame,
        until: pd.Timestamp | str | None = None,
        seed: int = 0,
        members: int = 4,
        *,
        coordinates: Mapping[str, tuple[float, float]] | None = None,
        weather_forecasts: pd.DataFrame | None = None,
        events: pd.DataFrame | None = None,
        quality_control: bool = True,
    ) -> Forecaster:
        """Fit a forecaster.

        Parameters
        ----------
        hourly
            What `aqlib.hourly` returns. With observed weather in it, the model also learns to use
            a weather forecast.
        until
            The last hour to fit on. No later reading or issue is used.
        seed
            With the data, it determines the model.
        members
            The size of the ensemble.
        coordinates
            Latitude and longitude by station, to group neighbours by bearing.
        weather_forecasts
            An archive to learn from and calibrate on: `issued`, `time`, optionally `station`, and
            weather variables, in local standard time and the units of `aqlib.read`.
        events
            Holidays and other dates whose effect to learn: `date` and `name`.
        quality_control
            Whether to leave out what `aqlib.data.screen_readings` holds back.

        Returns
        -------
        Forecaster
        """
        if members < 1:
            raise InputError(f"members must be at least 1; got {members}.")
        validation.check_weather_forecasts(weather_forecasts)
        validation.check_events(events)
        stations = sorted(hourly["station"].unique())
        if until is not None:
            hourly = hourly[hourly["time"] <= pd.Timestamp(until)]
        pollutants, weather = (
            _list_usable_columns(hourly, names) for names in (POLLUTANTS, WEATHER)
        )
        if not pollutants:
            period = "" if until is None else f" up to {pd.Timestamp(until):%Y-%m-%d %H:%M}"
            raise InputError(
                f"Too little history: a forecast needs {MIN_HISTORY_HOURS} hours of one pollutant, "
                f"and the data{period} has fewer."
            )
        start, end = hourly["time"].min(), hourly["time"].max()
        history = History.from_frame(
            hourly, stations, pollutants, weather, start, end, quality_control
        )
        panel = replace(history.panel, values=history.get_values(0, len(history.panel.times) - 1))
        median_roots = compute_median_roots(panel)
        panel = panel.mask_values(find_outliers(panel, median_roots))
        positions = [(coordinates or {}).get(name, (np.nan, np.nan)) for name in stations]
        sites = Sites.fit(history.panel, panel, median_roots, np.array(positions, float))

        generator = np.random.default_rng(seed)
        data = TrainingData.from_panel(panel, sites, generator)
        del history, panel
        ensemble, trees, calibration = fit_ensemble(data, members, generator)
        weather_model = fit_weather_model(
            data, ensemble, calibration, stations, weather, weather_forecasts, generator
        )
        levels = validation.measure_weather_levels(hourly, weather)
        model = cls(
            stations,
            pollutants,
            weather,
            start,
            end,
            sites,
            ensemble,
            trees,
            calibration,
            levels,
            weather_model,
        )
        if events is None:
            return model
        return replace(model, event_model=model._fit_events(data, events))

    @property
    def constant_series(self) -> list[tuple[str, str]]:
        """The (station, pollutant) pairs that never changed in training, and were not fitted on."""
        pairs = np.argwhere(~np.isnan(self.sites.constant_values))
        return [(self.stations[station], self.pollutants[index]) for station, index in pairs]

    @property
    def forecast_variables(self) -> list[str]:
        """The variables that it reads from a weather forecast; if empty, it ignores one."""
        return self.weather_model.variables if self.weather_model else []

    def predict(
        self,
        hourly: pd.DataFrame,
        origins: Timestamps,
        horizon: int = MAX_HORIZON,
        without: str | None = None,
        *,
        weather_forecasts: pd.DataFrame | None = None,
        events: pd.DataFrame | None = None,
        quality_control: bool = True,
    ) -> pd.DataFrame:
        """Forecast every series from each origin.

        Parameters
        ----------
        hourly
            What `aqlib.hourly` returns. Each origin sees it up to and including its own hour.
        origins
            Timestamps on the hourly grid.
        horizon
            The number of leads, from 1 to 96 hours.
        without
            One of `FEATURE_GROUPS` to hide from the model, to measure its importance.
        weather_forecasts
            As in `fit`. Each origin sees only the latest issue at or before it. Leads that the
            issue does not cover get the forecast without weather.
        events
            As in `fit`, including the dates to be forecast. See `describe_events`.
        quality_control
            Whether to hide from each origin what `aqlib.data.screen_readings` holds back then.

        Returns
        -------
        pandas.DataFrame
            The forecast table: `station`, `pollutant`, `model`, `origin`, `time`, `horizon`,
            `mean` and `q05` to `q95`, in µg/m³.
        """
        origins = pd.DatetimeIndex(list(origins))
        chunks = self._forecast_chunks(
            hourly, origins, horizon, weather_forecasts, events, quality_control, without
        )
        values = np.concatenate([self._summarise_chunk(chunk) for chunk in chunks])
        shape = (len(origins), len(self.stations), horizon, len(self.pollutants), -1)
        values = np.moveaxis(values.reshape(shape).swapaxes(2, 3), -1, 0)
        columns = dict(zip(["mean", *QUANTILES], values, strict=True))
        return make_forecast_table("forecaster", origins, self.stations, self.pollutants, columns)

    def paths(
        self,
        hourly: pd.DataFrame,
        origins: Timestamps,
        horizon: int = MAX_HORIZON,
        *,
        weather_forecasts: pd.DataFrame | None = None,
        events: pd.DataFrame | None = None,
        quality_control: bool = True,
    ) -> SamplePaths:
        """Sample 200 paths with the quantiles of `predict`, for daily means and maxima.

        Parameters
        ----------
        hourly, origins, horizon, weather_forecasts, events, quality_control
            As in `predict`.

        Returns
        -------
        SamplePaths
        """
        origins = pd.DatetimeIndex(list(origins))
        validation.check_origins(origins, horizon)
        shape = (len(origins), len(self.stations), len(self.pollutants), PATH_COUNT, horizon)
        values = np.empty(shape, np.float32)
        remaining = values.reshape(shape[0] * shape[1], *shape[2:])
        calibrations = [self.calibration, (self.weather_model or self).calibration]
        for chunk in self._forecast_chunks(
            hourly, origins, horizon, weather_forecasts, events, quality_control
        ):
            for has_weather, calibration in enumerate(calibrations):
                rows = np.flatnonzero(chunk.has_weather == has_weather)
                ranks = np.moveaxis(calibration.path_ranks[:, :horizon], 0, -1)
                roots = interpolate_quantiles(chunk.roots[rows], (ranks + 0.5) / PATH_COUNT)
                remaining[rows] = np.square(roots.clip(0)).transpose(0, 2, 3, 1)
            remaining = remaining[len(chunk.roots) :]
        return SamplePaths(origins, self.stations, self.pollutants, values)

    def describe_weather_coverage(
        self,
        weather_forecasts: pd.DataFrame | None,
        origins: Timestamps,
        horizon: int = MAX_HORIZON,
    ) -> pd.DataFrame:
        """Report what `predict` takes from a weather forecast.

        Parameters
        ----------
        weather_forecasts, origins, horizon
            As in `predict`.

        Returns
        -------
        pandas.DataFrame
            For each `origin` and `station`: `issued` (NaT if there is no issue), `lead_count`
            (the leads that have weather) and `variables` (a tuple of those that are used).
        """
        origins = pd.DatetimeIndex(list(origins))
        validation.check_origins(origins, horizon)
        validation.check_weather_forecasts(weather_forecasts)
        times, station = self._list_rows(origins)
        is_present = np.zeros((len(times), horizon, 0), bool)
        age_hours = np.full(len(times), np.nan)
        if archive := self._open_archive(weather_forecasts):
            window, age_hours = archive.select_issues(times, station)
            is_present = np.isfinite(window[:, PAST_HOURS : PAST_HOURS + horizon])
        variables = [
            tuple(compress(self.forecast_variables, row)) for row in is_present.any(axis=1)
        ]
        return pd.DataFrame(
            {
                "origin": times,
                "station": pd.array(self.stations, "str").take(station),
                "issued": times - pd.to_timedelta(age_hours.astype(float), "h").round("s"),
                "lead_count": is_present.any(axis=2).sum(axis=1),
                "variables": variables,
            }
        )

    def describe_events(
        self, events: pd.DataFrame | None, origin: pd.Timestamp | str, horizon: int = MAX_HORIZON
    ) -> pd.DataFrame:
        """Report how `predict` treats the events that touch one origin's forecast.

        Parameters
        ----------
        events, horizon
            As in `predict`.
        origin
            One timestamp.

        Returns
        -------
        pandas.DataFrame
            `date`, `name`, `occurrence_count` (in the training period) and `treatment`: `learned`
            (an effect is added), `no effect` (none was found) or `widened` (it has no history).
        """
        validation.check_events(events)
        origin = pd.Timestamp(origin)
        occurrences = list_occurrences(events)
        overlapping = select_overlapping(occurrences, origin + HOUR, origin + horizon * HOUR)
        return self.event_model.describe_treatments(overlapping).reset_index(drop=True)

    def get_linear_weights(self, pollutant: str) -> pd.DataFrame:
        """Return the linear model's weights, averaged over the members.

        Parameters
        ----------
        pollutant
            One of `pollutants`.

        Returns
        -------
        pandas.DataFrame
            A row for each lead and a column for each regressor.
        """
        index = self.pollutants.index(pollutant)
        weights = np.mean([member.linear.weights[:, index] for member in self.members], axis=0)
        return pd.DataFrame(
            weights,
            pd.Index(LEADS, name="lead"),
            list_regressor_names(self.sites)[: weights.shape[1]],
        )

    def describe_calibration(self) -> pd.DataFrame:
        """Report what was fitted on the held-out weeks.

        Returns
        -------
        pandas.DataFrame
            By lead: `network_weight` against the linear model, and the mean `interval_scale` of
            the 80 % interval. If it reads weather forecasts, also `weather_network_weight` against
            the forecast without one, and `weather_interval_scale`.
        """
        stages = {"": self.calibration}
        if self.weather_model:
            stages["weather_"] = self.weather_model.calibration
        columns = {}
        for prefix, calibration in stages.items():
            has_network = bool(self.members[0].weights)
            columns[f"{prefix}network_weight"] = calibration.blend_weight * has_network
            columns[f"{prefix}interval_scale"] = calibration.interval_scale[..., [1, -2]].mean(
                (1, 2)
            )
        return pd.DataFrame(columns, pd.Index(LEADS, name="lead"), dtype=float)

    def save(self, directory: Path | str) -> None:
        """Write the model to `forecaster.npz`.

        Parameters
        ----------
        directory
            The output directory. It is created if it does not exist.
        """
        metadata = {
            "stations": self.stations,
            "pollutants": self.pollutants,
            "weather": self.weather,
            "fitted_from": self.fitted_from.isoformat(),
            "fitted_until": self.fitted_until.isoformat(),
            "weather_units": {name: WEATHER_UNITS[name] for name in self.weather},
            "weather_levels": self.weather_levels,
            "forecast_variables": self.forecast_variables,
        }
        arrays = {
            "sites": asdict(self.sites),
            "members": [asdict(member) for member in self.members],
            "trees": self.trees.model_texts,
            "calibration": asdict(self.calibration),
            "weather_model": self.weather_model
            and asdict(self.weather_model) | {"variables": None},
            "event_model": asdict(self.event_model),
        }
        storage.write_archive(Path(directory), metadata, arrays)

    @classmethod
    def load(cls, directory: Path | str) -> Forecaster:
        """Read a model of format 1 or 2.

        Parameters
        ----------
        directory
            The directory that `save` wrote.

        Returns
        -------
        Forecaster
        """
        metadata, arrays = storage.read_archive(Path(directory))
        if "region_count" in metadata:
            raise InputError(
                f"{directory} holds one model for each of several regions. "
                "Load it with aqlib.backtest.load_model."
            )
        try:
            return cls(
                stations=metadata["stations"],
                pollutants=metadata["pollutants"],
                weather=metadata["weather"],
                fitted_from=pd.Timestamp(metadata["fitted_from"]),
                fitted_until=pd.Timestamp(metadata["fitted_until"]),
                sites=Sites(**arrays["sites"]),
                members=_load_members(arrays),
                trees=Trees(arrays.get("trees", {})),
                calibration=Calibration(**arrays["calibration"]),
                weather_levels=metadata.get("weather_levels", {}),
                weather_model=_load_weather_model(metadata.get("forecast_variables"), arrays),
                event_model=EventModel(**arrays.get("event_model", {})),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise storage.make_damaged_error(Path(directory)) from error

    def _list_rows(self, origins: pd.DatetimeIndex) -> tuple[pd.DatetimeIndex, np.ndarray]:
        station_count = len(self.stations)
        return origins.repeat(station_count), np.tile(np.arange(station_count), len(origins))

    def _open_archive(self, weather_forecasts: pd.DataFrame | None) -> ForecastArchive | None:
        if weather_forecasts is None or not self.forecast_variables:
            return None
        return ForecastArchive(weather_forecasts, self.stations, self.forecast_variables)

    def _forecast_chunks(
        self,
        hourly: pd.DataFrame,
        origins: pd.DatetimeIndex,
        horizon: int,
        weather_forecasts: pd.DataFrame | None,
        events: pd.DataFrame | None,
        quality_control: bool,
        without: str | None = None,
    ) -> Iterator[_Chunk]:
        validation.check_origins(origins, horizon)
        validation.check_readings(hourly, origins, self.stations, self.pollutants)
        validation.check_weather_forecasts(weather_forecasts)
        validation.check_events(events)
        validation.check_weather_scale(
            hourly, weather_forecasts, self.weather_levels, origins.min()
        )
        if without not in (None, *FEATURE_GROUPS):
            raise InputError(f"without must be one of {FEATURE_GROUPS}; got {without!r}.")

        span = origins.min() - CONTEXT_HOURS * HOUR, origins.max()
        history = History.from_frame(
            hourly, self.stations, self.pollutants, self.weather, *span, quality_control
        )
        archive = None if without == "weather" else self._open_archive(weather_forecasts)
        occurrences = list_occurrences(events)
        chunk_length = MAX_CHUNK_SIZE // (horizon * len(self.stations))
        chunk_length = min(max(chunk_length, 1), MAX_CHUNK_ORIGIN_COUNT)
        for start in range(0, len(origins), chunk_length):
            chunk_origins = origins[start : start + chunk_length]
            times, station = self._list_rows(chunk_origins)
            panel, hour = history.build_panel(history.get_hour_indices(chunk_origins))
            hour = hour.repeat(len(self.stations))
            issued = archive.select_issues(times, station) if archive else None
            roots = self._forecast_roots(
                panel, hour, station, horizon, issued, occurrences, without
            )

            # A constant series is forecast as its constant until it changes.
            last = take_rows(history.panel.last_roots, history.get_hour_indices(times), station)
            is_constant = last == np.sqrt(self.sites.constant_values[station])
            is_absent = np.isnan(last) & ~self.sites.reported[station]
            is_fixed = (is_constant | is_absent)[:, None, :, None]
            has_weather = np.zeros(len(station), bool)
            if issued:
                has_weather = issued.find_covered_leads()[:, :horizon].mean(axis=1) > 0.5
            yield _Chunk(station, np.where(is_fixed, last[:, None, :, None], roots), has_weather)

    def _forecast_roots(
        self,
        panel: Panel,
        hour: np.ndarray,
        station: np.ndarray,
        horizon: int,
        issued: IssuedWeather | None,
        occurrences: pd.DataFrame,
        without: str | None,
    ) -> np.ndarray:
        """Forecast with outliers hidden, except from the series that currently is one."""

        def forecast_rows(source: Panel, rows: Any) -> np.ndarray:
            features = Features(source, self.sites, hour[rows], station[rows], without)
            issues = issued and IssuedWeather(*(part[rows] for part in issued))
            roots = self._predict_roots(features, horizon, issues)
            return self.event_model.apply(roots, features.scale, features.times, occurrences)

        if self.sites.median_roots is None:
            return forecast_rows(panel, slice(None))
        screened = panel.mask_values(find_outliers(panel, self.sites.median_roots))
        roots = forecast_rows(screened, slice(None))
        is_outlier = screened.age_hours[hour, station] > panel.age_hours[hour, station]
        if (rows := is_outlier.any(axis=1)).any():
            is_replaced = is_outlier[rows][:, None, :, None]
            roots[rows] = np.where(is_replaced, forecast_rows(panel, rows), roots[rows])
        return roots

    def _predict_roots(
        self, features: Features, horizon: int, issued: IssuedWeather | None
    ) -> np.ndarray:
        """Return calibrated quantiles of the root: (row, lead, pollutant, quantile)."""
        leads = features.repeat_leads(LEADS[:horizon])
        linear_forecasts = [member.predict_linear(features, leads) for member in self.members]
        forecasts = [
            (linear.get_quantiles(), member.predict_quantiles(features, linear))
            for member, linear in zip(self.members, linear_forecasts, strict=True)
        ]
        change = self.calibration.apply(*np.mean(forecasts, axis=0))
        if issued and (stage := self.weather_model):
            observed = ObservedWeather(features.panel, self.weather, stage.pooling, stage.variables)
            change = stage.predict(features, change, observed, issued)
        change += compute_first_hour_correction(
            self.trees, features, linear_forecasts[0], change[..., MEDIAN_INDEX]
        )[..., None]
        return (features.last[:, None, :, None] + change) * features.scale[:, None, :, None]

    def _summarise_chunk(self, chunk: _Chunk) -> np.ndarray:
        """Convert roots to the mean and quantiles in µg/m³."""
        mean = np.square(interpolate_quantiles(chunk.roots, MEAN_LEVELS).clip(0)).mean(axis=-1)
        quantiles = np.square(chunk.roots.clip(0))
        # The median of readings that are rounded to a step is a multiple of that step.
        step = self.sites.resolution[chunk.station][:, None]
        lower, median, upper = (quantiles[..., MEDIAN_INDEX + offset] for offset in (-1, 0, 1))
        rounded = np.where(step > 0, np.round(median / np.maximum(step, 1)) * step, median)
        quantiles[..., MEDIAN_INDEX] = rounded.clip(lower, upper)
        values = np.concatenate([mean[..., None], quantiles], axis=-1)
        # Squaring a root does not restore a constant series' value exactly.
        constant = self.sites.constant_values[chunk.station][:, None, :, None]
        return np.where(np.isclose(values, constant), constant, values)

    def _fit_events(self, data: TrainingData, events: pd.DataFrame) -> EventModel:
        """Learn each event's effect from the errors of forecasts that know of no event."""
        occurrences = list_occurrences(events)
        # The origin before a window needs a day of history.
        is_in_period = occurrences["start"].between(self.fitted_from + 24 * HOUR, self.fitted_until)
        occurrences = occurrences[is_in_period]
        if occurrences.empty:
            return EventModel()
        observed = None
        if stage := self.weather_model:
            observed = ObservedWeather(data.panel, self.weather, stage.pooling, stage.variables)
        station = np.arange(len(self.stations))
        quantiles, targets = [], []
        for start in occurrences["start"]:
            hour = np.full(len(station), (start - self.fitted_from) // HOUR - 1)
            features = Features(data.panel, self.sites, hour, station)
            # The observed weather explains part of the error, which makes an effect clearer.
            issued = stage.get_perfect_issues(observed, features) if stage and observed else None
            quantiles.append(self._predict_roots(features, WINDOW_HOURS, issued))
            targets.append(data.targets[hour[0] + LEADS[:WINDOW_HOURS]].swapaxes(0, 1))
        return EventModel.fit(occurrences["key"].to_numpy(), np.array(quantiles), np.array(targets))


def _list_usable_columns(hourly: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    return [
        name
        for name in names
        if name in hourly and hourly["time"][hourly[name].notna()].nunique() >= MIN_HISTORY_HOURS
    ]


def _load_members(arrays: dict[str, Any]) -> list[Member]:
    members = arrays["members"].values()
    return [Member(**member | {"linear": LinearModel(**member["linear"])}) for member in members]


def _load_weather_model(variables: list[str] | None, arrays: dict[str, Any]) -> WeatherModel | None:
    if not variables:
        return None
    parts = arrays["weather_model"]
    return WeatherModel(
        variables,
        WeatherPooling(**parts["pooling"]),
        WeatherEncoder(**parts["encoder"]),
        _load_members(parts),
        Trees(**parts.get("trees", {})),
        Calibration(**parts["calibration"]),
        bool(parts["is_archive_calibrated"]),
    )
