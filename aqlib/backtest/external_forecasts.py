"""Forecast tables made elsewhere: read them, validate them, and select their common cases."""

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from aqlib.backtest.replay import MAX_FORECAST_COUNT
from aqlib.baselines import BASELINES
from aqlib.constants import FORECAST_COLUMNS, HOUR, POLLUTANTS, QUANTILES
from aqlib.errors import InputError
from aqlib.files import strip_formula_guard
from aqlib.metrics import CASE
from aqlib.params import check_names
from aqlib.reader import read_table
from aqlib.text_formatting import format_count, format_truncated_list

MAX_LEAD_HOURS = 366 * 24
MIN_HOURS_PER_DAY = 18

type Average = Literal["hour", "day"]


def read_forecast_table(path: Path | str, average: Average | None = None) -> pd.DataFrame:
    """Read and validate a forecast table.

    Parameters
    ----------
    path : path
        A Parquet, CSV or Excel file with ``station``, ``pollutant``, ``origin``, ``time`` or
        ``horizon``, and ``mean`` or ``q50``. Without ``model``, the file's name is used.
    average : {"hour", "day"}, optional
        What the values are means of. By default they are hourly, and a table that could be one of
        daily means is refused. With ``day``, each ``time`` becomes its day's last hour.

    Returns
    -------
    pandas.DataFrame
        A forecast table. A Parquet file's baselines are omitted if it has another model.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.suffix.lower() == ".parquet":
        table = _read_parquet(path).dropna(how="all").reset_index(drop=True)
    else:
        table = read_table(path, FORECAST_COLUMNS).apply(strip_formula_guard)
    try:
        return _validate_table(table, path.stem, average)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def select_common_cases(
    tables: Sequence[pd.DataFrame],
    hourly: pd.DataFrame,
    log: Callable[[str], object] = lambda message: None,
) -> pd.DataFrame:
    """Select the cases that every model forecast, for the series that `hourly` has.

    Station names match whatever their spaces and Unicode form. Rows of the baselines are dropped,
    since `join_baselines` computes them; if there are no others, they get the suffix " (given)".

    Parameters
    ----------
    tables : sequence of pandas.DataFrame
        Forecast tables.
    hourly : pandas.DataFrame
        The readings, from `aqlib.hourly`.
    log : callable
        Called with one line for each reason for which rows are dropped.

    Returns
    -------
    pandas.DataFrame
        One forecast table, with the station names of `hourly`.
    """
    table = pd.concat(tables, ignore_index=True)
    if table["model"].isin(BASELINES).all():
        table["model"] += " (given)"
    stations = hourly["station"].unique()
    table["station"] = _match_station_names(table["station"], stations)
    if not table["station"].isin(stations).any():
        check_names(table["station"].unique(), stations, "observed station")

    def keep_rows(is_kept: pd.Series, reason: str, column: str) -> pd.DataFrame:
        if is_kept.all():
            return table
        names = format_truncated_list(table.loc[~is_kept, column].unique(), 10)
        log(f"Dropped {format_count((~is_kept).sum(), 'forecast')} {reason}: {names}.")
        return table[is_kept]

    table = keep_rows(~table["model"].isin(BASELINES), "of baselines, to recompute them", "model")
    if (is_duplicate := table.duplicated([*CASE, "model"])).any():
        raise InputError(
            f"The model {table['model'][is_duplicate].iloc[0]!r} has two forecasts for the same "
            "station, pollutant, origin and time. Give each run a distinct name in `model`."
        )
    model_count = table["model"].nunique()
    table = keep_rows(table["station"].isin(stations), "for stations with no readings", "station")
    is_measured = table["pollutant"].isin(hourly.columns)
    table = keep_rows(is_measured, "for pollutants with no readings", "pollutant")
    is_common = table.groupby(CASE)["mean"].transform("size") == model_count
    table = keep_rows(is_common, "for cases that another model lacks, from", "model")
    if table.empty:
        raise InputError(
            "There is no station, pollutant, origin and time that every model forecast and the "
            "observations have."
        )
    return table


def compute_running_daily_means(hourly: pd.DataFrame) -> pd.DataFrame:
    """Replace each reading by the mean of the 24 hours up to it: at 23:00, its day's mean."""
    windows = hourly.filter(POLLUTANTS).groupby(hourly["station"]).rolling(24, MIN_HOURS_PER_DAY)
    return hourly[["station", "time"]].join(windows.mean().droplevel("station"))


def _match_station_names(names: pd.Series, stations: Sequence[str]) -> pd.Series:
    """Replace each name by the one in `stations` that has the same normal form, if any."""

    def normalise_name(name: str) -> str:
        spaced = " ".join(unicodedata.normalize("NFKC", name).split())
        return "".join(filter(str.isprintable, spaced))

    by_normal_form = {normalise_name(station): station for station in stations}
    replacements = {
        name: by_normal_form.get(normalise_name(name), name)
        for name in set(names.unique()) - set(stations)
    }
    return names.replace(replacements) if replacements else names


