"""Compare the forecaster with general-purpose tools, on the same rows and with the same weather.

The peers run in an environment of their own. Their forecasts and CPU seconds are cached, so a
second run refits only the forecaster. docs/peers.md describes the data sets and the settings.
"""

# ruff: noqa: E402
import os

# Set before NumPy is imported. The peers inherit them, so all CPU seconds are for one thread.
for variable in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
    os.environ[variable] = "1"

import json
import subprocess
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cyclopts
import numpy as np
import pandas as pd

import aqlib
from aqlib import backtest
from aqlib.constants import DAY, HOUR
from aqlib.metadata import Dataset
from aqlib.params import BacktestConfig
from aqlib.paths import get_workspace
from aqlib.weather.tables import compute_wind_components

SCRIPT_DIRECTORY = Path(__file__).parent
HORIZON = 96


class Case(NamedTuple):
    """A data set and its test period."""

    name: str
    hourly: pd.DataFrame
    origins: pd.DatetimeIndex
    weather_forecasts: pd.DataFrame | None = None
    weather_label: str = "none"
    coordinates: dict[str, tuple[float, float]] | None = None
    peers: tuple[str, ...] = ("chronos-2",)


def make_case(name: str, dataset: Dataset, test_from: str) -> Case:
    hourly, first_origin = aqlib.hourly(dataset.readings), pd.Timestamp(test_from)
    step = 49 if hourly["time"].max() - first_origin > 180 * DAY else 25
    config = BacktestConfig(test_from=first_origin, step=step, horizon=HORIZON)
    origins = backtest.list_origins(hourly, config)
    return Case(name, hourly, origins, coordinates=dataset.metadata.coordinates)


def load_new_york() -> Case:
    study = aqlib.load_study({"weather_forecast": str(aqlib.data.locate_weather_archive("nyc"))})
    dataset = aqlib.load_dataset(study, dataset="nyc")
    archive = aqlib.weather.load_forecast_inputs(study, dataset, require_archive=True).archive
    return make_case("nyc", dataset, "2025-01-01 17:00")._replace(
        weather_forecasts=archive, weather_label="as issued", peers=("chronos-2", "mlforecast")
    )


def load_beijing() -> Case:
    case = make_case("beijing", aqlib.load_dataset(aqlib.load_study()), "2016-08-02 10:00")
    simulated = aqlib.weather.simulate_weather_forecasts(case.hourly, case.origins, seed=0)
    return case._replace(weather_forecasts=simulated, weather_label="simulated")


def load_india() -> Case:
    dataset = aqlib.load_dataset(aqlib.load_study(), dataset="india")
    return make_case("india", dataset, "2020-12-12 13:00")


def load_cases(exports: tuple[str, ...]) -> Iterator[Case]:
    for load_case in load_new_york, load_beijing, load_india:
        try:
            yield load_case()
        except aqlib.DatasetUnavailableError as error:
            print(f"Not run: {error}")
    for export in exports:
        file, _, test_from = export.rpartition("=")
        readings, report = aqlib.inspect(file)
        yield make_case(Path(file).stem, Dataset(readings, report.metadata), test_from)


def convert_wind(weather: pd.DataFrame) -> pd.DataFrame:
    """Replace the wind direction with two components, which are continuous at north."""
    if "wind_direction" not in weather:
        return weather
    east, north = compute_wind_components(weather["wind_direction"], weather.get("wind_speed", 1))
    return weather.drop(columns="wind_direction").assign(east=east, north=north)


def write_peer_inputs(case: Case, directory: Path) -> None:
    """Write the series, the stations' mean weather, and the weather forecast of each origin."""
    pollutants = [name for name in aqlib.POLLUTANTS if name in case.hourly]
    series = case.hourly.pivot(index="time", columns="station", values=pollutants).asfreq("h")
    series = series.rename_axis(columns=["pollutant", "station"]).dropna(axis=1, how="all")
    past = aqlib.weather.average_stations(case.hourly).set_index("time").reindex(series.index)
    origins = case.origins.repeat(HORIZON)
    times = origins + np.tile(np.arange(1, HORIZON + 1), len(case.origins)) * np.timedelta64(HOUR)
    future = pd.DataFrame(
        index=pd.MultiIndex.from_arrays([origins, times], names=["origin", "time"])
    )
    if case.weather_forecasts is not None:
        variables = [name for name in past if name in case.weather_forecasts]
        selected = aqlib.weather.select_weather_forecasts(
            case.weather_forecasts, case.origins, variables, HORIZON
        )
        future[variables] = selected.values.reshape(-1, len(variables))
    series.to_parquet(directory / "series.parquet")
    convert_wind(past).to_parquet(directory / "past_weather.parquet")
    convert_wind(future).to_parquet(directory / "future_weather.parquet")


