"""Time `aq forecast` from start to finish: a first run, then one from the model that it saved."""

import tempfile
from pathlib import Path

import pandas as pd
from timing import measure_command, publish_table

from aqlib.data.download import locate_dataset
from aqlib.data.simulate import simulate
from aqlib.errors import DatasetUnavailableError
from aqlib.files import write_csv


def time_forecast_runs(data: str, files: list[Path]) -> list[dict[str, str | float]]:
    with tempfile.TemporaryDirectory() as output_directory:
        runs = {"first": [], "saved model": ["--model", Path(output_directory) / "model"]}
        return [
            {"data": data, "run": run}
            | measure_command("forecast", *files, "--out", output_directory, *options)
            for run, options in runs.items()
        ]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        export = Path(directory) / "export.csv"
        write_csv(simulate(stations=1, days=365), export)
        rows = time_forecast_runs("one station's year (simulated)", [export])
    try:
        rows += time_forecast_runs("Beijing, 12 stations for 4 years", locate_dataset("beijing"))
    except DatasetUnavailableError as reason:
        print(f"Beijing was not timed. {reason}")
    publish_table("bulletin", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
