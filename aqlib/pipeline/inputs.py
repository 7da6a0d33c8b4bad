"""Read a study's data once, before any job, and stage it for the jobs to load."""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from aqlib.data import sources
from aqlib.errors import DatasetUnavailableError, InputError
from aqlib.metadata import Dataset
from aqlib.params import Study
from aqlib.weather.inputs import STAGED_DIRECTORY, load_forecast_inputs, stage_forecast_inputs
from aqlib.windows import MIN_OBSERVED_HOURS, list_usable_pollutants


@dataclass
class StagedInputs:
    stations: list[str] = field(default_factory=list)  # those with enough history to model
    digests: dict[str, dict[str, str]] = field(default_factory=dict)  # by data set and station
    notes: list[str] = field(default_factory=list)


def stage_inputs(
    study: Study, main: Dataset, datasets: Iterable[str], directory: Path
) -> StagedInputs:
    """Stage the study's readings, and each of the named `datasets` that is available."""
    inputs = StagedInputs(digests={"main": _stage_dataset(main, directory, "main")})
    for station, rows in main.readings.groupby("station"):
        if list_usable_pollutants(rows):
            inputs.stations.append(str(station))
        else:
            inputs.notes.append(
                f"Not modelled: {station} is constant, or has under {MIN_OBSERVED_HOURS} hours."
            )
    if not inputs.stations:
        raise InputError(
            f"{', '.join(study.files)}: too little history. The models need {MIN_OBSERVED_HOURS} "
            "observed hours of a pollutant that varies, at one station. Export a longer period."
        )
    shutil.rmtree(directory / STAGED_DIRECTORY, ignore_errors=True)
    if study.weather_forecast:  # fetched once, so that every job sees the same forecast
        forecast_inputs = load_forecast_inputs(study, main)
        stage_forecast_inputs(forecast_inputs, directory)
        inputs.notes += forecast_inputs.assumptions + forecast_inputs.notices
    for name in datasets:
        try:
            data = sources.load_dataset(study, dataset=name)
        except DatasetUnavailableError as reason:
            inputs.notes.append(f"Not run: {name}. {reason}")
        else:
            inputs.digests[name] = _stage_dataset(data, directory, name)
    for path in directory.glob("*.parquet"):
        if path.stem not in inputs.digests:
            path.unlink()
    return inputs


def _stage_dataset(data: Dataset, directory: Path, name: str) -> dict[str, str]:
    """Write the data set, and return a digest for each station."""
    sources.stage_dataset(data, directory, name)
    readings, metadata = data
    header = repr([list(readings), replace(metadata, assumptions=[])]).encode()
    row_hashes = pd.util.hash_pandas_object(readings, index=False).groupby(readings["station"])
    return {
        str(station): hashlib.sha256(header + hashes.to_numpy().tobytes()).hexdigest()
        for station, hashes in row_hashes
    }
