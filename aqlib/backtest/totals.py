"""Sums of errors, which can be added over chunks of a backtest that does not fit in memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from aqlib.constants import QUANTILES
from aqlib.metrics import SCORED_QUANTILES, compute_absolute_errors, compute_pinball_loss

# The keys of each table of totals. In the second, `origin` is the origin's date.
TOTALS_KEYS = {
    "by_station": ["station", "pollutant", "model", "horizon"],
    "by_date": ["origin", "pollutant", "model", "horizon"],
}


def load_replayed(directory: Path | str) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Load what `aq backtest` keeps for its report when it replays a large network in chunks.

    Parameters
    ----------
    directory : path
        A notebook's ``replayed`` parameter.

    Returns
    -------
    by_station, by_date : pandas.DataFrame
        Totals for each pollutant, model and lead, which stand in for the result of
        `join_baselines`: the first to evaluate, the second to compare.
    held_back : pandas.DataFrame
        As from `aqlib.data.screen_readings`.
    """
    by_station, by_date, held_back = (
        pd.read_parquet(Path(directory, f"{name}.parquet")) for name in [*TOTALS_KEYS, "held_back"]
    )
    return by_station, by_date, held_back


def compute_totals(matched: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Sum the rows of `join_baselines` into each table of `TOTALS_KEYS`."""
    levels = np.array([QUANTILES[name] for name in SCORED_QUANTILES])
    observed = matched["observed"]
    pinball = compute_pinball_loss(
        observed.to_numpy()[:, None], matched[SCORED_QUANTILES].to_numpy(), levels
    ).mean(axis=1)
    terms = matched[TOTALS_KEYS["by_station"]].assign(
        origin=matched["origin"].dt.normalize(),
        n=1,
        observed=observed.astype(float),
        absolute_error=compute_absolute_errors(matched).astype(float),
        persistence_error=(matched["persistence"] - observed).abs().astype(float),
        quantile_count=np.isfinite(pinball),
        pinball_loss=pinball,
        covered_count=observed.between(matched["q10"], matched["q90"]),
    )
    return {name: _sum_terms(terms, keys) for name, keys in TOTALS_KEYS.items()}


def add_totals(*totals: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Add results of `compute_totals`. An empty dict is the total of no rows."""
    return {
        name: _sum_terms(pd.concat(tables, ignore_index=True), keys)
        for name, keys in TOTALS_KEYS.items()
        if (tables := [item[name] for item in totals if item])
    }


def evaluate_totals(totals: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Compute the `n`, `mae`, `skill`, `quantile_loss` and `coverage` of `aqlib.evaluate`."""
    keys = [*by, "model"]
    pooled_keys = list(dict.fromkeys([*keys, "pollutant"]))
    sums = _sum_terms(totals, pooled_keys).set_index(pooled_keys)
    divisors = sums.where(sums > 0)
    level = divisors["observed"] / sums["n"]
    scores = sums[["n"]].assign(
        mae=sums["absolute_error"] / sums["n"],
        skill=1 - sums["absolute_error"] / divisors["persistence_error"],
        quantile_loss=2 * sums["pinball_loss"] / divisors["quantile_count"] / level,
        coverage=sums["covered_count"] / divisors["quantile_count"],
    )
    if "pollutant" in keys:
        return scores.reset_index()
    means = dict.fromkeys(scores.columns.drop(["n", "mae"]), "mean")
    return scores.groupby(keys).agg({"n": "sum"} | means).reset_index()


def _sum_terms(terms: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    unused = {"station", "origin", "horizon"} - set(keys)
    return terms.drop(columns=list(unused), errors="ignore").groupby(keys).sum().reset_index()
