"""Time and memory of each subcommand at ten times the stations, and at ten times the years.

The data is simulated. Name subcommands to time only those: `scale.py inspect backtest`.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from timing import measure_command, publish_table

SIZES = [(1, 4), (1, 40), (12, 4), (120, 4)]  # stations, years
SUBCOMMANDS = ["inspect", "backtest", "score", "forecast", "reproduce"]
# Every fit runs the same few epochs, so that the luck of early stopping is not timed.
STUDY = "files: [export.csv]\nalsabagh: {epochs: 5}"


def list_commands(
    subcommands: list[str], stations: int, days: int, working_directory: Path
) -> Iterator[tuple[str, str]]:
    """Yield each measurement's name and arguments. Later ones use the earlier ones' outputs."""
    yield "simulate", f"simulate export.csv --stations {stations} --days {days}"
    if "inspect" in subcommands:
        yield "inspect", "inspect export.csv"
    if "backtest" in subcommands or "score" in subcommands:
        yield "backtest", "backtest export.csv --out backtest"
        yield "score", "score backtest/forecasts.parquet export.csv"
    if "forecast" in subcommands:
        yield "forecast", "forecast export.csv --out first"
        yield "forecast --model", "forecast export.csv --model first/model --out next"
    if "reproduce" in subcommands:
        (working_directory / "study.yml").write_text(STUDY)
        yield "reproduce", "reproduce --params study.yml"
        shutil.rmtree(working_directory / "artifacts/own/study/site")
        yield "reproduce, site only", "reproduce --params study.yml"
        yield "reproduce, nothing changed", "reproduce --params study.yml"


def measure_size(
    subcommands: list[str], stations: int, years: int, working_directory: Path
) -> list[dict[str, object]]:
    return [
        {"subcommand": name, "stations": stations, "years": years}
        | measure_command(*arguments.split(), working_directory=working_directory)
        for name, arguments in list_commands(
            subcommands, stations, round(365.25 * years), working_directory
        )
    ]


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SUBCOMMANDS):
        raise SystemExit(f"Cannot time {', '.join(unknown)}. Choose from {', '.join(SUBCOMMANDS)}.")
    rows = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            rows += measure_size(sys.argv[1:] or SUBCOMMANDS, *size, Path(scratch))
        publish_table("scale", pd.DataFrame(rows).sort_values("subcommand", kind="stable"))