def _read_parquet(path: Path) -> pd.DataFrame:
    """Read the table without the baselines of a backtest, which are four fifths of its rows."""
    try:
        file_format = ds.ParquetFileFormat(page_checksum_verification=True)
        source, row_filter = ds.dataset(path.absolute(), format=file_format), None
        if "model" in source.schema.names:
            is_model = ~ds.field("model").cast("string").isin(BASELINES)
            row_filter = is_model if source.head(1, ["model"], filter=is_model) else None
        if (row_count := source.count_rows(row_filter)) <= MAX_FORECAST_COUNT:
            return source.to_table(filter=row_filter).to_pandas()
    except (OSError, ValueError, pa.ArrowException) as error:
        raise InputError(f"{path} is damaged, or is not a Parquet file: {error}") from None
    raise InputError(
        f"{path} has {row_count:,} forecasts, and the limit is {MAX_FORECAST_COUNT:,}. "
        "Score fewer stations or models at a time."
    )


def _validate_table(table: pd.DataFrame, model: str, average: Average | None) -> pd.DataFrame:
    table = table.rename(columns=lambda column: str(column).strip().lower())
    if table.columns.has_duplicates:
        raise InputError("two columns have the same name.")
    if "mean" not in table and "q50" in table:
        table["mean"] = table["q50"]
    if "date" in table and "time" not in table and average != "hour":
        # `horizon` may count days here, so `date` alone says what is forecast.
        table = table.drop(columns="horizon", errors="ignore").rename(columns={"date": "time"})
    time_column = "horizon" if "horizon" in table else "time"
    required = ["station", "pollutant", "origin", time_column, "mean"]
    if missing := [column for column in required if column not in table]:
        raise InputError(
            f"no column is called {', '.join(missing)}. A forecast table has "
            f"the columns {','.join(FORECAST_COLUMNS)}."
        )
    if table.empty:
        raise InputError("it has no rows.")
    table["model"] = table.get("model", model)
    for column in "station", "pollutant", "model":
        names = table[column].astype("str").str.strip()
        table[column] = _require_values(names, table[column], "a name")
    table["pollutant"] = table["pollutant"].str.upper()
    check_names(table["pollutant"].unique(), POLLUTANTS, "pollutant")

    values = {"mean": _parse_numbers(table["mean"])}
    for column in table.columns.intersection(list(QUANTILES)):
        # A model gives a quantile in all of its rows or in none.
        is_given = table[column].notna().groupby(table["model"]).transform("any")
        values[column] = _parse_numbers(table[column][is_given])
    keys = _resolve_times(table, average)[list(FORECAST_COLUMNS[:-1])]
    return keys.assign(**{name: column.astype(np.float32) for name, column in values.items()})


def _resolve_times(table: pd.DataFrame, average: Average | None) -> pd.DataFrame:
    """Parse `origin`, `time` and `horizon`, derive the one that is absent, and check them."""
    origins = _parse_times(table["origin"])
    stated_leads = _parse_numbers(table["horizon"]) if "horizon" in table else None
    if stated_leads is not None and not stated_leads.between(1, MAX_LEAD_HOURS).all():
        raise InputError("`horizon` must be a number of hours, from 1 to a year.")
    if "time" in table:
        times = _parse_times(table["time"])
    else:
        times = origins + pd.to_timedelta(stated_leads, unit="h")
    table = table.assign(origin=origins, time=times)
    if average is None:
        _check_not_daily(table)
    elif average == "day":
        if (times.dt.hour.groupby(table["model"]).nunique() > 1).any():
            raise InputError("`--average day` needs one `time` a day, but it has several hours.")
        table["time"] = times.dt.normalize() + 23 * HOUR
    leads = (table["time"] - origins) / HOUR
    if not (leads.between(1, MAX_LEAD_HOURS) & (leads % 1 == 0)).all():
        raise InputError("each `time` must be whole hours after its `origin`, up to a year.")
    if stated_leads is not None and (stated_leads != (times - origins) / HOUR).any():
        raise InputError("`time` is not always `origin` + `horizon` hours.")
    return table.assign(horizon=leads.astype(int))


def _check_not_daily(table: pd.DataFrame) -> None:
    """Refuse a model with one time of day, if that is midnight or its leads are days apart."""
    hours = table["time"].dt.hour.groupby(table["model"]).agg(["min", "max"])
    for model, hour in hours.loc[hours["min"] == hours["max"], "min"].items():
        rows = table[table["model"] == model]
        if hour == 0 or rows.groupby("origin")["time"].nunique().max() > 1:
            raise InputError(
                f"every forecast of {model!r} is for {hour:02}:00, as in a table of daily means. "
                "Pass `--average day` to score daily means, or `--average hour` to score that hour."
            )


def _parse_times(column: pd.Series) -> pd.Series:
    message = f"`{column.name}` has a time zone. Give local standard time, without one."
    try:
        times = pd.to_datetime(column, format="ISO8601", errors="coerce")
    except ValueError:
        raise InputError(message) from None
    if times.dt.tz:
        raise InputError(message)
    return _require_values(times, column, "a time such as 2024-10-01 17:00")


def _parse_numbers(column: pd.Series) -> pd.Series:
    # A comma is a decimal mark only if some cell shows that it does not group thousands.
    if column.dtype == "str" and column.str.contains(r",(?!\d{3}\b)").any():
        column = column.str.replace(",", ".")
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    return _require_values(numbers.where(numbers.abs() < 1e30), column, "a number")


def _require_values(parsed: pd.Series, original: pd.Series, expected: str) -> pd.Series:
    if (is_invalid := parsed.isna()).any():
        value = original[is_invalid].iloc[0]
        actual = "an empty cell" if pd.isna(value) else repr(str(value))
        raise InputError(f"`{original.name}` must be {expected} in every row, but has {actual}.")
    return parsed
