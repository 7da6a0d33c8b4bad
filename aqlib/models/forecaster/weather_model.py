"""The forecast given a weather forecast: networks and trees that read it, and their calibration.

It replaces the forecast from the past alone only at the leads that the weather forecast covers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from aqlib.models.forecaster import network
from aqlib.models.forecaster.calibration import Calibration
from aqlib.models.forecaster.ensemble import (
    TrainingData,
    count_days,
    sample_held_out,
)
from aqlib.models.forecaster.features import OWN_FEATURE_COUNT, Features, sample_features
from aqlib.models.forecaster.member import (
    MIN_NETWORK_HOURS,
    LinearForecast,
    Member,
    concatenate_chunks,
)
from aqlib.models.forecaster.network import MEDIAN_INDEX, NetworkConfig, Weights
from aqlib.models.forecaster.panel import LEADS, MAX_HORIZON, Panel
from aqlib.models.forecaster.trees import Trees, list_tree_pollutants
from aqlib.models.forecaster.weather_features import WeatherEncoder, average_valid
from aqlib.models.forecaster.weather_inputs import (
    PAST_HOURS,
    ForecastArchive,
    IssuedWeather,
    ObservedWeather,
    WeatherPooling,
    compute_channels,
    transform_weather,
)
from aqlib.weather.tables import list_weather_variables

# Each chunk of training rows gets one lead from each of these half-open ranges.
LEAD_EDGES = np.array([1, 3, 7, 13, 21, 32, 48, 70, 97])
ROW_COUNT, CHUNK_SIZE, MAX_EPOCHS = 48_000, 500, 8
# Stations share their weather, so the sample size is days × pollutants. Below this size, a large
# network memorises the training days: a small one reads only the series' own state, beside trees.
LARGE_SAMPLE_SIZE = 1500
SMALL_NETWORK = NetworkConfig(
    trunk_width=32, head_width=64, has_head_layer=True, batch_size=128, weight_decay=3.0
)
LARGE_NETWORK = NetworkConfig(trunk_width=64, has_head_layer=True, batch_size=128)
SMALL_STEP_COUNT, LARGE_STEP_COUNT = 1000, 1500
# The trees' rows are divided among the pollutants, which bounds their cost.
TREE_ROW_COUNT, TREE_ROUND_COUNT, TREE_WEIGHT = 40_000, 120, 0.5
TREE_PARAMS = {
    "extra_trees": True,
    "learning_rate": 0.2,
    "feature_fraction": 0.2,
    "min_data_in_leaf": 200,
}
# Shares of the training rows that use an archived issue if there is one, that simulate a stale
# issue, and that lack some variables.
ARCHIVE_SHARE, STALE_SHARE, PARTIAL_SHARE = 0.6, 0.15, 0.15
MAX_ARCHIVE_AGE_HOURS = 24
MIN_ARCHIVE_DAYS = 14
# Intervals are calibrated on simulated forecasts if there is no archive, and real ones are worse.
SIMULATED_INFLATION, ARCHIVE_INFLATION = 1 + 0.02 * np.log(LEADS), 1 + 0.01 * np.log(LEADS)


@dataclass(frozen=True)
class WeatherModel:
    variables: list[str]
    pooling: WeatherPooling
    encoder: WeatherEncoder
    members: list[Member]  # they share one linear model
    trees: Trees
    calibration: Calibration
    is_archive_calibrated: bool

    def predict(
        self,
        features: Features,
        baseline: np.ndarray,
        observed: ObservedWeather,
        issued: IssuedWeather,
    ) -> np.ndarray:
        """Return `baseline`, with the quantiles replaced at the leads that `issued` covers."""
        horizon = baseline.shape[1]
        is_covered = issued.find_covered_leads()[:, :horizon]
        if not is_covered.any():
            return baseline
        leads = LEADS[:horizon]
        linear = _predict_linear(self.members[0], self.encoder, features, observed, issued, leads)
        quantiles = np.mean(
            [member.predict_quantiles(features, linear) for member in self.members], 0
        )
        calibrated = self.calibration.apply(baseline, quantiles)
        if self.trees.model_texts:
            x = _build_tree_rows(features, linear)
            residual = self.trees.predict(x, baseline.shape[2]).reshape(linear.change.shape)
            difference = linear.change + linear.error * residual - calibrated[..., MEDIAN_INDEX]
            calibrated += TREE_WEIGHT * np.nan_to_num(difference)[..., None]
        return np.where(is_covered[..., None, None], calibrated, baseline)

    def get_perfect_issues(self, observed: ObservedWeather, features: Features) -> IssuedWeather:
        """Return the weather that was observed after each origin as an issue, for the fit."""
        hours = np.arange(1 - PAST_HOURS, MAX_HORIZON + 1)
        window = observed.get_future(features.hour, features.station, hours)
        bias = np.nan_to_num(self.encoder.archive_bias)[features.station, None]
        age_hours = np.zeros(len(window), np.float32)
        return IssuedWeather(transform_weather(window, self.variables) + bias, age_hours)


def fit_weather_model(
    data: TrainingData,
    members: list[Member],
    calibration: Calibration,
    stations: list[str],
    observed_variables: list[str],
    weather_forecasts: pd.DataFrame | None,
    generator: np.random.Generator,
) -> WeatherModel | None:
    """Return None if too few hours have both readings and weather."""
    if not all(member.weights for member in members):
        return None
    sampler = IssueSampler(data.panel, stations, observed_variables, weather_forecasts, generator)
    has_target = np.isfinite(data.targets).any(axis=(1, 2))
    if (sampler.has_weather & has_target).sum() < MIN_NETWORK_HOURS:
        return None
    encoder = sampler.fit_encoder()

    weather_targets = _mask_hours(data.targets, sampler.has_weather)
    is_observed = np.isfinite(weather_targets)
    template = replace(members[0], weights={})
    if is_observed.any(axis=1).sum() / 24 >= LARGE_SAMPLE_SIZE:
        config, step_count, tree_pollutants = LARGE_NETWORK, LARGE_STEP_COUNT, np.zeros(0, int)
    else:
        config, step_count = SMALL_NETWORK, SMALL_STEP_COUNT
        tree_pollutants = list_tree_pollutants(weather_targets)
        own = slice(OWN_FEATURE_COUNT * data.targets.shape[2])
        template = Member(template.linear, template.state_mean[own], template.state_std[own])
    step_count = min(
        step_count, MAX_EPOCHS * int(is_observed.any(axis=2).sum()) // config.batch_size
    )
    tree_row_count = TREE_ROW_COUNT // len(tree_pollutants) if len(tree_pollutants) else 0
    x, y, valid_hours, tree_x = _build_training_rows(
        data, template, sampler, encoder, tree_row_count
    )

    def prepare_job(member_index: int) -> Callable[[], Weights]:
        masked = y.copy()
        masked[data.find_held_out_hours(member_index)[valid_hours], :, 1] = 0
        seed = int(generator.integers(2**31))
        return network.prepare_training(
            x, masked, len(template.state_mean), len(stations), step_count, config, seed
        )

    networks = [prepare_job(index)() for index in range(len(members))]
    weather_members = [replace(template, weights=weights) for weights in networks]
    trees = Trees()
    if len(tree_pollutants):
        residuals, weights = np.moveaxis(np.concatenate(y)[: len(tree_x)], -1, 0)
        params = TREE_PARAMS | {"seed": int(generator.integers(2**31))}
        trees = Trees.fit(tree_x, residuals, weights, tree_pollutants, params, TREE_ROUND_COUNT)

    calibration, is_archive_calibrated = _fit_calibration(
        data, members, calibration, weather_members, sampler, encoder
    )
    return WeatherModel(
        sampler.variables,
        sampler.pooling,
        encoder,
        weather_members,
        trees,
        calibration,
        is_archive_calibrated,
    )


def _build_training_rows(
    data: TrainingData,
    member: Member,
    sampler: IssueSampler,
    encoder: WeatherEncoder,
    tree_row_count: int,
) -> list[np.ndarray]:
    """Return the networks' `x` and `y`, the hour of each target, and the trees' inputs."""
    eligible = _mask_hours(data.targets, sampler.has_weather)
    samples = sample_features(
        data.panel, data.sites, eligible, sampler.generator, ROW_COUNT, MAX_EPOCHS, CHUNK_SIZE
    )
    chunks, tree_chunks = [], []
    for index, features in enumerate(samples):
        leads = sampler.generator.integers(LEAD_EDGES[:-1], LEAD_EDGES[1:])
        issued = sampler.sample_training_issues(features)
        linear = _predict_linear(member, encoder, features, sampler.observed, issued, leads)
        x, y = member.build_network_rows(
            features, features.repeat_leads(leads), linear, data.targets
        )
        y[..., 1] *= issued.find_covered_leads()[:, leads - 1, None]
        chunks.append((x, y, features.hour[:, None] + leads))
        if index * CHUNK_SIZE <= tree_row_count:
            tree_chunks.append(_build_tree_rows(features, linear))
    return [*concatenate_chunks(chunks), np.concatenate(tree_chunks)]


def _fit_calibration(
    data: TrainingData,
    past_members: list[Member],
    past_calibration: Calibration,
    members: list[Member],
    sampler: IssueSampler,
    encoder: WeatherEncoder,
) -> tuple[Calibration, bool]:
    """Calibrate on archived issues if the held-out weeks have enough, and return whether so."""
    generator = sampler.generator
    archive_days = sum(
        count_days(_mask_hours(data.get_targets(index, held_out=True), sampler.has_issue))
        for index in range(len(members))
    )
    use_archive = archive_days >= MIN_ARCHIVE_DAYS or not data.panel.weather.size
    chunks, day_count = [], 0
    for index, (past_member, member) in enumerate(zip(past_members, members, strict=True)):
        targets = data.get_targets(index, held_out=True)
        eligible = _mask_hours(targets, sampler.has_issue if use_archive else sampler.has_weather)
        day_count += count_days(eligible)
        for features, linear, _ in sample_held_out(data, past_member, eligible, generator):
            if not len(features.hour):
                continue
            past_quantiles = past_member.predict_quantiles(features, linear)
            baseline = past_calibration.apply(linear.get_quantiles(), past_quantiles)
            issued = sampler.sample_calibration_issues(features, use_archive)
            linear = _predict_linear(member, encoder, features, sampler.observed, issued, LEADS)
            changes = features.compute_changes(features.repeat_leads(LEADS), targets)
            changes[~issued.find_covered_leads()] = np.nan
            chunks.append((baseline, member.predict_quantiles(features, linear), changes))
    if not chunks:
        return past_calibration, False
    baseline, candidate, changes = concatenate_chunks(chunks)
    inflation = ARCHIVE_INFLATION if use_archive else SIMULATED_INFLATION
    calibration = Calibration.fit(baseline, candidate, changes, day_count, generator, inflation)
    return calibration, use_archive


class IssueSampler:
    """Weather forecasts for training rows: from the archive, or simulated from observations."""

    def __init__(
        self,
        panel: Panel,
        stations: list[str],
        observed_variables: list[str],
        weather_forecasts: pd.DataFrame | None,
        generator: np.random.Generator,
    ) -> None:
        self.panel, self.generator = panel, generator
        # Weather that was observed on only a few days cannot be learned from.
        scalars = [name for name in observed_variables if name != "wind_direction"]
        hour_counts = np.isfinite(panel.weather).any(axis=1).sum(axis=0)
        counts = dict(zip([*scalars, "wind_direction"], hour_counts, strict=False))
        self.variables = [name for name in observed_variables if counts[name] >= MIN_NETWORK_HOURS]
        self.archive = None
        # By hour of `TrainingData.targets`: whether the previous hour, as an origin, has an issue.
        self.has_issue = np.zeros(len(panel.times) + MAX_HORIZON, bool)
        if weather_forecasts is not None:
            table = weather_forecasts[weather_forecasts["issued"] <= panel.times[-1]]
            has_issue = _find_recent_issues(table, panel.times)
            if has_issue.sum() >= MIN_ARCHIVE_DAYS * 24:
                self.has_issue[1 : len(has_issue) + 1] = has_issue
                self.variables += [
                    name
                    for name in list_weather_variables(table)
                    if name not in self.variables
                    and table.loc[table[name].notna(), "time"].nunique() >= MIN_ARCHIVE_DAYS * 24
                ]
                self.archive = ForecastArchive(table, stations, self.variables)
        self.pooling = WeatherPooling.fit(panel)
        self.has_weather = self.has_issue.copy()
        self.has_weather[: len(panel.times)] |= np.isfinite(panel.weather).any(axis=(1, 2))
        self.has_weather &= bool(self.variables)
        if self.variables:
            self.observed = ObservedWeather(panel, observed_variables, self.pooling, self.variables)

    def fit_encoder(self) -> WeatherEncoder:
        station_count = self.panel.values.shape[1]
        bias = np.full((station_count, len(self.variables)), np.nan, np.float32)
        samples = [transform_weather(self.observed.values[:, 0], self.variables)]
        if self.archive:
            hour = self.generator.choice(np.flatnonzero(self.has_issue) - 1, 500)
            for index in range(station_count):
                station = np.full(len(hour), index)
                issued = self.archive.select_issues(self.panel.times[hour], station).window[
                    :, PAST_HOURS:
                ]
                future = self.observed.get_future(hour, station, LEADS)
                errors = issued - transform_weather(future, self.variables)
                bias[index], _ = average_valid(np.concatenate(errors), axis=0)
            if "wind_direction" in self.variables:
                bias[:, self.variables.index("wind_direction")] = np.nan
            samples.append(np.concatenate(issued[:, ::8]) - np.nan_to_num(bias[-1]))
        # Simulated issues get the archive's bias too, since the encoder subtracts it.
        self.archive_bias = np.nan_to_num(bias)
        channels = pd.DataFrame(compute_channels(np.vstack(samples), self.variables))
        std = channels.std().where(lambda values: values > 1e-3, np.inf)
        mean = channels.mean().fillna(0)
        return WeatherEncoder(bias, mean.to_numpy(np.float32), std.to_numpy(np.float32))

    def sample_training_issues(self, features: Features) -> IssuedWeather:
        generator, row_count = self.generator, len(features.hour)
        is_stale = generator.random(row_count) < STALE_SHARE
        age_hours = generator.uniform(0, np.where(is_stale, 72, 6))
        issued = self._simulate_issues(features, age_hours)
        if self.archive:
            is_archived = (generator.random(row_count) < ARCHIVE_SHARE) & ~is_stale
            is_archived |= ~issued.find_covered_leads().any(axis=1)
            is_archived &= self.has_issue[features.hour + 1]
            archived = self.archive.select_issues(
                features.times[is_archived], features.station[is_archived]
            )
            issued.window[is_archived], issued.age_hours[is_archived] = archived
        is_dropped = generator.random((row_count, len(self.variables))) < 0.5
        is_dropped &= generator.random((row_count, 1)) < PARTIAL_SHARE
        issued.window.swapaxes(1, 2)[is_dropped] = np.nan
        return issued

    def sample_calibration_issues(self, features: Features, use_archive: bool) -> IssuedWeather:
        if use_archive and self.archive:
            return self.archive.select_issues(features.times, features.station)
        return self._simulate_issues(features, self.generator.uniform(0, 6, len(features.hour)))

    def _simulate_issues(self, features: Features, age_hours: np.ndarray) -> IssuedWeather:
        hour, station = features.hour, features.station
        issued = self.observed.simulate_issues(hour, station, age_hours, self.generator)
        issued.window[:] += self.archive_bias[station, None]
        return issued


def _find_recent_issues(table: pd.DataFrame, times: pd.DatetimeIndex) -> np.ndarray:
    """Return whether each of `times` has an issue at most `MAX_ARCHIVE_AGE_HOURS` old."""
    issues = np.unique(table["issued"].dropna().to_numpy("M8[s]"))
    ends = times.to_numpy("M8[s]")
    starts = ends - np.timedelta64(MAX_ARCHIVE_AGE_HOURS, "h")
    return issues.searchsorted(ends, side="right") > issues.searchsorted(starts)


def _mask_hours(targets: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    return np.where(is_kept[:, None, None], targets, np.nan)


def _predict_linear(
    member: Member,
    encoder: WeatherEncoder,
    features: Features,
    observed: ObservedWeather,
    issued: IssuedWeather,
    leads: np.ndarray,
) -> LinearForecast:
    """Return the linear forecast, with the weather among each lead's features."""
    linear = member.predict_linear(features, features.repeat_leads(leads))
    # The linear forecast's level lets a network discard it where the weather says more.
    level = np.arcsinh((features.last[:, None] + linear.change - 1) / 0.3)
    weather = encoder.encode_issues(features, observed, issued, leads)
    return linear.append_features(np.concatenate([level, weather], axis=-1))


def _build_tree_rows(features: Features, linear: LinearForecast) -> np.ndarray:
    """Flatten to one row for each (row, lead)."""
    state = np.column_stack([features.station, features.state])
    state = state.astype(np.float32).repeat(linear.change.shape[1], axis=0)
    return np.hstack([state, np.concatenate(linear.lead_features)], dtype=np.float32)
