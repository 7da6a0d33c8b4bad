"""Boosted trees for the first hour, where they are more accurate than the network alone."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from aqlib.models.forecaster.features import Features, sample_features
from aqlib.models.forecaster.member import LinearForecast, Member, concatenate_chunks
from aqlib.models.forecaster.panel import LEADS, Panel
from aqlib.models.forecaster.sites import Sites

MIN_HOURS, MAX_ROW_COUNT, ROUND_COUNT = 2000, 100_000, 100
# The trees' weight in the first hour's median, and its decay with each further hour.
BLEND_WEIGHT, DECAY = 0.6, 0.6
LIGHTGBM_PARAMS = {
    "objective": "huber",
    "alpha": 1.0,
    "feature_fraction": 0.25,
    "min_data_in_leaf": 100,
    "max_bin": 31,
    "bin_construct_sample_cnt": 10_000,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass(frozen=True)
class Trees:
    """For each pollutant with enough history, a model of the linear model's scaled residual."""

    # By pollutant index: LightGBM's text format, as bytes.
    model_texts: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        residuals: np.ndarray,
        weights: np.ndarray,
        pollutant_indices: np.ndarray,
        params: dict[str, Any],
        round_count: int,
    ) -> Trees:
        """`residuals` and `weights` have shape (row, pollutant). A NaN residual is ignored."""
        import lightgbm

        params = LIGHTGBM_PARAMS | params
        dataset = lightgbm.Dataset(x, np.zeros(len(x)), params=params).construct()

        def train_booster(index: int) -> np.ndarray:
            subset = dataset.subset(list(range(len(x)))).construct()
            subset.set_label(np.nan_to_num(residuals[:, index]))
            subset.set_weight(weights[:, index] * np.isfinite(residuals[:, index]))
            text = lightgbm.train(params, subset, round_count).model_to_string()
            return np.frombuffer(text.encode(), np.uint8)

        # Not LightGBM's own threads, which spin-wait when other jobs occupy the cores.
        with ThreadPoolExecutor(2) as pool:
            texts = pool.map(train_booster, pollutant_indices)
            return cls(dict(zip(map(str, pollutant_indices), texts, strict=True)))

    def predict(self, x: np.ndarray, pollutant_count: int) -> np.ndarray:
        """Return residuals of shape (row, pollutant); NaN for a pollutant without trees."""
        residuals = np.full((len(x), pollutant_count), np.nan, np.float32)
        for index, booster in self._boosters.items():
            residuals[:, index] = booster.predict(x, num_threads=1)
        return residuals

    @cached_property
    def _boosters(self) -> dict[int, Any]:
        if not self.model_texts:
            return {}
        from lightgbm import Booster

        texts = self.model_texts.items()
        return {int(index): Booster(model_str=text.tobytes().decode()) for index, text in texts}


def list_tree_pollutants(targets: np.ndarray) -> np.ndarray:
    """List the indices of the pollutants with `MIN_HOURS` of history."""
    return np.flatnonzero(np.isfinite(targets).any(axis=1).sum(axis=0) >= MIN_HOURS)


def fit_first_hour_trees(
    member: Member, panel: Panel, sites: Sites, targets: np.ndarray, generator: np.random.Generator
) -> Trees:
    if not len(pollutant_indices := list_tree_pollutants(targets)):
        return Trees()

    def build_rows(features: Features) -> tuple[np.ndarray, ...]:
        leads = features.repeat_leads(LEADS[:1])
        change, error, lead_features = (p[:, 0] for p in member.predict_linear(features, leads))
        residual = (features.compute_changes(leads, targets)[:, 0] - change) / error
        relative_error = (error / np.median(error, axis=0)).clip(0, 5)
        weight = relative_error * (features.last + change).clip(0.3, 3)
        return np.hstack([features.state, lead_features]), residual, weight

    samples = sample_features(panel, sites, targets, generator, MAX_ROW_COUNT)
    x, residuals, weights = concatenate_chunks(map(build_rows, samples))
    params = {
        "seed": int(generator.integers(2**31)),
        "learning_rate": 0.2 * np.sqrt(len(x) / MAX_ROW_COUNT),
    }
    return Trees.fit(x, residuals, weights, pollutant_indices, params, ROUND_COUNT)


def compute_first_hour_correction(
    trees: Trees, features: Features, linear: LinearForecast, median: np.ndarray
) -> np.ndarray:
    """Compute what to add to the `median` change: (row, lead, pollutant)."""
    change, error, lead_features = (part[:, 0] for part in linear)
    residual = trees.predict(np.hstack([features.state, lead_features]), change.shape[1])
    difference = np.nan_to_num(change + error * residual - median[:, 0])
    weights = BLEND_WEIGHT * DECAY ** np.arange(median.shape[1], dtype=np.float32)
    return difference[:, None] * weights[:, None]
