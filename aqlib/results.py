"""Score tables of the one-step studies.

Stages: `join_targets` adds persistence and the targets to the tasks' forecasts, `save_scores` or
`compute_contrast` scores them, and `read_table` and `check_record` read saved results.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from aqlib.baselines import BASELINES
from aqlib.errors import InputError
from aqlib.files import read_csv, write_csv
from aqlib.metrics import RUN, evaluate, join_observations
from aqlib.paths import get_project_directory
from aqlib.significance import compute_gain, compute_pooled_gain
from aqlib.windows import Task

__all__ = [
    "check_model_name",
    "check_record",
    "compute_contrast",
    "compute_scores",
    "join_targets",
    "pivot_squared_errors",
    "read_table",
    "save_scores",
]

TASK_KEYS = ["protocol", "station", "pollutant"]
RESERVED_MODEL_NAMES = (*BASELINES, "autoregression", "dnn", "cnn", "ann", "lstm")
# With few fits, the seeds' spread is as large as the skill, so no tolerance alone can tell a
# network from persistence. Persistence has a skill of zero in every row; a network does not.
MIN_SKILL_RATIO = 0.25


def check_model_name(name: str) -> None:
    """Raise `InputError` if one of the study's own models is called `name`."""
    if name in RESERVED_MODEL_NAMES:
        raise InputError(f"The study has a model called {name!r} already. Choose another name.")


def join_targets(forecasts: Iterable[pd.DataFrame], tasks: Iterable[Task]) -> pd.DataFrame:
    """Add persistence's forecasts, and each protocol's targets as the column `observed`.

    Parameters
    ----------
    forecasts
        Forecast tables, from `aqlib.run` or `Task.make_forecast_table`.
    tasks
        The tasks that they forecast. A task without forecasts is ignored.

    Returns
    -------
    DataFrame
        One forecast table, in which the models of a task have the same rows.

    Examples
    --------
    >>> import aqlib
    >>> study = aqlib.load_study({"simulated": True})
    >>> task = aqlib.make_task(aqlib.simulate(1, 20), "NO2", study.alsabagh)
    >>> matched = join_targets([task.make_forecast_table(task.target, "oracle")], [task])
    >>> compute_scores(matched)[["model", "mse_skill"]]
             model  mse_skill
    0       oracle        1.0
    1  persistence        0.0
    """
    by_task = dict(iter(pd.concat(forecasts).groupby(TASK_KEYS)))
    matched = []
    for task in tasks:
        key = (task.protocol, task.station, task.pollutant)
        if key in by_task:
            table = pd.concat([task.forecast_persistence(), by_task.pop(key)])
            matched.append(join_observations(table, task.observations))
    if by_task:
        raise ValueError(f"tasks has no task for the forecasts of {next(iter(by_task))}")
    return pd.concat(matched, ignore_index=True)


def compute_scores(matched: pd.DataFrame) -> pd.DataFrame:
    """Score each run, and test it against persistence.

    Parameters
    ----------
    matched
        From `join_targets`.

    Returns
    -------
    DataFrame
        A row for each task, model, encoding and seed, with the columns of `aqlib.evaluate`.
        `skill` and `mse_skill` are the shares of persistence's MAE and MSE that the run saves.
        Each has a 95 % interval (`_low`, `_high`) and an uncorrected p-value (`_p`).
    """
    tests = []
    for key, rows in matched.groupby(TASK_KEYS):
        errors = (rows["mean"] - rows["observed"]).groupby([rows[name] for name in RUN])
        reference = errors.get_group(("persistence", "none", 0)).to_numpy()
        for run, error in errors:
            row = dict(zip(TASK_KEYS + RUN, key + run, strict=True))
            for name, power in ("skill", 1), ("mse_skill", 2):
                result = compute_gain(abs(error.to_numpy()) ** power, abs(reference) ** power)
                row |= {f"{name}_{part}": result[part] for part in ("low", "high", "p")}
            tests.append(row | {"mse_skill": result["gain"]})
    scores = pd.concat(evaluate(rows, TASK_KEYS) for _, rows in matched.groupby("protocol"))
    return scores.merge(pd.DataFrame(tests), on=TASK_KEYS + RUN, validate="1:1")


def save_scores(
    matched: pd.DataFrame, output_directory: Path, name: str, **labels: str
) -> pd.DataFrame:
    """Write `forecasts.parquet` and the score table `tables/{name}.csv`.

    Parameters
    ----------
    matched
        From `join_targets`.
    output_directory
        From `aqlib.get_output_directory`.
    name
        The score table's name.
    **labels
        Constant columns to add to the score table.

    Returns
    -------
    DataFrame
        The score table, as from `compute_scores`.
    """
    forecasts = matched.drop(columns="observed")
    forecasts.to_parquet(output_directory / "forecasts.parquet", compression="zstd")
    scores = compute_scores(matched)
    for column, value in labels.items():
        scores.insert(1, column, value)
    write_csv(scores, output_directory / "tables" / f"{name}.csv")
    return scores


