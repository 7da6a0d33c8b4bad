"""Fit members that each hold out different fortnights, and calibrate on those fortnights."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

import numpy as np

from aqlib.models.forecaster.calibration import Calibration
from aqlib.models.forecaster.features import Features, sample_features
from aqlib.models.forecaster.member import LinearForecast, Member, concatenate_chunks
from aqlib.models.forecaster.network import Weights
from aqlib.models.forecaster.panel import LEADS, MAX_HORIZON, Panel
from aqlib.models.forecaster.sites import Sites
from aqlib.models.forecaster.trees import Trees, fit_first_hour_trees

# A member holds out one block in this many, so that held-out hours cover every season.
FOLD_COUNT = 7
MAX_BLOCK_HOURS = 14 * 24
HELD_OUT_ROW_COUNT = 1000
MAX_SEASONAL_BLEND_WEIGHT = 0.4


@dataclass(frozen=True)
class TrainingData:
    panel: Panel  # with artificial outages
    sites: Sites
    targets: np.ndarray  # roots, padded with `MAX_HORIZON` hours of NaN
    folds: np.ndarray  # for each hour of `targets`

    @classmethod
    def from_panel(cls, panel: Panel, sites: Sites, generator: np.random.Generator) -> TrainingData:
        targets = np.where(np.isnan(sites.constant_values), panel.roots, np.nan)
        targets = np.pad(targets, [(0, MAX_HORIZON), (0, 0), (0, 0)], constant_values=np.nan)
        # Blocks count observed hours back from the last, so that a long gap fills no block.
        is_observed = np.isfinite(panel.values).any(axis=(1, 2))
        remaining_hours = np.pad(is_observed[::-1].cumsum()[::-1], (0, MAX_HORIZON))
        block_hours = min(MAX_BLOCK_HOURS, int(is_observed.sum()) // FOLD_COUNT + 1)
        folds = remaining_hours // block_hours % FOLD_COUNT
        return cls(panel.add_outages(generator), sites, targets, folds)

    def get_targets(self, member_index: int, held_out: bool = False) -> np.ndarray:
        """Return the targets that a member trains on, or those that it holds out."""
        is_selected = self.find_held_out_hours(member_index) == held_out
        return np.where(is_selected[:, None, None], self.targets, np.nan)

    def find_held_out_hours(self, member_index: int) -> np.ndarray:
        return self.folds == 2 * member_index % FOLD_COUNT


def fit_ensemble(
    data: TrainingData, member_count: int, generator: np.random.Generator
) -> tuple[list[Member], Trees, Calibration]:
    members: list[Member] = []

    def prepare_jobs() -> Iterator[Callable[[], Weights]]:
        for index in range(member_count):
            member, job = Member.prepare(data.panel, data.sites, data.get_targets(index), generator)
            members.append(member)
            yield job
            del job

    weights = run_training_jobs(prepare_jobs())
    members = [replace(member, weights=weights[index]) for index, member in enumerate(members)]
    trees = fit_first_hour_trees(members[0], data.panel, data.sites, data.targets, generator)

    chunks, day_count = [], 0
    for index, member in enumerate(members):
        targets = data.get_targets(index, held_out=True)
        day_count += count_days(targets)
        for features, linear, changes in sample_held_out(data, member, targets, generator):
            quantiles = member.predict_quantiles(features, linear)
            chunks.append((linear.get_quantiles(), quantiles, changes))
    baseline, candidate, observed = concatenate_chunks(chunks)
    # With one series and under a year, the network mostly learns that season's daily cycle, and
    # held-out weeks of the same season overrate it.
    is_seasonal = data.sites.mean_roots.size == 1 and data.sites.year_count < 1
    max_blend_weight = MAX_SEASONAL_BLEND_WEIGHT if is_seasonal else 1
    calibration = Calibration.fit(
        baseline, candidate, observed, day_count, generator, max_blend_weight=max_blend_weight
    )
    return members, trees, calibration


def run_training_jobs(jobs: Iterable[Callable[[], Weights]]) -> list[Weights]:
    """Train each network while the next one's rows are built. Sampling stays in this thread."""
    futures: list[Future[Weights]] = []
    with ThreadPoolExecutor(1) as executor:
        for job in jobs:
            wait(futures)  # or every member's rows would be in memory at once
            futures.append(executor.submit(job))
            del job
    return [future.result() for future in futures]


def sample_held_out(
    data: TrainingData, member: Member, targets: np.ndarray, generator: np.random.Generator
) -> Iterator[tuple[Features, LinearForecast, np.ndarray]]:
    """Yield rows of `targets` with their linear forecast and observed changes, at all leads."""
    for features in sample_features(data.panel, data.sites, targets, generator, HELD_OUT_ROW_COUNT):
        leads = features.repeat_leads(LEADS)
        linear = member.predict_linear(features, leads)
        yield features, linear, features.compute_changes(leads, targets)


def count_days(targets: np.ndarray) -> int:
    return int(np.isfinite(targets).any(axis=(1, 2)).sum()) // 24
