"""Memory, CPU time and skill of `aq backtest` and `aq forecast` on a simulated national network.

The skill of the regional models is compared with that of one model, on its 120 stations.
"""

import argparse
import resource
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import measure_command, publish_table

import aqlib
from aqlib.backtest.regions import MAX_REGION_SIZE


def measure_with_cpu_time(*arguments: object) -> dict[str, object]:
    """Run `aq`, and return its wall-clock seconds, CPU seconds and peak memory."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    result = measure_command(*arguments)
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return {"command": arguments[0], **result, "cpu_seconds": cpu_seconds}


def compare_skill(hourly: pd.DataFrame, forecasts_path: Path) -> pd.DataFrame:
    """Fit one model on `hourly`, and score it beside the backtest on the same cases."""
    filters = [("station", "in", list(hourly["station"].unique())), ("model", "==", "forecaster")]
    regional = pd.read_parquet(forecasts_path, filters=filters).assign(model="regional")
    origins = pd.DatetimeIndex(regional["origin"].unique()).sort_values()
    single = aqlib.Forecaster.fit(hourly, origins[0]).predict(hourly, origins)
    forecasts = pd.concat([regional, single.assign(model="single")])
    matched = aqlib.backtest.join_baselines(forecasts, hourly, baselines=["persistence"])
    return aqlib.backtest.evaluate_by_lead_range(matched)


def write_export(path: Path, station_count: int, day_count: int) -> None:
    """Write the readings of `aq simulate` with Arrow, which is much faster."""
    readings = aqlib.simulate(station_count, day_count).astype({"time": "datetime64[s]"})
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.csv.write_csv(pa.Table.from_pandas(readings, preserve_index=False), path)


def run_benchmark(directory: Path, station_count: int, day_count: int, step: int) -> None:
    export, backtest = directory / "export.csv", directory / "backtest"
    write_export(export, station_count, day_count)
    rows = [measure_with_cpu_time("backtest", export, "--step", step, "--out", backtest)]
    publish_table("national", pd.DataFrame(rows))
    # With the same seed, these are the export's first stations.
    hourly = aqlib.simulate(min(station_count, MAX_REGION_SIZE), day_count)
    publish_table("national_skill", compare_skill(hourly, backtest / "forecasts.parquet"))
    options = ["--model", backtest / "backtest-model", "--out", directory / "bulletin"]
    rows.append(measure_with_cpu_time("forecast", export, *options))
    publish_table("national", pd.DataFrame(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=1000)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--step", type=int, default=23, help="23 gives over 30 million forecasts")
    parser.add_argument("--directory", type=Path, help="keep the export and the results here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        directory = options.directory or Path(temporary)
        run_benchmark(directory, options.stations, options.days, options.step)
