"""Join forecasts to the baselines and the observations, and score them by lead and season."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from aqlib.backtest.totals import evaluate_totals
from aqlib.baselines import BASELINES, forecast_baselines
from aqlib.constants import QUANTILES
from aqlib.errors import InputError
from aqlib.files import write_atomically
from aqlib.metrics import SCORED_QUANTILES, add_persistence_column, evaluate, join_observations

SEASONS = ["Dec–Feb", "Mar–May", "Jun–Aug", "Sep–Nov"]
REPORTED_SCORES = ["n", "mae", "skill", "quantile_loss", "coverage"]
_VALUE_COLUMNS = ["mean", *SCORED_QUANTILES, "observed", "persistence"]


def join_baselines(
    forecasts: pd.DataFrame,
    hourly: pd.DataFrame,
    path: Path | str | None = None,
    *,
    held_back: pd.DataFrame | None = None,
    baselines: Sequence[str] = BASELINES,
) -> pd.DataFrame:
    """Add the baselines' forecasts to a forecast table, and join all to the observations.

    This is `aqlib.forecast_baselines` and `aqlib.join_observations`, a station at a time and with
    a compact result, so that a large network fits in memory.

    Parameters
    ----------
    forecasts : pandas.DataFrame
        A forecast table, without baselines.
    hourly : pandas.DataFrame
        The readings as published, from `aqlib.hourly`.
    path : path, optional
        A Parquet file to write the forecast table to, with the baselines.
    held_back : pandas.DataFrame, optional
        From `aqlib.data.screen_readings`: readings that quality control hid from the model. They
        are hidden from the baselines at the same origins, and are still scored against.
    baselines : sequence of str
        The baselines to add. They must include ``persistence``.

    Returns
    -------
    pandas.DataFrame
        For `aqlib.evaluate`: ``station``, ``pollutant``, ``model``, ``origin``, ``horizon``,
        ``mean``, ``q10``, ``q50``, ``q90``, ``observed``, and ``persistence``, that baseline's
        forecast for the same case. Every model has the same cases.

    Examples
    --------
    >>> import aqlib
    >>> times = pd.date_range("2024-01-01", periods=3, freq="h")
    >>> hourly = pd.DataFrame({"station": "A", "time": times, "O3": [10, 20, 30]})
    >>> case = {"station": "A", "pollutant": "O3", "origin": times[0], "time": times[1:]}
    >>> mine = pd.DataFrame(case | {"model": "mine", "horizon": [1, 2], "mean": [17.0, 27.0]})
    >>> matched = aqlib.backtest.join_baselines(mine, hourly, baselines=["persistence"])
    >>> aqlib.backtest.evaluate_by_lead_range(matched)
       leads        model  n  skill
    0    1 h         mine  1    0.7
    1    1 h  persistence  1    0.0
    2  1–2 h         mine  2    0.8
    3  1–2 h  persistence  2    0.0
    """
    parts = list(match_baselines(forecasts, hourly, path, held_back, baselines))
    check_scored_count(sum(map(len, parts)))
    return pd.concat(parts, ignore_index=True)


def match_baselines(
    forecasts: pd.DataFrame,
    hourly: pd.DataFrame,
    path: Path | str | None,
    held_back: pd.DataFrame | None,
    baselines: Sequence[str] = BASELINES,
    first_origin: pd.Timestamp | None = None,
) -> Iterator[pd.DataFrame]:
    """Yield each station's rows of `join_baselines`.

    If `forecasts` is a later chunk of a backtest, climatology still ends at `first_origin`.
    """
    dtypes = {key: pd.CategoricalDtype(forecasts[key].unique()) for key in ("station", "pollutant")}
    dtypes["model"] = pd.CategoricalDtype([*forecasts["model"].unique(), *baselines])
    dtypes |= {"origin": forecasts["origin"].dtype, "horizon": "int16"}
    dtypes |= dict.fromkeys(_VALUE_COLUMNS, np.float32)
    stations = hourly.groupby("station")
    with open_parquet_writer(path) if path else nullcontext() as append_table:
        for name, rows in forecasts.groupby("station"):
            readings, cases = stations.get_group(name), rows
            if first_origin is not None and first_origin < rows["origin"].min():
                # `forecast_baselines` ends climatology at the earliest origin that it is given.
                cases = pd.concat([rows, rows.head(1).assign(origin=first_origin)])
            added = forecast_baselines(cases, readings, baselines, held_back)
            table = pd.concat([rows, added[added["origin"] >= rows["origin"].min()]])
            if append_table:
                append_table(pa.Table.from_pandas(table, preserve_index=False))
            matched = add_persistence_column(join_observations(table, readings))
            yield matched.dropna(subset="persistence")[list(dtypes)].astype(dtypes)


def check_scored_count(count: int) -> None:
    if not count:
        raise InputError(
            "No forecast can be scored: none has both a reading at or before its origin, for "
            "persistence, and a reading at its own time. Check the times, and gaps in the data."
        )


def evaluate_by_lead(matched: pd.DataFrame) -> pd.DataFrame:
    """Score each model for each pollutant and lead.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_baselines`, or totals from `load_replayed`.

    Returns
    -------
    pandas.DataFrame
        As `evaluate_by_lead_range`, with ``pollutant`` and ``horizon`` in place of ``leads``.
    """
    by = ["pollutant", "horizon"]
    return _evaluate_rows(matched, by).filter([*by, "model", *REPORTED_SCORES])


def evaluate_by_lead_range(matched: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Score each model at the first hour, and over each day of leads.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_baselines`, or totals from `load_replayed`.
    by : sequence of str
        Further columns to group by, such as ``pollutant``.

    Returns
    -------
    pandas.DataFrame
        ``leads`` (such as ``1 h`` or ``25–48 h``: the first and last lead that were scored), the
        `by` columns, ``model``, and from `aqlib.evaluate` ``n``, ``mae`` (by pollutant only),
        ``skill``, ``quantile_loss`` and ``coverage``.
    """
    leads = matched["horizon"]
    ranges = {"1 h": (1, 1)} if leads.min() == 1 else {}
    ranges |= {label: (24 * day - 23, 24 * day) for day, label in label_lead_days(leads).items()}
    tables = [
        _evaluate_rows(matched[leads.between(*limits)], by).assign(leads=label)
        for label, limits in ranges.items()
    ]
    return pd.concat(tables, ignore_index=True).filter(["leads", *by, "model", *REPORTED_SCORES])


def evaluate_by_season(matched: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Score each model by the three-month season of the origin.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `join_baselines`.
    by : sequence of str
        Further columns to group by, such as ``pollutant``.

    Returns
    -------
    pandas.DataFrame
        As `evaluate_by_lead_range`, with ``season`` (such as ``Dec–Feb``) in place of ``leads``.
    """
    seasons = pd.Categorical.from_codes(matched["origin"].dt.month % 12 // 3, pd.Index(SEASONS))
    scores = evaluate(matched.assign(season=seasons), ["season", *by])
    return scores.filter(["season", *by, "model", *REPORTED_SCORES])


def compute_reliability(matched: pd.DataFrame) -> pd.Series:
    """Compute the fraction of observations below each quantile. A tie counts half.

    Parameters
    ----------
    matched : pandas.DataFrame
        From `aqlib.join_observations`, for one model with all seven quantiles.

    Returns
    -------
    pandas.Series
        Indexed by the quantile's level, which a calibrated model's fraction equals.
    """
    signs = np.sign(matched[list(QUANTILES)].sub(matched["observed"], axis=0))
    return ((signs.mean() + 1) / 2).rename(QUANTILES).rename_axis("level").astype(float)


def label_lead_days(horizons: pd.Series) -> dict[int, str]:
    """Label each day of leads by the first and last lead in `horizons`.

    >>> label_lead_days(pd.Series([24, 25, 30]))
    {1: '24 h', 2: '25–30 h'}
    """
    leads = horizons.drop_duplicates()
    limits = leads.groupby((leads + 23) // 24).agg(["min", "max"])
    return {
        day: f"{first}–{last} h" if first < last else f"{first} h"
        for day, first, last in limits.itertuples()
    }


@contextmanager
def open_parquet_writer(path: Path | str) -> Iterator[Callable[[pa.Table], None]]:
    """Yield a function that appends a table to a Parquet file, which is published on exit."""
    with write_atomically(path) as temporary_path, ExitStack() as stack:
        writer = None

        def append_table(table: pa.Table) -> None:
            nonlocal writer
            writer = writer or stack.enter_context(
                pq.ParquetWriter(temporary_path, table.schema, write_page_checksum=True)
            )
            writer.write_table(table)

        yield append_table


def _evaluate_rows(matched: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    return (evaluate_totals if "absolute_error" in matched else evaluate)(matched, by)