def prepare_environment(directory: Path) -> Path:
    """Create the peers' virtual environment, and return its interpreter."""
    python = directory / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.exists():
        venv.create(directory, with_pip=True)
    requirements = SCRIPT_DIRECTORY / "requirements.txt"
    subprocess.run([python, "-m", "pip", "install", "-qr", requirements], check=True)
    return python


def load_peer_forecasts(case: Case, peer: str, cache: Path) -> tuple[pd.DataFrame, float]:
    """Load a peer's forecasts and CPU seconds, and run the peer first unless they are cached."""
    path = cache / f"{case.name}-{case.origins[0]:%Y%m%d%H}-{HORIZON}h-{peer}.parquet"
    if not path.exists():
        python = prepare_environment(cache / "venv")
        with tempfile.TemporaryDirectory() as directory:
            write_peer_inputs(case, Path(directory))
            script = SCRIPT_DIRECTORY / "run_peer.py"
            subprocess.run([python, script, peer, directory, path], check=True)
    cpu_seconds = json.loads(path.with_suffix(".json").read_text())["cpu_seconds"]
    return backtest.read_forecast_table(path), cpu_seconds


def run_forecaster(case: Case) -> tuple[pd.DataFrame, float]:
    start_seconds = time.process_time()
    weather = {"weather_forecasts": case.weather_forecasts}
    model = aqlib.Forecaster.fit(
        case.hourly, case.origins[0], coordinates=case.coordinates, **weather
    )
    forecasts = model.predict(case.hourly, case.origins, HORIZON, **weather)
    return forecasts, time.process_time() - start_seconds


def score_case(case: Case, cache: Path) -> pd.DataFrame:
    """Score each model by lead range. `gain` is the share of its MAE that the forecaster saves."""
    runs = {peer: load_peer_forecasts(case, peer, cache) for peer in case.peers}
    runs = {"forecaster": run_forecaster(case)} | runs
    forecasts = backtest.select_common_cases([table for table, _ in runs.values()], case.hourly)
    held_back = aqlib.data.screen_readings(case.hourly).held_back
    matched = backtest.join_baselines(
        forecasts, case.hourly, held_back=held_back, baselines=["persistence"]
    )
    rows = []
    for row in backtest.evaluate_by_lead_range(matched).to_dict("records"):
        row = {"data": case.name, "weather_forecast": case.weather_label} | row
        if row["model"] in runs:
            row["cpu_seconds"] = round(runs[row["model"]][1])
        if row["model"] in case.peers:
            first, _, last = row["leads"].removesuffix(" h").partition("–")
            in_range = matched["horizon"].between(int(first), int(last or first))
            gain = backtest.compare_models(matched[in_range], "forecaster", row["model"])
            row |= {"gain": gain["gain"], "gain_low": gain["low"], "gain_high": gain["high"]}
        rows.append(row)
    return pd.DataFrame(rows).round(4)


def compare_peers(*exports: str, cache: Path | None = None, out: Path | None = None) -> None:
    """Score the forecaster and its peers on New York, Beijing, India and any exports.

    Parameters
    ----------
    exports
        FILE=TIME: an export, and its first origin
    cache
        the directory of the peers' environment and forecasts (default: artifacts/peers)
    out
        the table to write (default: artifacts/bench/peers.csv)
    """
    cache = cache or get_workspace() / "artifacts" / "peers"
    cache.mkdir(parents=True, exist_ok=True)
    table = pd.concat(score_case(case, cache) for case in load_cases(exports))
    aqlib.write_csv(table, out or get_workspace() / "artifacts" / "bench" / "peers.csv")
    print(table.to_string(index=False, na_rep=""))


if __name__ == "__main__":
    cyclopts.run(compare_peers)
