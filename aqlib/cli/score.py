"""`aq score`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from aqlib.cli.reading import Files, ReadFlags, read_hourly

if TYPE_CHECKING:
    import pandas as pd


def run_command(
    forecasts_file: Annotated[Path, Parameter(name="FORECASTS")],
    files: Files,
    /,
    *,
    against: Annotated[tuple[Path, ...], Parameter(metavar="TABLE")] = (),
    by: tuple[Literal["pollutant", "station"], ...] = (),
    average: Literal["hour", "day"] | None = None,
    out: Annotated[Path | None, Parameter(metavar="CSV")] = None,
    read: ReadFlags | None = None,
) -> int:
    """Score any forecast table against observations, beside the baselines.

    Every model is scored on the same rows: those that all of them forecast and that were observed.

    Parameters
    ----------
    forecasts_file
        a CSV or Parquet file with station, pollutant, origin, time (or horizon) and mean, and
        optionally model and q05 to q95; in µg/m³ and local standard time
    against
        another forecast table, such as a backtest's forecasts.parquet
    by
        score each of these separately
    average
        what the forecasts are means of (default: an hour; a table that could hold daily means
        is refused)
    out
        also write the scores to this file
    """
    from aqlib import backtest
    from aqlib.backtest.external_forecasts import compute_running_daily_means
    from aqlib.errors import InputError
    from aqlib.files import write_csv

    paths = [forecasts_file, *against]
    if out and out.resolve() in {Path(path).resolve() for path in paths + files}:
        raise InputError(f"--out would overwrite {out}, which is an input.")
    hourly = read_hourly(files, read).readings
    if average == "day":
        hourly = compute_running_daily_means(hourly)
    forecasts = backtest.select_common_cases(
        [backtest.read_forecast_table(path, average) for path in paths], hourly, _print_note
    )
    matched = backtest.join_baselines(forecasts, hourly)
    _report_unobserved(forecasts, matched)
    del forecasts
    scores = backtest.evaluate_by_lead_range(matched, list(dict.fromkeys(by)))
    print(format_scores(scores))
    if average == "day":
        print("These are daily means. A lead is counted to the last hour of its day.")
    if out:
        write_csv(scores, out)
    return 0


def format_scores(scores: pd.DataFrame) -> str:
    """Format a table of scores for the terminal, with a legend."""
    return (
        scores.to_string(index=False, float_format="{:.3f}".format, na_rep="–")
        + "\n\nskill: 1 − MAE / MAE of persistence (undefined for a constant series). "
        "coverage: of the 80 % interval."
    )


def _report_unobserved(forecasts: pd.DataFrame, matched: pd.DataFrame) -> None:
    """Print how many forecasts had no reading to be scored against, and at which stations."""
    from aqlib.text_formatting import format_count, format_truncated_list

    scored = matched["station"][matched["model"].isin(forecasts["model"].unique())]
    counts = forecasts["station"].value_counts() - scored.value_counts().rename(str)
    if counts.any():
        stations = format_truncated_list(counts[counts > 0].sort_values(ascending=False).index, 10)
        _print_note(
            f"Dropped {format_count(counts.sum(), 'forecast')} with no reading at their time, or "
            f"none up to their origin, at: {stations}."
        )


def _print_note(message: str) -> None:
    print(f"aq: {message}", file=sys.stderr)
