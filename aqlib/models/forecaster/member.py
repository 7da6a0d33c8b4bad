"""One member of the ensemble: a linear model, and a network that corrects it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from aqlib.models.forecaster import network
from aqlib.models.forecaster.features import SERIES_REGRESSORS, Features, sample_features
from aqlib.models.forecaster.linear import LinearModel
from aqlib.models.forecaster.network import PRIOR_QUANTILES, NetworkConfig, Weights
from aqlib.models.forecaster.panel import Panel
from aqlib.models.forecaster.sites import Sites

# Each training row gets one lead from each of these half-open ranges.
LEAD_EDGES = np.array([1, 2, 4, 8, 13, 19, 28, 52, 97])
LINEAR_ROW_COUNT, NETWORK_ROW_COUNT = 20_000, 100_000
MAX_EPOCHS, MAX_STEP_COUNT = 10, 1200
MIN_NETWORK_HOURS = 21 * 24
# Below this many days × pollutants, a smaller network is at least as accurate.
LARGE_SAMPLE_SIZE = 600
SMALL_NETWORK = NetworkConfig(trunk_width=64, head_width=64, weight_decay=3.0)
LARGE_NETWORK = NetworkConfig()


class LinearForecast(NamedTuple):
    """Arrays of shape (row, lead, ...)."""

    change: np.ndarray  # by pollutant: the median change from the last reading
    error: np.ndarray  # by pollutant: its mean absolute error
    lead_features: np.ndarray  # a network's inputs for each lead

    def get_quantiles(self) -> np.ndarray:
        return self.change[..., None] + self.error[..., None] * PRIOR_QUANTILES

    def append_features(self, features: np.ndarray) -> LinearForecast:
        return self._replace(lead_features=np.concatenate([self.lead_features, features], axis=-1))


@dataclass(frozen=True)
class Member:
    linear: LinearModel
    state_mean: np.ndarray  # of the first columns of `Features.state`, which the network reads
    state_std: np.ndarray
    weights: Weights = field(default_factory=dict)  # empty if the history was too short

    @classmethod
    def prepare(
        cls, panel: Panel, sites: Sites, targets: np.ndarray, generator: np.random.Generator
    ) -> tuple[Member, Callable[[], Weights]]:
        """Fit the linear model, and return the member with the job that trains its network.

        `targets` holds roots, and NaN in the hours that are held out from this member.
        """
        is_observed = np.isfinite(targets)
        hour_counts = is_observed.any(axis=1).sum(axis=0)

        def sample_examples(row_count: int) -> Iterator[tuple[Features, np.ndarray]]:
            # A short history is sampled several times, with other leads each time.
            for features in sample_features(panel, sites, targets, generator, row_count, 4):
                shape = (len(features.hour), len(LEAD_EDGES) - 1)
                yield features, generator.integers(LEAD_EDGES[:-1], LEAD_EDGES[1:], shape)

        regressors, lead_indices, changes, state = concatenate_chunks(
            _build_linear_rows(*example, targets) for example in sample_examples(LINEAR_ROW_COUNT)
        )
        frame = pd.DataFrame(state)
        mean, std = (part.fillna(0).to_numpy(np.float32) for part in (frame.mean(), frame.std()))
        member = cls(LinearModel.fit(regressors, lead_indices, changes, hour_counts), mean, std)
        if hour_counts.max() < MIN_NETWORK_HOURS:
            return member, dict

        x, y = concatenate_chunks(
            member.build_network_rows(
                features, leads, member.predict_linear(features, leads), targets
            )
            for features, leads in sample_examples(NETWORK_ROW_COUNT)
        )
        row_count = int(is_observed.any(axis=2).sum())
        sample_size = sites.year_count * 365 * len(hour_counts)
        config = LARGE_NETWORK if sample_size >= LARGE_SAMPLE_SIZE else SMALL_NETWORK
        step_count = min(MAX_STEP_COUNT, MAX_EPOCHS * row_count // config.batch_size)
        seed = int(generator.integers(2**31))
        return member, network.prepare_training(
            x, y, len(mean), len(sites.mean_roots), step_count, config, seed
        )

    def predict_linear(self, features: Features, leads: np.ndarray) -> LinearForecast:
        regressors = features.compute_regressors(leads)
        change, error = self.linear.predict(regressors, features.get_lead_indices(leads))
        error = error * features.compute_volatility(leads)
        changes = np.concatenate([change, regressors[..., 0], regressors[..., 2] / 2], axis=-1)
        parts = [features.compute_calendar(leads), np.arcsinh(changes / np.tile(error, 3))]
        return LinearForecast(change, error, np.concatenate(parts, axis=-1))

    def predict_quantiles(self, features: Features, linear: LinearForecast) -> np.ndarray:
        """Correct `linear` by the network: (row, lead, pollutant, quantile)."""
        quantiles = linear.get_quantiles()
        if not self.weights:
            return quantiles
        state = self._standardise_state(features)
        output = network.apply_network(self.weights, state, features.station, linear.lead_features)
        return np.sort(quantiles + linear.error[..., None] * output.reshape(quantiles.shape))

    def build_network_rows(
        self, features: Features, leads: np.ndarray, linear: LinearForecast, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Build the `x` and `y` of `network.prepare_training`."""
        residual = (features.compute_changes(leads, targets) - linear.change) / linear.error
        # The same residual is more µg/m³ at a higher level and at a higher volatility.
        relative_scale = features.scale / features.sites.mean_roots[features.station]
        level = (features.last[:, None] + linear.change) * relative_scale[:, None]
        weight = level.clip(0.3, 3) * features.compute_volatility(leads).clip(0, 3)
        columns = [
            features.station[:, None],
            self._standardise_state(features),
            linear.lead_features.reshape(len(residual), -1),
        ]
        x = np.concatenate(columns, axis=1, dtype=np.float32)
        return x, np.stack([np.nan_to_num(residual), weight * np.isfinite(residual)], axis=-1)

    def _standardise_state(self, features: Features) -> np.ndarray:
        # A feature that was constant in training is set to 0.
        state = features.state[:, : len(self.state_mean)]
        std = np.where(self.state_std > 1e-6, self.state_std, np.inf)
        return np.arcsinh(np.nan_to_num((state - self.state_mean) / std).clip(-10, 10))


def concatenate_chunks(chunks: Iterable[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]


def _build_linear_rows(
    features: Features, leads: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, ...]:
    volatility = features.compute_volatility(leads)
    regressors = features.compute_regressors(leads) / volatility[..., None]
    # A series always seems to revert to the mean of its own training period, which biases the
    # forecast in a season unlike that mean. Only models of format 1 have a weight for it.
    regressors[..., SERIES_REGRESSORS.index("long-term mean")] = 0
    changes = features.compute_changes(leads, targets) / volatility
    return regressors, features.get_lead_indices(leads), changes, features.state