def compute_contrast(matched: pd.DataFrame, model: str, reference: str) -> dict[str, float]:
    """Compute the share of one model's MSE that another saves, averaged over the series.

    Parameters
    ----------
    matched
        From `join_targets`, for one protocol.
    model, reference
        Values of its `model` column. `reference` has the same seeds as `model`, or only one.

    Returns
    -------
    dict
        `gain`, over all seeds. `low`, `high` and `p` reflect the sampling of the test period.
        `seed_low` and `seed_high` are the extremes of the gain for a single seed.

    Examples
    --------
    >>> import aqlib
    >>> study = aqlib.load_study({"simulated": True})
    >>> task = aqlib.make_task(aqlib.simulate(1, 20), "NO2", study.alsabagh)
    >>> forecasts = [task.make_forecast_table(task.target + n, f"off by {n}") for n in (1, 2)]
    >>> round(compute_contrast(join_targets(forecasts, [task]), "off by 1", "off by 2")["gain"], 3)
    0.75
    """
    model_rows, reference_rows = (matched[matched["model"] == name] for name in (model, reference))
    reference_errors = pivot_squared_errors(reference_rows)
    by_seed = {seed: pivot_squared_errors(rows) for seed, rows in reference_rows.groupby("seed")}
    gains = [
        compute_pooled_gain(pivot_squared_errors(rows), by_seed.get(seed, reference_errors))["gain"]
        for seed, rows in model_rows.groupby("seed")
    ]
    pooled = compute_pooled_gain(pivot_squared_errors(model_rows), reference_errors)
    return pooled | {"seed_low": min(gains), "seed_high": max(gains)}


def pivot_squared_errors(matched: pd.DataFrame) -> pd.DataFrame:
    """Arrange one model's squared errors for `aqlib.significance.compute_pooled_gain`.

    Parameters
    ----------
    matched
        One model's rows from `join_targets`.

    Returns
    -------
    DataFrame
        A row for each time and a column for each station and pollutant, averaged over seeds.
    """
    losses = matched.assign(loss=(matched["mean"] - matched["observed"]) ** 2)
    return losses.pivot_table("loss", "time", ["station", "pollutant"])


def read_table(
    name: str, directory: str | Path | None = None, *, missing_ok: bool = False
) -> pd.DataFrame:
    """Read a result table.

    Parameters
    ----------
    name
        The file name, without `.csv`.
    directory
        A run's `tables/` directory. By default, the reference results in `reports/tables/`.
    missing_ok
        If `directory` lacks the table, return the reference table's columns and no rows.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> read_table("claims").columns[:3].tolist()
    ['paper', 'claim', 'printed']
    """
    path = Path(directory or get_project_directory() / "reports" / "tables") / f"{name}.csv"
    if path.exists():
        return read_csv(path)
    if directory and missing_ok:
        return read_table(name).iloc[:0]
    raise InputError(
        f"There is no {path}. Set `tables` to the tables/ directory of a finished run."
    )


def check_record(
    table: pd.DataFrame,
    name: str,
    tolerance: float = 0.05,
    *,
    score: str = "mse_skill",
    keys: Sequence[str] = (*TASK_KEYS, *RUN),
    by: Sequence[str] | None = None,
) -> None:
    """Compare scores with the reference results, if `AQ_CHECK_RECORD` is set, as in `make test`.

    nbval has no tolerance, and a network's scores differ between CPUs as they do between seeds.

    Parameters
    ----------
    table
        The new scores.
    name
        The reference table in `reports/tables/`, without `.csv`.
    tolerance
        The largest accepted absolute value of a group's mean difference from the reference.
    score
        The column to compare. For `mse_skill`, a group's mean magnitude must also be at least a
        quarter of the reference's, so that persistence fails whatever the tolerance.
    keys
        The columns that identify a row in both tables.
    by
        The keys that form groups. By default "model" for the default `keys`, and otherwise all of
        `keys`, which compares each row.

    Raises
    ------
    AssertionError
        If a group fails, a score is NaN in one table only, or the reference lacks a row.

    Examples
    --------
    >>> contrasts = read_table("contrasts")
    >>> check_record(contrasts, "contrasts", 0.01, score="gain", keys=["contrast"])
    """
    if not os.environ.get("AQ_CHECK_RECORD"):
        return
    keys = list(keys)
    groups = list(by or (["model"] if keys == TASK_KEYS + RUN else keys))
    actual, reference = (rows.set_index(keys)[score] for rows in (table, read_table(name)))
    if actual.empty or not actual.index.isin(reference.index).all():
        raise AssertionError(f"table is empty, or has values of {keys} that {name}.csv lacks")
    pairs = pd.DataFrame({"actual": actual, "expected": reference.reindex(actual.index)})
    pairs = pairs.mask(pairs.isna().all(axis=1), 0)
    means = pairs.groupby(groups).mean(skipna=False)
    passed = (means["actual"] - means["expected"]).abs() <= tolerance
    if score == "mse_skill":
        magnitudes = pairs.abs().groupby(groups).mean()
        passed &= magnitudes["actual"] >= MIN_SKILL_RATIO * magnitudes["expected"]
    if not passed.all():
        raise AssertionError(
            f"{score} does not match {name}.csv (tolerance={tolerance}):\n{means[~passed]}"
        )
